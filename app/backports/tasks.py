"""The tasks that move backports and verdicts on, and the pass that restarts what is overdue."""

from collections.abc import Sequence
from functools import partial

from filelock import FileLock
from sqlalchemy import ColumnElement, or_, select

from app.backports import decisions, gating, journal, moves, picking, publishing, verdicts
from app.backports.branches import active_branches
from app.backports.models import Backport, Branch, Verdict
from app.backports.pins import bumps
from app.backports.rules import digest_of, rules_of
from app.backports.setbacks import attempt
from app.backports.states import GATED, State
from app.config.file import config
from app.db import reading, transaction
from app.queue import periodic, send, task
from app.settings import settings


@task
def advance(backport_id: int) -> None:
    backport = _read(backport_id)
    if backport.state is State.PICKING:
        project = backport.branch.project
        attempt(backport, lambda: picking.record(picking.make(backport_id, project)))
        backport = _read(backport_id)
    if publishing.wants_push(backport):
        attempt(backport, partial(publishing.push, backport))
    elif backport.state is State.APPROVED and rules_of(backport.branch).policy.auto_merge:
        send(merge, backport.branch_id)


@task
def judge(verdict_id: int) -> None:
    gating.advance(verdict_id)


@task
def merge(branch_id: int) -> None:
    with FileLock(settings().folder("locks") / f"merge-{branch_id}"):
        if backport := publishing.next_to_merge(branch_id):
            attempt(backport, partial(publishing.merge, backport))


@task
def follow_pins(project_name: str) -> None:
    bumps.follow(config().project(project_name))


@periodic(120)
def repair_bumps() -> None:
    for name, project in config().projects.items():
        if any(pin.project for pin in project.pins):
            send(follow_pins, name)


@periodic()
def repair() -> None:
    with transaction() as session:
        journal.lock(session)
        for branch in active_branches(session, None):
            if branch.rules != digest_of(branch) or branch.project not in config().projects:
                moves.rules_changed(session, branch)
        verdicts.supersede_unwanted(session)
        for verdict in verdicts.provable_now(session):
            decisions.run_again(session, verdict)
    with reading() as session:
        unfinished = select(Verdict.id).where(Verdict.stage.in_(verdicts.UNFINISHED))
        for verdict_id in session.scalars(unfinished):
            send(judge, verdict_id)
        branches = active_branches(session, None)
        for backport_id in session.scalars(select(Backport.id).where(_may_have_work(branches))):
            send(advance, backport_id)


def _may_have_work(branches: Sequence[Branch]) -> ColumnElement[bool]:
    merging = [branch.id for branch in branches if rules_of(branch).policy.auto_merge]
    pushing = [branch.id for branch in branches if publishing.pushes_early(branch)]
    return or_(
        Backport.state.in_([State.PICKING, State.PUSHING]),
        (Backport.state == State.APPROVED) & Backport.branch_id.in_(merging),
        Backport.state.in_(GATED | {State.CONFLICT})
        & Backport.branch_id.in_(pushing)
        & Backport.candidate.is_distinct_from(Backport.pushed_head),
    )


def _read(backport_id: int) -> Backport:
    with reading() as session:
        return session.get_one(Backport, backport_id)
