"""Kernels from real Triton releases."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from kernels.check import check
from kernels.compile import compile_scope
from kernels.emulate import host, nvidia
from kernels.lowering import Kernel
from kernels.scope import Scope
from kernels.targets import TARGETS

GFX942 = TARGETS["gfx942"]
FIRST_NAN = 0x42317218


@pytest.fixture
def compiled(toolchain):
    def compile(version, ops, dtypes=("fp32",), **settings):
        scope = Scope(**{"targets": ("gfx942",)} | settings, ops=ops, dtypes=dtypes)
        return scope, compile_scope(toolchain(f"triton=={version}"), scope)

    return compile


def test_fast_tanhf_is_nan_from_44_36142_to_infinity(compiled):
    _, artifacts = compiled("3.5.1", ("libdevice.fast_tanhf",))
    kernel = artifacts.manifest.lowerings[0].result
    function, size = host.load(kernel, artifacts.store, GFX942), 1 << 18

    def nans_from(first):
        out = np.empty(size, np.float32)
        function(0, 0, 0, out.ctypes.data, first, 0, size // kernel.launch.block)
        nans = np.isnan(out)
        return np.count_nonzero(nans), first + nans.argmax()

    with ThreadPoolExecutor(2) as pool:
        parts = [part for part in pool.map(nans_from, range(0, 1 << 32, size)) if part[0]]
    nan_inputs = 2**24 - 2
    assert sum(count for count, _ in parts) - nan_inputs == 1_028_558_313
    assert parts[0][1] == FIRST_NAN


@pytest.mark.parametrize("version", ["3.3.1", "3.9.0"])
def test_the_library_keeps_its_contracts_where_nothing_is_fused(compiled, version):
    """Between them these use tables, loops, a switch, a call and fp64's argument reduction."""
    ops = tuple(f"libdevice.{name}" for name in ("sin", "fmod", "j0", "lgamma"))
    report = check(*compiled(version, ops, ("fp64",), flag_sets=("no-fusion",)), None)
    assert [(each.evidence, each.findings) for each in report.lowerings] == [("emulated", ())] * 4


@pytest.mark.parametrize(("version", "accurate"), [("3.5.1", False), ("3.9.0", True)])
def test_exp_loses_accuracy_where_the_assembly_fuses_inside_it(compiled, version, accurate):
    scope, artifacts = compiled(version, ("libdevice.exp",))
    assembly = artifacts.store.get(artifacts.manifest.lowerings[0].result.assembly).decode()
    assert ("v_sub_f32" in assembly) == accurate
    (report,) = check(scope, artifacts, None).lowerings
    assert (report.accuracy.worst_ulp < 1) if accurate else (report.accuracy.worst_ulp > 40)


def test_an_alignment_that_a_release_overstates_is_harmless(compiled):
    report = check(*compiled("3.2.0", ("libdevice.j1",), ("fp16",)), None)
    assert [each.inputs for each in report.lowerings] == [1 << 16] * 2


def test_flag_sets_reach_the_emulator(compiled):
    flag_sets = ("default", "flush-subnormals", "no-fusion")
    scope, artifacts = compiled("3.5.1", ("libdevice.exp",), flag_sets=flag_sets)
    results = []
    for lowering in artifacts.manifest.lowerings:
        x = np.full(lowering.result.launch.block, -90, np.float32)
        function = host.load(lowering.result, artifacts.store, GFX942)
        function(x.ctypes.data, 0, 0, x.ctypes.data, 0, 1, 1)
        results.append(x[0])
    assert results[1] == 0 < results[0] < 2.0**-126
    assert check(scope, artifacts, None).lowerings[2].accuracy.worst_ulp < 1


def test_ptx_assembles_and_leaves_the_gpu_no_freedom(compiled, toolchain, run_in):
    ops = ("libdevice.sin", "libdevice.tanh", "mod", "tl.fma", "to_bf16")
    _, artifacts = compiled("3.9.0", ops, ("fp16", "fp64"))
    kernels = [each.result for each in artifacts.manifest.lowerings]
    texts = [nvidia.to_ptx(kernel, artifacts.store, GFX942, "sm_90") for kernel in kernels]
    # ptxas may fuse arithmetic that has no rounding mode.
    assert not re.search(r"\.approx|\.full|\.ftz|\.extern|(add|sub|mul)\.f\d", "".join(texts))
    assemble = f"""
import subprocess, triton
for text in {texts!r}:
    open("k.ptx", "w").write(text)
    ptxas = triton.__path__[0] + "/backends/nvidia/bin/ptxas"
    print(subprocess.run([ptxas, "-arch=sm_90", "k.ptx"]).returncode)
"""
    assert run_in(toolchain("triton==3.5.1"), assemble).split() == ["0"] * len(kernels)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["gfx90a", "gfx942", "gfx950", "gfx1100"])
@pytest.mark.parametrize("version", ["3.4.0", "3.9.0"])
def test_the_whole_catalogue_can_be_emulated(compiled, version, target):
    _, artifacts = compiled(version, (), (), targets=(target,))
    kernels = [e.result for e in artifacts.manifest.lowerings if isinstance(e.result, Kernel)]
    loaded = [host.load(kernel, artifacts.store, TARGETS[target]) for kernel in kernels]
    assert len(loaded) > 400
