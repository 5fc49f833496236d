"""What the service writes to the fork: head branches, and with auto-merge the release branches."""

from sqlalchemy import select

from app.backports import changes, decisions, journal
from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Branch
from app.backports.rules import project_of, rules_of
from app.backports.states import GATED, State
from app.config.file import config
from app.db import transaction
from app.git.mirror import StaleLeaseError
from app.github import merge as github
from app.tracking import tasks as tracking


def pushes_early(branch: Branch) -> bool:
    """Before approval, only a pull request or an outside check is a reason to push."""
    project = config().projects.get(branch.project)
    return bool(project and (project.github or rules_of(branch).policy.checks))


def wants_push(backport: Backport) -> bool:
    if not backport.candidate or backport.candidate == backport.pushed_head:
        return False
    if backport.state is State.CONFLICT:
        return project_of(backport.branch).github is not None
    early = backport.state in GATED and not backport.rejected_by and pushes_early(backport.branch)
    return early or backport.state is State.PUSHING


def push(seen: Backport) -> None:
    """The lease keeps it from overwriting what a person pushed since the last fetch."""
    mirror = mirror_of(project_of(seen.branch))
    assert seen.candidate
    head: str | None = seen.candidate
    try:
        mirror.push(seen.candidate, seen.head_branch, expected=seen.pushed_head)
    except StaleLeaseError:
        mirror.fetch("fork")
        head = mirror.branches().get(seen.head_branch)
    with transaction() as session:
        journal.lock(session)
        backport = session.get_one(Backport, seen.id)
        if backport.pushed_head == seen.pushed_head:
            changes.head_moved(session, backport, head)


def next_to_merge(branch_id: int) -> Backport | None:
    """The oldest backport that the policy, asked once more, lets auto-merge take."""
    with transaction() as session:
        journal.lock(session)
        approved = select(Backport).filter_by(branch_id=branch_id, state=State.APPROVED)
        for backport in session.scalars(approved.order_by(Backport.id)).all():
            decision = decisions.decide(session, backport)
            on_github = project_of(backport.branch).github
            if (
                decision
                and decision.merge
                and (not on_github or github.is_ready(session, backport))
            ):
                return backport
    return None


def merge(seen: Backport) -> None:
    """Land a candidate on the very base that it was gated against, or not at all."""
    project = project_of(seen.branch)
    if project.github and project.github.merge_method != "fast-forward":
        landed = github.merge(project, seen)
    else:
        landed = _fast_forward(seen)
    with transaction() as session:
        journal.lock(session)
        if landed:
            changes.landed(session, journal.SERVICE, session.get_one(Backport, seen.id), landed)
        tracking.nudge(session, project.name)


def _fast_forward(backport: Backport) -> str | None:
    assert backport.candidate
    mirror = mirror_of(project_of(backport.branch))
    try:
        mirror.push(backport.candidate, backport.branch.name, expected=backport.base)
    except StaleLeaseError:
        return None
    return backport.candidate
