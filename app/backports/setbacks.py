"""What becomes of a step that raised: it is shown and tried again for a while, or it fails."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta

from app.backports import journal
from app.backports.models import Backport
from app.backports.states import OPEN, WORKING, Trigger
from app.db import now, transaction
from app.git.mirror import PushRefusedError
from app.git.repository import GitError
from app.github.connection import OutageError
from kernels.errors import CherrygateError

_PATIENCE = timedelta(minutes=70)
"""GitHub's rate limits last up to an hour."""

log = logging.getLogger(__name__)


def is_final(error: Exception, since: datetime | None) -> bool:
    """A refusal is final at once. An outage, or an error that nobody foresaw, once it lasts."""
    if not isinstance(error, CherrygateError):
        log.error("A step failed.", exc_info=error)
    outage = isinstance(error, GitError | OutageError) and not isinstance(error, PushRefusedError)
    refusal = isinstance(error, CherrygateError) and not outage
    return refusal or bool(since and now() - since > _PATIENCE)


def explain(error: Exception) -> str:
    if isinstance(error, CherrygateError):
        return str(error)
    return f"An unexpected {type(error).__name__} is in the service's log."


def attempt(seen: Backport, step: Callable[[], None]) -> None:
    """The repair pass does the trying again."""
    try:
        step()
    except Exception as error:
        final, cause = is_final(error, seen.stalled_at), explain(error)
        with transaction() as session:
            journal.lock(session)
            backport = session.get_one(Backport, seen.id)
            if backport.candidate != seen.candidate or backport.state not in OPEN:
                return
            if final:
                journal.move(session, backport, Trigger.FAIL, f"{cause}\nMend that, then retry.")
            elif not backport.stalled_at:
                detail = f"It will be tried again. {cause}"
                backport.reason = detail if backport.state in WORKING else backport.reason
                journal.note(session, backport, "stall", detail)
                backport.stalled_at = now()
