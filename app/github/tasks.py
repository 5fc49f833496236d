"""Doing the chores, one at a time in each lane, as GitHub asks of its clients."""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any, get_args

from filelock import FileLock, Timeout
from sqlalchemy import delete, select, update

from app.backports.models import Backport
from app.config.file import config
from app.config.project import Project
from app.db import now, reading, transaction
from app.github import chores, comments, forecast, gate, orders, outbox, polling, pulls, threads
from app.github.client import Client
from app.github.connection import RateLimitError
from app.github.models import PendingChore
from app.queue import periodic, send, task
from app.settings import settings
from kernels.errors import CherrygateError, InputError
from workers.logs import log_context

log = logging.getLogger(__name__)

_FIRST_WAIT_SECONDS = 0.25
_LONGEST_WAIT_SECONDS = 900
_HANDLERS: dict[type[chores.BaseChore], Callable[[Project, Client, Any], None]] = {
    chores.ThreadChanged: threads.read,
    chores.BranchPushed: polling.read_branches,
    chores.ChecksChanged: polling.read_checks,
    chores.ButtonPressed: orders.press,
    chores.Poll: polling.poll,
    chores.WritePull: pulls.write,
    chores.WriteLabels: pulls.write_labels,
    chores.WriteGateCheck: gate.write,
    chores.WriteForecast: forecast.write,
    chores.WriteStatus: comments.write_status,
    chores.WriteAnswer: comments.write_answer,
}


@task
def drain(lane: chores.Lane) -> None:
    """Leave at once if another thread or process is at it. The lock dies with its holder."""
    lock = FileLock(settings().folder("locks") / f"github-{lane}", blocking=False)
    # A chore that came while the holder was leaving is seen by its last look, outside the lock.
    while _next(lane):
        try:
            with lock:
                while pending := _next(lane):
                    _do(pending)
        except Timeout:
            return


@periodic()
def repair() -> None:
    if any(project.github for project in config().projects.values()):
        polling.schedule()
        for lane in get_args(chores.Lane):
            send(drain, lane)


def _next(lane: chores.Lane) -> PendingChore | None:
    due = select(PendingChore).where(PendingChore.lane == lane, PendingChore.due_at <= now())
    with reading() as session:
        return session.scalar(due.order_by(PendingChore.rank, PendingChore.due_at).limit(1))


def _do(pending: PendingChore) -> None:
    chore = pending.chore
    project = config().projects.get(chore.project)
    with log_context(**chore.model_dump()):
        try:
            if project and project.github:
                _HANDLERS[type(chore)](project, Client(project.github), chore)
        except Exception as error:
            _postpone(pending, error)
        else:
            _finish(pending)


def _finish(pending: PendingChore) -> None:
    """A chore that was asked for again in the meantime goes to the end of the line."""
    with transaction() as session:
        session.execute(delete(PendingChore).filter_by(key=pending.key, version=pending.version))
        again = update(PendingChore).filter_by(key=pending.key)
        session.execute(again.values(due_at=now(), attempts=0, error=None))


def _postpone(pending: PendingChore, error: Exception) -> None:
    if isinstance(error, RateLimitError):
        seconds = error.seconds
    elif isinstance(error, InputError):
        seconds = _LONGEST_WAIT_SECONDS  # Someone must first grant a permission or mend a key.
    else:
        seconds = min(_FIRST_WAIT_SECONDS * 2 ** min(pending.attempts, 20), _LONGEST_WAIT_SECONDS)
    unforeseen = not isinstance(error, CherrygateError)
    log.warning("%s Trying again in %.0f s.", error, seconds, exc_info=unforeseen)
    with transaction() as session:
        later = {"due_at": now() + timedelta(seconds=seconds), "attempts": pending.attempts + 1}
        again = update(PendingChore).filter_by(key=pending.key)
        session.execute(again.values(**later, error=str(error)))
        if isinstance(pending.chore, chores.WritePull) and isinstance(error, InputError):
            outbox.fix_changed(session, session.get_one(Backport, pending.chore.backport_id).fix)
    if seconds < _LONGEST_WAIT_SECONDS:
        send(drain, pending.lane, countdown=seconds)
