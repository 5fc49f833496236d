"""Puts jobs in their queues, shares equal ones, and tells those who wait when one ends."""

import logging
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, exists, select
from sqlalchemy.orm import Session

from app.db import now
from app.jobs.models import OPEN, Job, JobState, Wait, lock_jobs
from app.jobs.routing import Fleet
from app.queue import Task, send, send_after_commit, task, task_name
from kernels.cache import digest, source_version
from workers.broker import TAKE_JOBS
from workers.jobs import SweepJob, Work
from workers.logs import log_context, log_fields

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Waiter:
    """A task that is sent with this argument whenever one of its jobs ends."""

    task: Task | str
    argument: int
    background: bool = False
    """Its jobs go after all others, unless someone else waits for them too."""

    @property
    def waits(self) -> ColumnElement[bool]:
        return (Wait.task == task_name(self.task)) & (Wait.argument == self.argument)


def submit(session: Session, work: Work, waiter: Waiter, *, trusted: bool) -> Job:
    """The job that does this work for the waiter: its own, an equal one, or a new one."""
    key = digest(source_version(), work.model_dump(mode="json"))
    lock_jobs(session)
    equal = select(Job).where(Job.key == key).execution_options(populate_existing=True)
    job = session.scalar(equal.join(Wait).where(waiter.waits))
    if not job:
        target = work.scope.targets[0] if isinstance(work, SweepJob) else None
        best = Fleet.load(session).route(target, trusted).grade or 0
        others = session.scalars(equal.order_by(Job.id.desc()))
        job = next((other for other in others if _can_share(other, best)), None)
        job = job or _create(session, key, work, target, trusted)
        job.used_at = now()
        job.urgent = job.urgent or not waiter.background
        session.add(Wait(task=task_name(waiter.task), argument=waiter.argument, job_id=job.id))
    if trusted and not job.trusted and job.state == JobState.QUEUED:
        job.trusted = True
        enqueue(session, job, Fleet.load(session))
    return job


def release(session: Session, waiter: Waiter) -> None:
    """Stop waiting, and cancel the jobs that nobody else waits for."""
    lock_jobs(session)
    left = session.scalars(delete(Wait).where(waiter.waits).returning(Wait.job_id)).all()
    unwanted = select(Job).where(
        Job.id.in_(left), Job.state.in_(OPEN), ~exists().where(Wait.job_id == Job.id)
    )
    for job in session.scalars(unwanted).all():
        end(session, job, JobState.CANCELLED, "Nothing waits for it any more.")


def enqueue(session: Session, job: Job, fleet: Fleet) -> None:
    """Route a queued job and nudge its queue, or fail it if no worker will come."""
    route = fleet.route(job.target, job.trusted)
    if job.queue and not route.queue:
        job.due_at = now()
    if route.reason or not job.queue:
        job.reason = route.reason
    job.queue, job.grade = route.queue, route.grade
    early = (job.due_at - now()).total_seconds()
    if route.queue and early > 0:
        send_after_commit(session, wake, route.queue, countdown=early)
    elif route.queue:
        send_after_commit(session, TAKE_JOBS, job.id, queue=route.queue)
    elif fleet.complete or -early > fleet.settings.unserved_seconds:
        end(session, job, JobState.FAILED, route.reason)


@task
def wake(queue: str) -> None:
    """The service keeps the time, since a worker would run a delayed message outside its slot."""
    send(TAKE_JOBS, queue=queue)


def end(session: Session, job: Job, state: JobState, reason: str | None = None) -> None:
    job.state, job.reason, job.ended_at, job.token_hash = state, reason, now(), None
    with log_context(**job.log_fields, job_id=job.id):
        log.info("The %s ended: %s", job.title, reason or state)
    notify(session, job)


def notify(session: Session, job: Job) -> None:
    for wait in session.scalars(select(Wait).where(Wait.job_id == job.id)):
        send_after_commit(session, wait.task, wait.argument)


def _can_share(job: Job, best_grade: int) -> bool:
    if job.state != JobState.DONE:
        return job.state in OPEN
    return (job.grade or 0) >= best_grade and not (job.report and job.report.gaps)


def _create(session: Session, key: str, work: Work, target: str | None, trusted: bool) -> Job:
    job = Job(
        key=key,
        work=work,
        target=target,
        trusted=trusted,
        state=JobState.QUEUED,
        files=sorted(work.files),
        log_fields={name: str(value) for name, value in log_fields().items() if "_id" in name},
    )
    session.add(job)
    session.flush()
    enqueue(session, job, Fleet.load(session))
    return job
