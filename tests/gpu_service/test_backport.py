"""Backports from the API call to the verdict, with the sweep on this machine's best device.

Each test runs on the CPU emulator too. That run also fills CHERRYGATE_CACHE with the compiled
lowerings for both, so that a GPU host needs neither toolchains nor a network.
"""

from typing import NamedTuple

import psutil
import pytest

from tests.fixtures.servers import eventually
from tests.fleet.deployment import Deployment, configuration
from workers.devices import gpus


class Case(NamedTuple):
    target: str
    evidence: str
    before: str
    after: str
    state: str
    on_gpu: bool = True


OVERFLOWS = "libdevice.sinh(x) / libdevice.cosh(x)"  # It is slower too, so nothing is traded.
NATIVE = Case("sm_90", "native", OVERFLOWS, "libdevice.tanh(x)", "approved")
EMULATED = Case("gfx942", "emulated", "libdevice.tanh(x)", "libdevice.fast_tanhf(x)", "rejected")
ON_CPU = EMULATED._replace(on_gpu=False)
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}

needs_gpu = [pytest.mark.gpu, pytest.mark.skipif(not any(gpus()), reason="there is no GPU")]
native = pytest.param(NATIVE, id="native", marks=needs_gpu)
emulated = pytest.param(EMULATED, id="emulated", marks=needs_gpu)
on_cpu = pytest.param(ON_CPU, id="cpu")


def prepare(repo, case, folder, **options):
    """A deployment for a fork with one release branch, and the fix on its main branch."""
    table = 'LOWERINGS = {{"tanh": "{}"}}\n'.format
    repo.commit({"triton.txt": "3.5.1\n", "lowerings.py": table(case.before)})
    repo.branch("release/1")
    fix = repo.commit({"lowerings.py": table(case.after)}, "Change tanh")
    deployment = Deployment(
        folder, configuration(repo, case.target, evidence=case.evidence), **options
    )
    deployment.shared |= {} if case.on_gpu else NO_GPU
    return deployment, fix


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_swept(deployment, case):
    (backport,) = deployment.settled()
    assert backport["state"] == case.state, backport["reason"]
    report = deployment.api.get(f"/api/v1/verdicts/{backport['verdict']['id']}/report").json()
    print(report["summary"], {each["device"] for each in report["lowerings"]})
    coverage = "exhaustive" if case.on_gpu else "sampled"
    how = {(each["evidence"], each["coverage"]) for each in report["lowerings"]}
    assert how == {(case.evidence, coverage)}


@pytest.mark.parametrize("case", [native, emulated, on_cpu])
def test_a_backport_is_swept_by_the_embedded_service(repo, case, tmp_path):
    deployment, fix = prepare(repo, case, tmp_path / "service")
    with deployment:
        deployment.serve()
        deployment.request(fix)
        assert_swept(deployment, case)


@pytest.mark.parametrize("case", [native, pytest.param(ON_CPU, id="cpu", marks=pytest.mark.slow)])
def test_a_sweep_whose_worker_is_killed_is_finished_by_its_replacement(
    repo, case, tmp_path, redis_server
):
    deployment, fix = prepare(repo, case, tmp_path / "fleet", broker=redis_server.url)
    sweep = "SELECT state, worker, attempts FROM jobs WHERE target IS NOT NULL"

    own_disk = {"CHERRYGATE_CACHE": str(tmp_path / "cache")}

    def sweeping():
        """The processes of a sweep that has opened its device."""
        if deployment.rows(sweep) != [("running", "first", 1)]:
            return None
        family = deployment.processes["first"].children(recursive=True)
        loaded = str([each.as_dict(["memory_maps"]) for each in family])
        return ("libcuda" if case.on_gpu else "llvmlite") in loaded and family

    with deployment:
        deployment.serve()
        deployment.add_worker("builder", "--role", "compile")
        deployment.add_worker("first", "--role", "sweep", **own_disk)
        deployment.request(fix)
        orphans = eventually(sweeping, 300)
        deployment.kill("first")
        eventually(lambda: all(map(ended, orphans)))
        deployment.add_worker("second", "--role", "sweep", **own_disk)
        assert_swept(deployment, case)
        assert deployment.rows(sweep) == [("done", "second", 2)]


def test_a_target_that_needs_a_gpu_is_compiled_but_inconclusive_without_one(repo, tmp_path):
    deployment, fix = prepare(repo, NATIVE._replace(on_gpu=False), tmp_path / "service")
    with deployment:
        deployment.serve()
        deployment.request(fix)
        (backport,) = deployment.settled()
    assert backport["state"] == "inconclusive"
    assert "No worker serves sm_90" in backport["reason"]
