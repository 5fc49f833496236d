"""The tables of jobs, of who waits for them, and of the workers that run them."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import Enum, ForeignKey, Index, func, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.db import Base, Document, now
from kernels.lowering import Manifest
from kernels.report import Report
from workers.jobs import Work
from workers.offers import Offer


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


OPEN = (JobState.QUEUED, JobState.RUNNING)


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "queue"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(index=True)
    """Equal for jobs that ask for the same."""
    target: Mapped[str | None]
    """None for a compile."""
    trusted: Mapped[bool]
    """Its code has landed or was allowed, so a worker without a sandbox may run it."""
    urgent: Mapped[bool] = mapped_column(default=False)
    state: Mapped[JobState] = mapped_column(
        Enum(JobState, native_enum=False, values_callable=lambda states: [*map(str, states)])
    )
    queue: Mapped[str | None]
    """None while no worker offers what it needs."""
    grade: Mapped[int | None]
    reason: Mapped[str | None]
    """Why it waits, or why it failed."""
    attempts: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    token_hash: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    due_at: Mapped[datetime] = mapped_column(default=now)
    """When a queued job may start, or a running one's lease ends."""
    started_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]
    used_at: Mapped[datetime] = mapped_column(default=now, index=True)
    log_fields: Mapped[dict[str, str]]
    files: Mapped[list[str]] = mapped_column(deferred=True)
    """The artifacts that it may read and, once it is done, those that it made."""
    work: Mapped[Work] = mapped_column(Document(Work), deferred=True)
    manifest: Mapped[Manifest | None] = mapped_column(Document(Manifest), deferred=True)
    report: Mapped[Report | None] = mapped_column(Document(Report), deferred=True)
    log: Mapped[str] = mapped_column(default="", deferred=True)

    @property
    def title(self) -> str:
        return f"sweep for {self.target}" if self.target else "compile"


class Wait(Base):
    """The task, and its argument, to send when a job ends."""

    __tablename__ = "job_waits"

    task: Mapped[str] = mapped_column(primary_key=True)
    argument: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(
        ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True, index=True
    )


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    offer: Mapped[Offer] = mapped_column(Document(Offer))
    seen_at: Mapped[datetime]


def lock_jobs(session: Session) -> None:
    """Be the only writer of these tables until the transaction ends, as on SQLite one is anyway."""
    if session.get_bind().dialect.name == "postgresql":
        session.execute(select(func.pg_advisory_xact_lock(func.hashtext("cherrygate jobs"))))
