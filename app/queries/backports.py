"""Backports, with their events, diffs and logs."""

from pydantic import Field
from sqlalchemy import Select, select
from sqlalchemy.orm import Session, joinedload

from app.backports import facts
from app.backports.instructions import merging_commands, resolving_commands
from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Branch, Event, Verdict
from app.backports.rules import project_of
from app.backports.states import OPEN, State
from app.errors import ConflictError
from app.git import patches
from app.git.repository import Repository
from app.git.results import Pick
from app.jobs.overview import JobStatus
from app.queries.reading import Id, Line, Page, Paging, View, find, page
from app.queries.records import BackportSummary, Decision, EventView
from app.queries.verdicts import VerdictDetail, describe_verdict, jobs_for

LONGEST_DIFF = 1_000_000


class BackportFilter(Paging):
    project: Line | None = None
    branch: Line | None = None
    fix_id: Id | None = None
    state: list[State] = Field([], description="Any of these.")


class EventFilter(Paging):
    backport_id: Id | None = None


class CommitView(View):
    sha: str
    subject: str


class BackportDetail(BackportSummary):
    verdicts: list[VerdictDetail]
    """Its own, then one for each branch that pins its branch."""
    pick: Pick | None
    """Its conflicts, and the methods of a proposal."""
    prerequisites: list[str]
    """Those that were accepted."""
    offered: list[CommitView]
    """Earlier upstream commits with which the pick is clean. A retry can accept them."""
    commands: list[str]
    """How to resolve a conflict by hand, or to merge what is approved and has no pull request."""
    holds: list[str]
    approvals: list[Decision]
    """Those that count for this candidate."""
    carries: list[BackportSummary]
    siblings: list[str]
    """The other branches to which the fix is being backported."""
    events: list[EventView]


class Diff(View):
    patch: str
    interdiff: str | None
    """From upstream's patch to this one: empty if they agree, and null for a pin bump."""
    truncated: bool


def select_backports() -> Select[Backport]:
    """With all that a summary shows, in one query."""
    return select(Backport).options(
        joinedload(Backport.verdict).joinedload(Verdict.branch, innerjoin=False)
    )


def list_backports(session: Session, wanted: BackportFilter) -> Page[BackportSummary]:
    rows = select_backports()
    if wanted.project:
        rows = rows.where(Backport.branch.has(Branch.project == wanted.project))
    if wanted.branch:
        rows = rows.where(Backport.branch.has(Branch.name == wanted.branch))
    if wanted.fix_id:
        rows = rows.where(Backport.fix_id == wanted.fix_id)
    if wanted.state:
        rows = rows.where(Backport.state.in_(wanted.state))
    return page(session, BackportSummary, rows, Backport.id, wanted)


def list_events(session: Session, wanted: EventFilter) -> Page[EventView]:
    rows = select(Event)
    if wanted.backport_id:
        rows = rows.filter_by(backport_id=wanted.backport_id)
    return page(session, EventView, rows, Event.id, wanted)


def describe_backport(session: Session, backport: Backport) -> BackportDetail:
    offered = backport.pick.prerequisites if backport.pick else ()
    return BackportDetail.extend(
        backport,
        offered=_repository(backport).commits(offered) if offered else [],
        siblings=[each.branch.name for each in backport.fix.backports if each is not backport],
        verdicts=[describe_verdict(session, each, backport) for each in _verdicts(backport)],
        commands=_commands(backport),
        approvals=facts.valid_approvals(backport),
    )


def diff_of(session: Session, backport_id: int) -> Diff:
    backport = find(session, Backport, backport_id)
    fix, base, candidate = backport.fix, backport.base, backport.candidate
    if not (base and candidate) or backport.origin == "conflict":
        raise ConflictError(f"This backport has no candidate, as its state is {backport.state}.")
    repo = _repository(backport)
    patch = patches.patch(repo, base, candidate)
    commits = [*backport.prerequisites, *fix.commits]
    interdiff = patches.interdiff(repo, commits, base, candidate) if fix.kind == "pick" else None
    return Diff(
        patch=patch[:LONGEST_DIFF],
        interdiff=interdiff and interdiff[:LONGEST_DIFF],
        truncated=max(len(patch), len(interdiff or "")) > LONGEST_DIFF,
    )


def logs_of(session: Session, backport_id: int) -> list[JobStatus]:
    every = _verdicts(find(session, Backport, backport_id))
    return [job for verdict in every for job in jobs_for(session, verdict)]


def _commands(backport: Backport) -> list[str]:
    if backport.state is State.APPROVED:
        return [] if backport.pull_url else merging_commands(backport)
    unresolved = backport.state in OPEN and backport.origin in ("conflict", "proposal")
    return resolving_commands(backport) if unresolved else []


def _repository(backport: Backport) -> Repository:
    return mirror_of(project_of(backport.branch)).repo


def _verdicts(backport: Backport) -> list[Verdict]:
    return [backport.verdict, *backport.followers] if backport.verdict else []
