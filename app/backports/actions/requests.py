"""Asking for a backport, asking again, and taking the request back."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from app.backports import changes, decisions, fixes, journal, targets, verdicts
from app.backports.models import Backport, Branch, Fix
from app.backports.rules import project_of
from app.backports.states import State, Trigger, allows
from app.config.file import config
from app.errors import ConflictError
from app.tracking import tasks as tracking
from app.tracking.models import Presence
from kernels.errors import InputError


def request(
    session: Session,
    actor: str,
    project: str | None,
    refs: Sequence[str],
    branches: Sequence[str] = (),
    *,
    needs: Sequence[str] = (),
    repairs: Sequence[str] = (),
    ticket: str | None = None,
) -> Fix:
    """Ask for a fix on some branches, or on all. Asking again only adds what is new."""
    configured = config().project(project)
    repairs = [fixes.checked_selector(each) for each in repairs if each.strip()]
    named = fixes.find(configured, refs)
    needed = [fixes.find_need(configured, text) for text in needs]
    branch_ids = targets.find(configured, branches)
    journal.lock(session)
    fix = fixes.record(session, named)
    fix.ticket = (ticket or "").strip() or fix.ticket
    fix.repairs = list(dict.fromkeys([*fix.repairs, *repairs]))
    for each in needed:
        if fixes.add_need(fix, fixes.record(session, each)):
            changes.restart(session, fix.backports, "It needs another fix.")
    changes.fix_changed(session, fix)
    request_fix(session, actor, fix, [session.get_one(Branch, each) for each in branch_ids])
    return fix


def request_fix(
    session: Session, actor: str, fix: Fix, branches: Sequence[Branch]
) -> list[Backport]:
    """Ask for a known fix, and for those that it needs in the same project."""
    journal.lock(session)
    for needed in fix.needs:
        if needed.project == fix.project:
            request_fix(session, actor, needed, branches)
    return [_request(session, actor, fix, branch) for branch in branches]


def _request(session: Session, actor: str, fix: Fix, branch: Branch) -> Backport:
    if branch.project != fix.project or not branch.active:
        raise InputError(f"{branch.name} is not a release branch of {fix.project}.")
    backport = next((each for each in fix.backports if each.branch_id == branch.id), None)
    if not backport:
        backport = Backport(
            branch=branch,
            state=State.PICKING,
            requested_by=actor,
            head_branch=project_of(branch).name_head(branch.name, fix.key),
        )
        fix.backports.append(backport)
        journal.note(session, backport, Trigger.REQUEST, "", actor=actor)
        journal.advance(session, backport)
    elif allows(backport.state, Trigger.REQUEST):
        journal.move(session, backport, Trigger.REQUEST, "", actor=actor)
        if backport.rejected_by:
            reason = f"{backport.rejected_by} rejected it, and only a retry undoes that."
            journal.move(session, backport, Trigger.REJECT, reason)
    elif allows(backport.state, Trigger.LOSE):
        cell = session.get(Presence, (fix.id, branch.id))
        if cell and cell.state == "reverted":
            changes.reopen(session, actor, backport, f"It was reverted on {branch.name}.")
    return backport


def retry(session: Session, actor: str, backport: Backport, *, prerequisites: bool = False) -> None:
    """Pick and gate it again. What a person pushed to its head branch stays."""
    journal.lock(session)
    if not backport.branch.active:
        raise ConflictError(f"{backport.branch.name} is no longer a release branch.")
    if prerequisites:
        if not backport.pick or not backport.pick.prerequisites:
            raise ConflictError("No prerequisites are on offer for this backport.")
        backport.prerequisites = [*backport.pick.prerequisites, *backport.prerequisites]
    backport.rejected_by = None
    detail = f"With {len(backport.prerequisites)} prerequisites." if prerequisites else ""
    journal.move(session, backport, Trigger.RETRY, detail, actor=actor)
    for verdict in filter(None, [backport.verdict, *backport.followers]):
        if verdicts.has_gaps(verdict):
            decisions.run_again(session, verdict)
    tracking.nudge(session, backport.branch.project)


def cancel(session: Session, actor: str, backport: Backport, reason: str = "") -> None:
    journal.lock(session)
    if backport.state is not State.CANCELLED:
        journal.move(session, backport, Trigger.CANCEL, reason, actor=actor)
        verdicts.supersede_unwanted(session)
        changes.follow_pins(session, backport.branch.project)
