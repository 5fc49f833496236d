"""Turns two toolchains into a report by way of jobs: compile both, compare, sweep what changed."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy.orm import Session

from app.jobs.models import OPEN, Job
from app.jobs.submission import Waiter, submit
from kernels.compare import compare
from kernels.lowering import Manifest
from kernels.report import Report
from workers.jobs import CompileJob, SweepJob


@dataclass(frozen=True)
class Pending:
    stage: Literal["compile", "sweep"]
    reason: str | None
    """Set when a job is held up by more than its turn."""


def judge(
    session: Session,
    waiter: Waiter,
    candidate: CompileJob,
    base: CompileJob | None,
    *,
    trusted: bool,
    exhaustive: bool = False,
) -> Report | Pending:
    """Do what can be done now. Call it again each time that the waiter is sent."""
    # The base goes first, since the candidate can reuse its kernels.
    sides = {"base": submit(session, base, waiter, trusted=True)} if base else {}
    sides = {"candidate": submit(session, candidate, waiter, trusted=trusted), **sides}
    failures = [
        f"The {side} was not compiled. {job.reason}"
        for side, job in sides.items()
        if job.state not in OPEN and not job.manifest
    ]
    if failures:
        return Report(toolchain="none", problems=tuple(failures[:1]))
    after, before = sides["candidate"].manifest, sides["base"].manifest if base else None
    if not after or (base and not before):
        return _pending("compile", list(sides.values()))

    report = compare(candidate.scope, after, before)
    sweeps = []
    for target in dict.fromkeys(each.target for each in report.lowerings if each.needs_sweep):
        work = SweepJob(
            scope=candidate.scope.model_copy(update={"targets": (target,)}),
            candidate=_only(after, target),
            base=before and _only(before, target),
            exhaustive=exhaustive,
        )
        sweeps.append(submit(session, work, waiter, trusted=trusted))
    if any(job.state in OPEN for job in sweeps):
        return _pending("sweep", sweeps)
    return report.updated(job.report or _unswept(report, job) for job in sweeps)


def _pending(stage: Literal["compile", "sweep"], jobs: list[Job]) -> Pending:
    return Pending(stage, next((j.reason for j in jobs if j.state in OPEN and j.reason), None))


def _only(manifest: Manifest, target: str) -> Manifest:
    kept = tuple(each for each in manifest.lowerings if each.probe.target == target)
    return manifest.model_copy(update={"lowerings": kept})


def _unswept(report: Report, job: Job) -> Report:
    lowerings = tuple(
        each.model_copy(update={"unproven": job.reason})
        for each in report.lowerings
        if each.needs_sweep and each.target == job.target
    )
    return Report(toolchain=report.toolchain, lowerings=lowerings)
