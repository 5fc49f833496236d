"""The periodic passes over jobs: restart what is overdue, and forget what is old."""

from datetime import timedelta

from sqlalchemy import delete, func, select

from app.db import now, reading, transaction
from app.jobs.leases import reroute, retry
from app.jobs.models import OPEN, Job, JobState, Worker, lock_jobs
from app.jobs.routing import Fleet
from app.jobs.store import artifact_store
from app.queue import periodic, send_after_commit
from workers.broker import TAKE_JOBS
from workers.settings import FleetSettings


@periodic()
def repair_jobs() -> None:
    with transaction() as session:
        lock_jobs(session)
        overdue = select(Job).where(Job.state == JobState.RUNNING, Job.due_at < now())
        for job in session.scalars(overdue).all():
            retry(session, job, f"The worker {job.worker} stopped answering.")
        reroute(session)
        fleet = Fleet.load(session)
        waiting = (
            select(Job.queue, func.count())
            .where(Job.state == JobState.QUEUED, Job.queue.is_not(None), Job.due_at <= now())
            .group_by(Job.queue)
        )
        for queue, count in session.execute(waiting):
            # A slot that is woken empties its queues, so one nudge for each slot is enough.
            for slot in range(min(count, fleet.slots(str(queue)))):
                send_after_commit(session, TAKE_JOBS, slot, queue=queue)
    fleet.settings.report_health()


@periodic(3600)
def expire_jobs() -> None:
    """Delete the jobs, with their logs, and the artifacts that nothing has used for long."""
    since = now() - timedelta(days=FleetSettings.read().keep_days)
    with transaction() as session:
        lock_jobs(session)
        session.execute(delete(Job).where(Job.used_at < since, Job.state.not_in(OPEN)))
        session.execute(delete(Worker).where(Worker.seen_at < since))
    folder = artifact_store().folder
    old = {f.name for f in folder.glob("[0-9a-f]*") if f.stat().st_mtime < since.timestamp()}
    if old:
        with reading() as session:
            for names in session.scalars(select(Job.files).execution_options(yield_per=100)):
                old.difference_update(names)
    for name in old:
        (folder / name).unlink(missing_ok=True)
