"""Workers, queues and jobs as people and metrics see them."""

from datetime import datetime, timedelta

from pydantic import BaseModel, ConfigDict
from sqlalchemy import func, select
from sqlalchemy.orm import Session, undefer

from app.config.file import config
from app.db import now
from app.jobs.models import Job, JobState, Wait, Worker
from app.jobs.routing import Fleet
from app.jobs.submission import Waiter
from workers.offers import Offer
from workers.settings import FleetSettings


class WorkerStatus(Offer):
    seen_at: datetime
    alive: bool


class JobStatus(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    title: str
    state: JobState
    reason: str | None
    queue: str | None
    worker: str | None
    attempts: int
    started_at: datetime | None
    ended_at: datetime | None
    log_fields: dict[str, str]
    log: str


class Overview(BaseModel):
    workers: list[WorkerStatus]
    queues: dict[str, int]
    """How many jobs wait in each. Those that no worker serves are under `unserved`."""
    running: list[JobStatus]
    unserved: dict[str, str]
    """`compile` and each target that no living worker serves, with what to do about it."""


def overview(session: Session) -> Overview:
    settings = FleetSettings.read()
    lately = now() - timedelta(seconds=settings.lease_seconds)
    workers = [
        WorkerStatus(**dict(row.offer), seen_at=row.seen_at, alive=row.seen_at > lately)
        for row in session.scalars(select(Worker).order_by(Worker.name))
    ]
    living = Fleet([worker for worker in workers if worker.alive], settings)
    routes = {
        name or "compile": living.route(name, True) for name in (None, *_configured_targets())
    }
    depths = select(Job.queue, func.count()).where(Job.state == JobState.QUEUED).group_by(Job.queue)
    running = select(Job).where(Job.state == JobState.RUNNING).options(undefer(Job.log))
    return Overview(
        workers=workers,
        queues={queue or "unserved": count for queue, count in session.execute(depths)},
        running=[JobStatus.model_validate(job) for job in session.scalars(running)],
        unserved={name: route.reason for name, route in routes.items() if route.reason},
    )


def jobs_of(session: Session, waiter: Waiter) -> list[JobStatus]:
    jobs = select(Job).join(Wait).where(waiter.waits).options(undefer(Job.log)).order_by(Job.id)
    return [JobStatus.model_validate(job) for job in session.scalars(jobs)]


def _configured_targets() -> list[str]:
    targets: set[str] = set()
    for project in config().projects.values():
        if project.lowerings:
            by_branch = (section.targets for section in project.branch.values())
            targets.update(project.lowerings.targets, *by_branch)
    return sorted(targets)
