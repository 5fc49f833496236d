"""A worker that does its real work only when a test says so."""

from sqlalchemy import select

from app.backports import tasks, verdicts
from app.backports.models import Verdict
from app.db import reading
from app.jobs.leases import Dispatcher
from app.jobs.store import artifact_store
from kernels.artifacts import Artifacts
from kernels.check import check
from kernels.compile import compile_scope
from workers.jobs import CompileJob, Outcome
from workers.offers import Device, Grade, Offer
from workers.toolchains import provide

CPU = Device(name="CPU", targets={"gfx942": Grade.CPU})
OFFER = Offer(name="by hand", sandboxed=True, builders=1, devices=(CPU,))


def work(job):
    store = artifact_store()
    if isinstance(job, CompileJob):
        artifacts = compile_scope(provide(job.recipe), job.scope, store.folder / job.table)
        for name in artifacts.manifest.files:
            store.put(artifacts.store.get(name))
        return Outcome(manifest=artifacts.manifest)
    return Outcome(
        report=check(job.scope, Artifacts(job.candidate, store), Artifacts(job.base, store))
    )


def run_job(work=work):
    """Whether there was one."""
    Dispatcher().register(OFFER)
    if lease := Dispatcher().claim(OFFER.name, OFFER.queues(None) + OFFER.queues(CPU)):
        Dispatcher().finish(lease, work(lease.work))
    return bool(lease)


def judge():
    with reading() as session:
        ids = session.scalars(select(Verdict.id).where(Verdict.stage.in_(verdicts.UNFINISHED)))
        for verdict_id in ids.all():
            tasks.judge(verdict_id)


def finish_verdicts(work=work):
    Dispatcher().register(OFFER)
    judge()
    while run_job(work):
        judge()
