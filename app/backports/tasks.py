"""The tasks that move backports and verdicts on, and the pass that restarts what is overdue."""

import logging
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial

from filelock import FileLock
from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import joinedload

from app.backports import changes, gating, journal, picking, publishing, verdicts
from app.backports.models import Backport, Branch, Verdict
from app.backports.pins import bumps
from app.backports.rules import digest_of, rules_of
from app.backports.states import GATED, OPEN, State, Trigger
from app.config.file import config
from app.db import now, reading, transaction
from app.git.mirror import PushRefusedError
from app.git.repository import GitError
from app.github.connection import OutageError
from app.queue import periodic, send, task
from app.settings import settings
from kernels.errors import CherrygateError

PATIENCE = timedelta(minutes=15)
"""How long a remote may stay out of reach before a backport fails."""

log = logging.getLogger(__name__)


@task
def advance(backport_id: int) -> None:
    backport = _read(backport_id)
    if backport.state is State.PICKING:
        _attempt(backport, lambda: picking.record(picking.make(backport_id)))
        backport = _read(backport_id)
    if publishing.wants_push(backport):
        _attempt(backport, partial(publishing.push, backport))
    elif backport.state is State.APPROVED and rules_of(backport.branch).policy.auto_merge:
        send(merge, backport.branch_id)


@task
def judge(verdict_id: int) -> None:
    gating.advance(verdict_id)


@task
def merge(branch_id: int) -> None:
    with FileLock(settings().folder("locks") / f"merge-{branch_id}"):
        if backport := publishing.next_to_merge(branch_id):
            _attempt(backport, partial(publishing.merge, backport))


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
    with reading() as session:
        branches = session.scalars(select(Branch).filter_by(active=True)).all()
        changed = [branch.id for branch in branches if branch.rules != digest_of(branch)]
    with transaction() as session:
        journal.lock(session)
        for branch in session.scalars(select(Branch).where(Branch.id.in_(changed))).all():
            changes.rules_changed(session, branch)
        verdicts.supersede_unwanted(session)
    with reading() as session:
        for verdict in session.scalars(
            select(Verdict.id).where(Verdict.stage.in_(verdicts.UNFINISHED))
        ):
            send(judge, verdict)
        for backport in session.scalars(select(Backport.id).where(_may_have_work(branches))):
            send(advance, backport)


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
        return session.get_one(Backport, backport_id, options=[joinedload(Backport.branch)])


def _attempt(seen: Backport, step: Callable[[], None]) -> None:
    """An outage is shown and left to the repair pass. Any other error fails the backport."""
    try:
        step()
    except CherrygateError as error:
        log.warning("%s", error)
        outage = isinstance(error, GitError | OutageError) and not isinstance(
            error, PushRefusedError
        )
        with transaction() as session:
            journal.lock(session)
            backport = session.get_one(Backport, seen.id)
            if backport.candidate != seen.candidate or backport.state not in OPEN:
                return
            if not outage or now() - backport.updated_at > PATIENCE:
                journal.move(session, backport, Trigger.FAIL, f"{error} Mend that, then retry.")
            elif backport.state in (State.PICKING, State.PUSHING):
                backport.reason = f"It will be tried again. {error}"
