"""The rules of routing, leases and results. The tests play the workers."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from app.db import now, reading, transaction
from app.jobs.leases import MAX_ATTEMPTS, Dispatcher
from app.jobs.models import Job, Worker
from app.jobs.overview import overview
from app.jobs.store import artifact_store
from app.jobs.submission import release, submit
from app.jobs.tasks import expire_jobs, repair_jobs
from kernels.compare import compare
from kernels.errors import InputError
from kernels.lowering import Manifest
from tests.fixtures.jobs import FAST_TANH, TANH, ask, compile_job, stored_jobs, waiter
from workers.jobs import LeaseLostError, Outcome, SweepJob, Ticket
from workers.offers import Device, Grade, Offer

service = Dispatcher()
EMPTY = Manifest(toolchain="triton==3.5.1", lowerings=())


@pytest.fixture(scope="module")
def broker():
    from tests.fixtures.servers import Redis

    with Redis() as server:
        yield server


@pytest.fixture(autouse=True)
def _fleet(installation, database_url, broker):
    installation(DATABASE_URL=database_url, BROKER_URL=broker.url)


@pytest.fixture
def sweep(toolchain, tmp_path):
    from kernels.compile import compile_scope

    scope, table = compile_job(TANH).scope, tmp_path / "table.py"
    table.write_text(TANH)
    manifest = compile_scope(toolchain("triton==3.5.1"), scope, table).manifest
    return SweepJob(scope=scope, candidate=manifest, base=None)


def join(name, grade=None, sandboxed=True):
    devices = (Device(name=name, targets={"gfx942": grade}),) if grade else ()
    offer = Offer(name=name, sandboxed=sandboxed, builders=0 if grade else 1, devices=devices)
    service.register(offer)
    return lambda: service.claim(name, offer.slots[0])


def order(work, number=1, trusted=True, **options):
    with transaction() as session:
        return submit(session, work, waiter(number, **options), trusted=trusted).id


def pass_time(**how_long):
    with transaction() as session:
        for column in (Job.due_at, Job.used_at, Worker.seen_at):
            for row in session.query(column.class_):
                setattr(row, column.key, getattr(row, column.key) - timedelta(**how_long))
    repair_jobs()


def swept(work, **changes):
    report = compare(work.scope, work.candidate, work.base)
    changes = {"evidence": "emulated", "inputs": 1, "unproven": None} | changes
    lowerings = tuple(each.model_copy(update=changes) for each in report.lowerings)
    return Outcome(report=report.model_copy(update={"lowerings": lowerings}))


def test_equal_work_asked_for_at_once_is_one_job_that_one_worker_gets():
    claim, work = join("builder"), compile_job(TANH)
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda number: order(work, number), range(6)))) == 1
        assert len([lease for lease in pool.map(lambda _: claim(), range(6)) if lease]) == 1


def test_background_work_goes_last():
    claim = join("builder")
    audit, backport = order(compile_job(TANH), background=True), order(compile_job(FAST_TANH), 2)
    assert [claim().job_id, claim().job_id] == [backport, audit]


def test_a_job_is_cancelled_only_when_its_last_waiter_leaves():
    claim, work = join("builder"), compile_job(TANH)
    order(work, 1), order(work, 2)
    lease = claim()
    for number, state in ((1, "running"), (2, "cancelled")):
        with transaction() as session:
            release(session, waiter(number))
        assert stored_jobs()[0].state == state
    with pytest.raises(LeaseLostError):
        service.finish(lease, Outcome(manifest=EMPTY))


def test_a_lost_job_goes_to_another_worker_and_the_first_cannot_answer_for_it():
    first, second = join("first"), join("second")
    order(compile_job(TANH))
    stale = first()
    pass_time(seconds=61)
    assert not second(), "it should pause first"
    pass_time(seconds=2)
    fresh = second()
    with pytest.raises(LeaseLostError):
        service.finish(stale, Outcome(error="Too late."))
    service.finish(fresh, Outcome(manifest=EMPTY))
    assert [(job.state, job.worker) for job in stored_jobs()] == [("done", "second")]


def test_a_long_build_survives_an_outage_of_the_service():
    claim = join("builder")
    order(compile_job(TANH))
    lease = claim()
    pass_time(seconds=120)
    service.renew(lease, "Linking")
    assert [(job.state, job.attempts, job.log) for job in stored_jobs()] == [
        ("running", 1, "Linking")
    ]


def test_a_job_that_keeps_dying_ends_inconclusive_and_a_new_question_tries_afresh():
    claim, work, pauses = join("builder"), compile_job(TANH), []
    order(work)
    while lease := claim():
        service.finish(lease, Outcome(error="It crashed.", transient=True))
        pauses.append(round((stored_jobs()[0].due_at - now()).total_seconds()))
        pass_time(seconds=30)
    assert pauses[:-1] == sorted(set(pauses[:-1]))
    assert f"It crashed. It failed {MAX_ATTEMPTS} times." in ask(work).summary
    assert ask(work, number=2).stage == "compile"


def test_a_token_opens_only_its_own_job_and_the_artifacts_that_this_names():
    claim, mine, other = join("builder"), compile_job(TANH), compile_job(FAST_TANH)
    order(mine)
    other_id, lease = order(other), claim()
    assert service.download(lease, mine.table) == TANH.encode()
    with pytest.raises(InputError, match="does not name"):
        service.download(lease, other.table)
    with pytest.raises(LeaseLostError):
        service.finish(Ticket(job_id=other_id, token=lease.token), Outcome(manifest=EMPTY))


def test_a_manifest_counts_only_with_its_files(sweep):
    claim = join("builder")
    order(compile_job(TANH))
    lease, names = claim(), sorted(sweep.candidate.files)
    assert service.lacking(lease, [lease.work.table, *names]) == names
    service.finish(lease, Outcome(manifest=sweep.candidate))
    assert "not uploaded" in ask(compile_job(TANH)).summary


def test_a_compile_is_done_again_when_the_service_has_lost_what_it_made(sweep):
    builder, cpu, name = join("builder"), join("cpu", Grade.CPU), min(sweep.candidate.files)
    first, lease = order(compile_job(TANH)), builder()
    for each in sweep.candidate.files:
        (artifact_store().folder / each).touch()
    service.finish(lease, Outcome(manifest=sweep.candidate))
    assert order(compile_job(TANH), 2) == first
    order(sweep)
    (artifact_store().folder / name).unlink()
    with pytest.raises(InputError, match="gone from the service"):
        service.download(cpu(), name)
    assert order(compile_job(TANH), 3) != first


@pytest.mark.parametrize(
    ("changes", "objection"),
    [
        ({"fingerprint": "0" * 64}, "other lowerings"),
        ({"evidence": "native"}, "not the emulated"),
        ({"inputs": 0}, "not the emulated"),
    ],
)
def test_a_report_counts_only_for_what_was_named_and_offered(sweep, changes, objection):
    claim = join("cpu", Grade.CPU)
    order(sweep)
    service.finish(claim(), swept(sweep, **changes))
    (job,) = stored_jobs()
    assert (job.state, job.report) == ("failed", None)
    assert objection in job.reason


def test_a_sweep_goes_to_the_best_evidence_and_to_the_next_when_that_stays_away(sweep):
    cpu = join("cpu", Grade.CPU)
    order(sweep)
    join("mi300", Grade.NATIVE)
    assert not cpu()
    assert not service.claim("cpu", ["sweep.gfx942.native"])
    pass_time(seconds=400)
    join("cpu", Grade.CPU)
    assert not cpu()
    pass_time(seconds=400)
    assert cpu()


def test_a_restarted_worker_keeps_its_sweeps_but_gets_none_before_its_self_test(sweep):
    cpu, native = join("cpu", Grade.CPU), join("mi300", Grade.NATIVE)
    order(sweep)
    service.register(Offer(name="mi300", sandboxed=True, testing=True))
    assert (cpu(), native()) == (None, None)
    assert join("mi300", Grade.NATIVE)()


def test_a_finished_sweep_is_reused_until_better_evidence_is_on_offer(sweep):
    claim = join("cpu", Grade.CPU)
    first = order(sweep)
    service.finish(claim(), swept(sweep))
    assert order(sweep, 2) == first
    join("mi300", Grade.NATIVE)
    assert order(sweep, 3) != first


def test_code_that_nobody_vouched_for_waits_for_a_sandbox_or_a_maintainer():
    claim, work = join("bare", sandboxed=False), compile_job(TANH)
    assert "sandbox" in ask(work, trusted=False).reason
    assert not claim()
    ask(work, trusted=True)
    assert claim()


def test_work_that_no_worker_comes_for_shows_why_and_then_ends():
    work = compile_job(TANH)
    assert "No worker compiles" in ask(work).reason
    with reading() as session:
        assert overview(session).queues == {"unserved": 1}
        assert list(overview(session).unserved) == ["compile", "gfx942", "sm_90"]
    pass_time(seconds=601)
    assert ask(work).verdict == "inconclusive"


def test_the_repair_pass_nudges_again_after_the_broker_lost_a_message(broker):
    join("builder")
    order(compile_job(TANH))
    broker.flush()
    repair_jobs()
    assert broker.client().llen("compile") == 1


def test_a_worker_of_another_version_is_refused():
    with pytest.raises(InputError, match="Install that on old"):
        service.register(Offer(name="old", version="0.0.0", sandboxed=True))


def test_retention_removes_old_jobs_and_only_the_artifacts_that_no_job_names():
    claim, old, waiting = join("builder"), compile_job(TANH), compile_job(FAST_TANH)
    order(old)
    service.finish(claim(), Outcome(manifest=EMPTY))
    order(waiting)
    with transaction() as session:
        session.execute(update(Job).values(used_at=now() - timedelta(days=31)))
    store = artifact_store()
    for name in (old.table, waiting.table):
        os.utime(store.folder / name, (0, 0))
    recent = store.put(b"not named by a job yet")
    expire_jobs()
    assert [job.work for job in stored_jobs()] == [waiting]
    assert {path.name for path in store.folder.iterdir()} == {waiting.table, recent}
