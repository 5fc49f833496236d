"""The short form of each record, as lists and other records show it."""

from datetime import datetime

from app.backports.models import CheckState, FixKind, Origin, Stage
from app.backports.states import State
from app.queries.reading import View
from kernels.report import Verdict as Outcome


class BranchSummary(View):
    id: int
    project: str
    name: str
    tip: str
    active: bool


class FixSummary(View):
    id: int
    project: str
    kind: FixKind
    subject: str
    commits: list[str]
    author: str
    committed_at: datetime
    source_url: str | None
    ticket: str | None
    reverted_by: str | None
    """The upstream commit that reverts it."""


class VerdictSummary(View):
    id: int
    branch: BranchSummary
    head: str
    """The commit that was asked about."""
    candidate: str
    """`head`, or its merge with the base."""
    base: str | None
    """Null for an audit."""
    stage: Stage
    outcome: Outcome | None
    """Before any waiver or override. Null until the stage is `done`."""
    summary: str
    created_at: datetime


class BackportSummary(View):
    id: int
    fix: FixSummary
    branch: BranchSummary
    state: State
    reason: str
    """Why it is in this state, and what to do next."""
    overridden: bool
    base: str | None
    candidate: str | None
    origin: Origin | None
    verdict: VerdictSummary | None
    head_branch: str
    pull_url: str | None
    landed: str | None
    requested_by: str
    updated_at: datetime


class EventView(View):
    id: int
    backport_id: int
    actor: str
    action: str
    state: State
    """The state after it."""
    detail: str
    candidate: str | None
    verdict_id: int | None
    created_at: datetime


class Decision(View):
    id: int
    actor: str
    reason: str
    created_at: datetime


class WaiverView(Decision):
    branch_id: int
    fix_id: int | None
    commit: str | None
    lowering: str
    kind: str
    count: int
    """The waiver is void for a finding with more inputs than this, or a greater `severity`."""
    severity: float


class OverrideView(Decision):
    branch_id: int
    commit: str
    check: str | None
    """An outside check's name, or null for an inconclusive verdict."""


class CheckView(View):
    project: str
    commit: str
    name: str
    state: CheckState
    url: str | None
    actor: str


class AdviceView(View):
    kind: str
    """`revert`, `partial_revert`, `reland`, `follow_up` or `gap`."""
    fix_id: int
    branch_id: int
    take_fix_id: int
    """The fix to request for the branch. Dismissing it there ends the advice."""
    text: str


class UploadView(View):
    project: str
    commit: str
    filename: str
    content: str
    """The wheel's SHA-256."""
