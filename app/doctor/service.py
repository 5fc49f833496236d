"""The database, the broker, the workers, and work that is stuck."""

from collections.abc import Iterator

from sqlalchemy import inspect, select
from sqlalchemy.orm import Session

from app.config.file import config
from app.db import engine, migrate, reading
from app.doctor.notes import Note
from app.github.models import PendingChore
from app.jobs.overview import overview
from app.queue import broker_answers
from kernels.executors import survey
from workers.offers import Grade
from workers.sandbox import sandbox_problem
from workers.settings import FleetSettings


def database() -> Iterator[Note]:
    """An empty one is set up. One that a service may be using is left as it is."""
    if not inspect(engine()).get_table_names():
        migrate()
    yield Note("ok", "database", "It answers.")


def examine() -> Iterator[Note]:
    is_fleet = bool(FleetSettings.read().broker_url)
    if is_fleet and not broker_answers():
        yield Note("problem", "broker", "Redis does not answer. Check CHERRYGATE_BROKER_URL.")
    with reading() as session:
        stuck = select(PendingChore.error).where(PendingChore.error.is_not(None)).distinct()
        for error in session.scalars(stuck.limit(10)):
            yield Note("warning", "GitHub", f"Work is waiting: {error}")
        if any(project.lowerings for project in config().projects.values()):
            yield from _fleet(session) if is_fleet else _this_machine()


def _fleet(session: Session) -> Iterator[Note]:
    seen = overview(session)
    living = [worker for worker in seen.workers if worker.alive]
    if "compile" in seen.unserved:
        yield Note("problem", "workers", seen.unserved["compile"])
    for worker in living:
        if worker.builders and not worker.sandboxed:
            yield Note("warning", "workers", f"{worker.name} has no sandbox. Install bubblewrap.")
    served = sorted(pair for w in living for device in w.devices for pair in device.targets.items())
    yield from _targets({t: "native" if g is Grade.NATIVE else "emulated" for t, g in served})


def _this_machine() -> Iterator[Note]:
    if problem := sandbox_problem():
        text = f"Only landed and allowed commits are built, because {problem}."
        yield Note("warning", "workers", text)
    yield from _targets({each.target: each.evidence for each in survey()})


def _targets(best: dict[str, str]) -> Iterator[Note]:
    """Compare the evidence that is to be had with what each policy asks for."""
    for project in config().projects.values():
        every = [project.rules(pattern) for pattern in (*project.branches, *project.branch)]
        asked = {(t, r.policy.evidence) for r in every if r.lowerings for t in r.lowerings.targets}
        for target, least in sorted(asked):
            subject, evidence = f"{project.name}: {target}", best.get(target)
            if evidence in ("native", least):
                yield Note("ok", subject, f"Sweeps give {evidence} evidence.")
                continue
            cause = "The policy refuses emulated sweeps" if evidence else "Nothing can sweep it"
            advice = f"Start `cherrygate worker` on a machine with {target}."
            text = f"{cause}, so a changed lowering cannot pass. {advice}"
            yield Note("warning" if evidence else "problem", subject, text)
