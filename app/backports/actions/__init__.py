"""What a person or CI can do. Every front calls these, once it has checked the actor's role.

`request`, `ask_verdict` and `report_check` may fetch, so they want a session not yet used.
"""

from app.backports.actions.commits import ask_verdict, report_check, retry_verdict, withdraw_verdict
from app.backports.actions.maintainers import approve, override, reject, waive
from app.backports.actions.requests import cancel, request, request_fix, retry

__all__ = [
    "approve",
    "ask_verdict",
    "cancel",
    "override",
    "reject",
    "report_check",
    "request",
    "request_fix",
    "retry",
    "retry_verdict",
    "waive",
    "withdraw_verdict",
]
