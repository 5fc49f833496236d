"""The service's side of a worker's calls: register, claim a job, keep it and end it."""

import hashlib
import logging
import secrets
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

from sqlalchemy import Text, cast, select, update
from sqlalchemy.orm import Session

from app.db import now, reading, transaction
from app.jobs.models import Job, JobState, Worker, lock_jobs
from app.jobs.outcomes import objection
from app.jobs.routing import Fleet
from app.jobs.store import artifact_store, not_stored
from app.jobs.submission import end, enqueue, notify
from kernels.errors import InputError
from workers.jobs import CompileJob, Lease, LeaseLostError, Outcome, Ticket
from workers.logs import log_context
from workers.offers import Offer
from workers.settings import FleetSettings

MAX_ATTEMPTS = 5

log = logging.getLogger(__name__)


class Dispatcher:
    """The embedded worker calls it directly, and the others through the routes."""

    def register(self, offer: Offer) -> None:
        if offer.version != (ours := version("cherrygate")):
            raise InputError(f"The service is cherrygate {ours}. Install that on {offer.name}.")
        with transaction() as session:
            lock_jobs(session)
            known = session.scalar(select(Worker.offer).where(Worker.name == offer.name))
            if known and offer.testing:
                # While a restarted worker tests itself, its sweeps must not go to a worse one.
                offer = offer.model_copy(update={"devices": known.devices})
            session.merge(Worker(name=offer.name, offer=offer, seen_at=now()))
            if known != offer:
                reroute(session)

    def claim(self, worker: str, queues: list[str]) -> Lease | None:
        """Lease the oldest job that is due in those of the queues that the worker registered."""
        settings = FleetSettings.read()
        with transaction() as session:
            lock_jobs(session)
            offer = session.scalar(select(Worker.offer).where(Worker.name == worker))
            served = offer.claimable if offer else set()
            job = session.scalar(
                select(Job)
                .where(Job.state == JobState.QUEUED, Job.queue.in_(served & set(queues)))
                .where(Job.due_at <= now())
                .order_by(Job.urgent.desc(), Job.id)
                .limit(1)
            )
            if not job:
                return None
            token = secrets.token_urlsafe(32)
            job.token_hash, job.worker, job.started_at = _hash(token), worker, now()
            job.attempts += 1
            _extend(job)
            work = job.work
            return Lease(
                job_id=job.id,
                token=token,
                work=work,
                trusted=job.trusted,
                limit_seconds=settings.compile_seconds + work.recipe.build_seconds
                if isinstance(work, CompileJob)
                else settings.sweep_seconds,
                memory_gb=settings.job_memory_gb,
                log_fields=job.log_fields,
            )

    def renew(self, ticket: Ticket, log: str) -> None:
        """An expired lease is taken up again if no other worker has claimed the job since."""
        with transaction() as session:
            lock_jobs(session)
            job = held_job(session, ticket)
            job.log = log
            _extend(job)

    def download(self, ticket: Ticket, name: str) -> bytes:
        return named_artifact(ticket, name).read_bytes()

    def lacking(self, ticket: Ticket, names: list[str]) -> list[str]:
        _require_compile(ticket)
        return not_stored(names)

    def upload(self, ticket: Ticket, content: bytes) -> None:
        _require_compile(ticket)
        artifact_store().put(content)

    def finish(self, ticket: Ticket, outcome: Outcome) -> None:
        with transaction() as session:
            lock_jobs(session)
            job = held_job(session, ticket)
            job.log, job.token_hash = outcome.log, None
            error = outcome.error or objection(job, outcome)
            if error and outcome.transient:
                retry(session, job, error)
            elif error:
                end(session, job, JobState.FAILED, error)
            else:
                job.manifest, job.report = outcome.manifest, outcome.report
                job.files = sorted({*job.files, *(job.manifest.files if job.manifest else ())})
                end(session, job, JobState.DONE)


def held_job(session: Session, ticket: Ticket) -> Job:
    job = session.get(Job, ticket.job_id)
    if not job or not secrets.compare_digest(job.token_hash or "", _hash(ticket.token)):
        raise LeaseLostError(f"Job {ticket.job_id} has ended or has gone to another worker.")
    return job


def named_artifact(ticket: Ticket, name: str) -> Path:
    with reading() as session:
        if name not in held_job(session, ticket).files:
            raise InputError(f"Job {ticket.job_id} does not name the artifact {name}.")
    if not_stored([name]):
        with transaction() as session:
            lock_jobs(session)
            # Or a retry would share the compile that made it, and never get it back.
            makers = update(Job).where(Job.target.is_(None), cast(Job.files, Text).contains(name))
            session.execute(makers.filter_by(state=JobState.DONE).values(key=""))
        raise InputError(f"The artifact {name} is gone from the service. Retry the backport.")
    return artifact_store().folder / name


def retry(session: Session, job: Job, cause: str) -> None:
    """Queue the job again after a pause that grows, or fail it once it has had its attempts."""
    if job.attempts >= MAX_ATTEMPTS:
        end(session, job, JobState.FAILED, f"{cause} It failed {job.attempts} times.")
        return
    pause = FleetSettings.read().lease_seconds / 60 * 3 ** (job.attempts - 1)
    job.state, job.due_at = JobState.QUEUED, now() + timedelta(seconds=pause)
    job.reason = f"{cause} Attempt {job.attempts + 1} of {MAX_ATTEMPTS} follows."
    with log_context(**job.log_fields, job_id=job.id):
        log.warning(job.reason)
    enqueue(session, job, Fleet.load(session))
    notify(session, job)


def reroute(session: Session) -> None:
    """Move the queued jobs whose best queue has changed, and give up on those that have none."""
    fleet = Fleet.load(session)
    for job in session.scalars(select(Job).where(Job.state == JobState.QUEUED)).all():
        route, reason = fleet.route(job.target, job.trusted), job.reason
        if not route.queue or route.queue != job.queue:
            # An expired lease cannot be taken up again in another queue, at another grade.
            job.token_hash = None
            enqueue(session, job, fleet)
            if job.reason != reason:
                notify(session, job)


def _require_compile(ticket: Ticket) -> None:
    with reading() as session:
        if held_job(session, ticket).target:
            raise InputError("A sweep makes no artifacts.")


def _extend(job: Job) -> None:
    job.state, job.reason = JobState.RUNNING, None
    job.due_at = now() + timedelta(seconds=FleetSettings.read().lease_seconds)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
