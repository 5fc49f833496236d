"""Prometheus metrics. They are read from the database, so every process gives the same."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from app.backports.models import Backport, Verdict
from app.db import now, reading
from app.jobs.models import Job, JobState
from app.jobs.overview import overview


class _Database(Collector):
    def collect(self) -> Iterator[Metric]:
        with reading() as session:
            for name, column in (
                ("backports", Backport.state),
                ("verdicts", Verdict.outcome),
                ("jobs", Job.state),
            ):
                counts = session.execute(select(column, func.count()).group_by(column))
                values = {str(value or "pending"): count for value, count in counts}
                yield _gauge(name, f"Stored {name} by {column.key}.", column.key, values)
            fleet = overview(session)
            oldest = session.scalar(
                select(func.min(Job.created_at)).where(Job.state == JobState.QUEUED)
            )
        yield _gauge("queue_depth", "Jobs that wait, by queue.", "queue", fleet.queues)
        alive = {worker.name: int(worker.alive) for worker in fleet.workers}
        yield _gauge("worker_up", "Whether a worker sends heartbeats.", "worker", alive)
        unserved = dict.fromkeys(fleet.unserved, 1)
        yield _gauge("unserved", "Configured targets that no worker serves.", "target", unserved)
        yield GaugeMetricFamily(
            "cherrygate_oldest_queued_job_seconds",
            "The age of the job that has waited longest.",
            (now() - oldest).total_seconds() if oldest else 0,
        )


def _gauge(name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    gauge = GaugeMetricFamily(f"cherrygate_{name}", meaning, labels=[label])
    for text, value in values.items():
        gauge.add_metric([text], value)
    return gauge


registry = CollectorRegistry()
registry.register(_Database())
ProcessCollector(registry=registry)
