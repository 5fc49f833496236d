"""Real changes between Triton's releases on sm_90.

Each test compiles before it looks for a GPU, so a run without one fills the cache for a GPU host
that has no network.
"""

import numpy as np
import pytest

from kernels.check import check
from kernels.compile import compile_scope
from kernels.executors import executor_for
from kernels.scope import Override, Scope

pytestmark = pytest.mark.gpu


@pytest.fixture
def report_on(toolchain):
    def run(candidate, base=None, **settings):
        scope = Scope(**{"targets": ("sm_90",), "dtypes": ("fp32",)} | settings)
        sides = [
            each and compile_scope(toolchain(f"triton=={each}"), scope)
            for each in (candidate, base)
        ]
        if not executor_for("sm_90"):
            pytest.skip("needs an sm_90 GPU and the gpu extra")
        report = check(scope, *sides)
        assert {each.evidence for each in report.lowerings} == {"native"}
        return report

    return run


def kinds(lowering):
    return [(each.kind, each.status) for each in lowering.findings]


def test_correctly_rounded_ops_stop_flushing(report_on):
    report = report_on("3.6.0", "3.5.1", ops=("tl.div_rn", "tl.sqrt_rn"))
    division, root = report.lowerings
    assert report.verdict == "pass"
    assert kinds(division) == kinds(root) == [("subnormal", "fixed")]
    assert root.findings[0].count == 2 * (2**23 - 1)


@pytest.mark.parametrize("release", ["3.2.0", "3.3.1", "3.4.0", "3.5.1", "3.6.0"])
def test_tanh_flushes_in_every_release(report_on, release):
    strict = Override(op="libdevice.tanh", subnormals="keep", reason="to show the flush")
    (lowering,) = report_on(release, ops=("libdevice.tanh",), overrides=(strict,)).lowerings
    assert kinds(lowering) == [("subnormal", "new")]
    assert report_on(release, ops=("libdevice.tanh",)).verdict == "pass"


def test_plain_division_is_not_correctly_rounded(report_on):
    exact = Override(op="div", ulp=0, domain="(x == 1073) & (y == 37)", reason="as eager PyTorch")
    plain, rounded = report_on("3.6.0", ops=("div", "tl.div_rn"), overrides=(exact,)).lowerings
    assert (kinds(plain), kinds(rounded)) == ([("accuracy", "new")], [])
    got = np.uint32(int(plain.findings[0].examples[0].got, 16)).view(np.float32)
    assert got == np.float32(28.999998)


def test_approx_tanh_keeps_the_bounds_of_the_ptx_manual(report_on):
    report = report_on("3.6.0", ops=("approx_tanh",), dtypes=())
    assert report.verdict == "pass"
    assert {each.dtype for each in report.lowerings} == {"fp16", "bf16", "fp32"}
