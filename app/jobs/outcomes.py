"""Checks that what a worker hands in is an answer to the job that it was given."""

from app.jobs.models import Job
from app.jobs.store import not_stored
from kernels.compare import compare
from kernels.report import Report
from workers.jobs import CompileJob, Outcome, SweepJob
from workers.offers import Grade


def objection(job: Job, outcome: Outcome) -> str | None:
    """Why the outcome does not count, if it does not."""
    work, manifest, report = job.work, outcome.manifest, outcome.report
    fault: str | None = "it is not that of a " + work.kind
    if isinstance(work, CompileJob) and manifest and not report:
        fault = "it names artifacts that were not uploaded" if not_stored(manifest.files) else None
    elif isinstance(work, SweepJob) and report and not manifest:
        fault = _report_fault(work, report, job.grade)
    return fault and f"The result from {job.worker} was refused: {fault}."


def _report_fault(work: SweepJob, report: Report, grade: int | None) -> str | None:
    def subjects(of: Report) -> dict[str, object]:
        return {e.key: (e.fingerprint, e.base_fingerprint, e.contract) for e in of.lowerings}

    if subjects(report) != subjects(compare(work.scope, work.candidate, work.base)):
        return "it is about other lowerings or contracts than the job named"
    offered = "native" if grade == Grade.NATIVE else "emulated"
    proven = [each for each in report.lowerings if each.needs_sweep and not each.unproven]
    if not all(each.inputs and each.evidence == offered for each in proven):
        return f"its evidence is not the {offered} evidence that the worker offered"
    return None
