"""What the service's process does beside the API."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import delete, update

from app.db import now, transaction
from app.jobs.leases import Dispatcher
from app.jobs.models import Job, JobState, Worker
from app.queue import running_tasks
from workers.settings import FleetSettings
from workers.worker import Role, working

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call it before any thread starts, or glibc keeps each one's freed memory from the others."""
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def collect_garbage_seldom() -> None:
    """Call it once started. A collection holds up every thread, and history is many objects."""
    gc.freeze()
    gc.set_threshold(50_000)


@contextmanager
def background() -> Iterator[None]:
    """Run the tasks and a worker, unless there is a broker and so other processes do."""
    if FleetSettings.read().broker_url:
        yield
        return
    with transaction() as session:
        # They were this process's before it restarted, so no lease needs waiting for.
        session.execute(update(Job).where(Job.state == JobState.RUNNING).values(due_at=now()))
        session.execute(delete(Worker))
    with running_tasks(), working(Dispatcher(), "embedded", set(Role), builders=2):
        yield
