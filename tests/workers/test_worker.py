"""Real compiles and sweeps, on the worker that runs inside the service."""

import random
import socket

import psutil
import pytest

from app.db import transaction
from app.jobs.leases import Dispatcher
from app.jobs.submission import release
from app.settings import settings
from tests.fixtures.jobs import FAST_TANH, TANH, ask, compile_job, report_of, stored_jobs, waiter
from tests.fixtures.servers import eventually, missing
from workers.devices import gpus
from workers.sandbox import sandbox_problem
from workers.worker import Role, working

HANG = "import time\ntime.sleep(600)\n"


def worker(roles=(Role.COMPILE,)):
    return working(Dispatcher(), "embedded", set(roles), builders=2)


def scripts_running():
    scripts = (p for p in psutil.process_iter(["cmdline"]) if "cherrygate_script" in str(p.info))
    return set(scripts) & set(psutil.Process().children(recursive=True))


@pytest.fixture(scope="module", autouse=True)
def _installed(toolchain, tmp_path_factory):
    """So that a download does not count against a test's limits."""
    folder = tmp_path_factory.mktemp("install")
    toolchain("triton==3.5.1").command(folder / "script.py", folder, {})


def test_a_changed_lowering_is_swept_and_the_same_question_again_costs_no_job(installation):
    installation()
    with worker(Role):
        report = report_of(compile_job(FAST_TANH), compile_job(TANH))
    assert report.verdict == "fail"
    assert "nan in tanh" in report.summary
    assert [job.title for job in stored_jobs()] == ["compile", "compile", "sweep for gfx942"]
    assert "Sweeping" in stored_jobs()[2].log

    assert ask(compile_job(FAST_TANH), compile_job(TANH), number=2) == report
    assert len(stored_jobs()) == 3


@pytest.mark.parametrize("trusted", [True, False])
def test_a_builder_reuses_only_the_kernels_of_trusted_commits(installation, trusted):
    installation()
    table = f"LOWERINGS = {{'tanh': 'x * {random.random()}'}}\n"
    with worker():
        for number in (1, 2):
            other = table.replace("}", f", 'exp': 'x + {random.random()}'}}")
            job = compile_job(other)
            job = job.model_copy(update={"scope": job.scope.model_copy(update={"ops": ()})})
            report_of(job, number=number, trusted=trusted)
    first, second = (job.log for job in stored_jobs() if job.title == "compile")
    assert "4 of 4" in first
    assert ("2 of 2" if trusted else "4 of 4") in second


def test_equal_machine_code_needs_no_sweep(installation):
    installation()
    with worker():
        report = report_of(compile_job(f"# A remark.\n{TANH}"), compile_job(TANH))
    assert report.verdict == "pass"
    assert {each.evidence for each in report.lowerings} == {"unchanged"}
    assert [job.title for job in stored_jobs()] == ["compile", "compile"]


@pytest.mark.skipif(any(gpus()), reason="this machine may run sm_90")
def test_a_target_that_no_worker_serves_is_inconclusive_and_says_why(installation):
    installation()
    with worker(Role):
        report = report_of(compile_job(TANH, ["sm_90"]))
    assert report.verdict == "inconclusive"
    assert "No worker serves sm_90" in report.summary


@pytest.mark.parametrize(
    ("limit", "table", "message"),
    [
        ({"COMPILE_SECONDS": 1}, HANG, "ran past its limit of 1 s"),
        ({"JOB_MEMORY_GB": 0.3}, f"held = b'x' * 2**29\n{HANG}", "limit of 0.3 GB"),
    ],
    ids=["time", "memory"],
)
def test_a_job_past_a_limit_is_killed_and_not_tried_again(installation, limit, table, message):
    installation(**limit)
    with worker():
        report = report_of(compile_job(table))
        eventually(lambda: not scripts_running())
    assert report.verdict == "inconclusive"
    assert message in report.summary
    assert [job.attempts for job in stored_jobs()] == [1]


def test_a_job_that_nothing_waits_for_is_stopped(installation):
    installation(LEASE_SECONDS=2)
    with worker():
        ask(compile_job(HANG))
        eventually(scripts_running)
        with transaction() as session:
            release(session, waiter())
        eventually(lambda: not scripts_running())
    assert [job.state for job in stored_jobs()] == ["cancelled"]


def test_a_worker_that_stops_hands_its_job_back(installation):
    installation()
    with worker():
        ask(compile_job(HANG))
        eventually(scripts_running)
    (job,) = stored_jobs()
    assert job.state == "queued"
    assert "was stopped" in job.reason
    assert not scripts_running()


def test_a_branch_sees_no_secret_no_other_process_no_network_and_cannot_write(
    installation, tmp_path, monkeypatch
):
    if sandbox_problem():
        missing("A working bubblewrap")
    installation()
    monkeypatch.setenv("CHERRYGATE_GITHUB_TOKEN", "hunter2")
    with socket.create_server(("127.0.0.1", 0)) as listener, worker():
        table = f"""
import os, socket, triton
seen = {{
    "variable": "hunter2" in str(os.environ),
    "home": os.path.exists({str(settings().home)!r}),
    "service": os.path.exists("/proc/{psutil.Process().pid}"),
    "network": not socket.socket().connect_ex({listener.getsockname()}),
    "toolchain": os.access(triton.__file__, os.W_OK),
    "own folder": os.access(".", os.W_OK),
}}
raise SystemExit(f"reached {{[name for name in seen if seen[name]]}}")
"""
        assert "reached ['own folder']" in report_of(compile_job(table), trusted=False).summary


def test_without_a_sandbox_only_trusted_code_is_built(installation, tmp_path, monkeypatch, request):
    installation()
    refusing = tmp_path / "bwrap"
    refusing.write_text("#!/bin/sh\necho 'No permissions to create a namespace' >&2\nexit 1\n")
    refusing.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    sandbox_problem.cache_clear()
    request.addfinalizer(sandbox_problem.cache_clear)
    with worker(Role):
        assert "sandbox" in report_of(compile_job(FAST_TANH), trusted=False).summary
        assert report_of(compile_job(FAST_TANH), compile_job(TANH), number=2).verdict == "fail"
