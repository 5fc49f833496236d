"""What follows for a backport when a person pushes to it, or its fix lands or is reverted."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.backports import decisions, journal
from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Branch, Fix
from app.backports.rules import project_of
from app.backports.states import OPEN, State, Trigger, allows
from app.config.file import config
from app.config.project import Project
from app.github import outbox
from app.queue import send_after_commit


def heads_fetched(session: Session, project: Project, heads: Mapping[str, str]) -> None:
    """Notice what people pushed to the head branches of open backports."""
    query = select(Backport.id, Backport.head_branch, Backport.pushed_head).join(Backport.branch)
    rows = session.execute(query.where(Branch.project == project.name, Backport.state.in_(OPEN)))
    if moved := [row.id for row in rows if heads.get(row.head_branch) != row.pushed_head]:
        journal.lock(session)
        heads = mirror_of(project).branches()  # One of our own pushes may have come between.
        for backport in where(session, Backport.id.in_(moved)):
            head_moved(session, backport, heads.get(backport.head_branch))


def head_moved(session: Session, backport: Backport, head: str | None) -> None:
    """Record where the head branch is. The commit must be in the mirror."""
    journal.lock(session)
    if head == backport.pushed_head:
        return
    backport.pushed_head = head
    where = f"is at {head[:12]}" if head else "was deleted"
    detail = f"{backport.head_branch} {where}."
    ours = head is None or head in backport.written
    expected = backport.origin != "person" if ours else head == backport.candidate
    if expected or backport.rejected_by or backport.state not in OPEN:
        journal.note(session, backport, "push", detail)
    else:
        journal.move(session, backport, Trigger.MOVE, detail)
    decisions.decide(session, backport)
    journal.advance(session, backport)


def landed(session: Session, actor: str, backport: Backport, commit: str) -> None:
    """What a pin bump carries counts as merged only once git has shown it to be there."""
    journal.lock(session)
    present = [
        b for b in backport.carries if b.state is State.PRESENT and b.branch is backport.branch
    ]
    for each in (backport, *present):
        if allows(each.state, Trigger.LAND):
            each.landed = commit
            journal.move(session, each, Trigger.LAND, f"Landed as {commit[:12]}.", actor=actor)
            unblock(session, each.fix)
    follow_pins(session, backport.branch.project)


def reopen(session: Session, actor: str, backport: Backport, reason: str) -> None:
    """The branch lost it. Its head branch and pull request are spent, so it gets new ones."""
    if backport.pushed_head:
        first = project_of(backport.branch).name_head(backport.branch.name, backport.fix.key)
        backport.head_branch = f"{first}-{backport.version}"
    backport.candidate = backport.pushed_head = backport.pull_number = backport.pull_url = None
    backport.approvals.clear()
    journal.move(session, backport, Trigger.LOSE, reason, actor=actor)


def unblock(session: Session, needed: Fix) -> None:
    needing = Backport.fix.has(Fix.needs.contains(needed))
    # One that is being picked may be about to record that it is blocked.
    waiting = where(session, needing, {State.BLOCKED, State.PICKING})
    restart(session, waiting, "A fix that it needs landed.")


def fix_changed(session: Session, fix: Fix) -> None:
    """For a fix that was reverted or landed again upstream, or that names more repairs."""
    journal.lock(session)
    outbox.fix_changed(session, fix)
    for backport in fix.backports:
        for each in (backport, *backport.bumps):
            decisions.decide(session, each)


def follow_pins(session: Session, project_name: str) -> None:
    if any(pin.project for project in config().projects.values() for pin in project.pins):
        send_after_commit(session, "app.backports.tasks.follow_pins", project_name)


def where(
    session: Session, condition: ColumnElement[bool], states: Iterable[State] = OPEN
) -> Sequence[Backport]:
    rows = select(Backport).where(condition, Backport.state.in_(states))
    return session.scalars(rows.order_by(Backport.id)).all()


def restart(session: Session, backports: Iterable[Backport], reason: str) -> None:
    """What a maintainer rejected, or git refused, waits for a retry."""
    for backport in backports:
        if backport.state in OPEN - {State.FAILED} and not backport.rejected_by:
            journal.move(session, backport, Trigger.MOVE, reason)
