"""The front end on released PyTorch, whose wheels take gigabytes."""

import pytest

from kernels.compile import compile_scope
from kernels.errors import UnavailableError
from kernels.frontends import inductor
from kernels.lowering import Kernel, Probe
from kernels.scope import Scope


def ask(toolchain, op, dtype="fp32", target="gfx942", flag_set="default", env=None):
    probe = Probe(op=op, dtype=dtype, target=target, frontend="inductor", flag_set=flag_set)
    return inductor.sources(toolchain, [probe], env or {})[probe]


def test_a_toolchain_without_torch_is_inconclusive(toolchain):
    with pytest.raises(UnavailableError, match="No module named 'torch'"):
        ask(toolchain("triton==3.5.1"), "tanh")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["2.7.1", "2.8.0", "2.9.1", "2.10.0"])
def test_what_a_release_emits_compiles_with_its_triton(toolchain, version):
    ops = ("tanh", "maximum", "sigmoid", "isinf", "div")
    scope = Scope(
        targets=("gfx942", "sm_90"), frontends=("inductor",), ops=ops, dtypes=("bf16", "fp64")
    )
    lowerings = compile_scope(toolchain(f"torch=={version}"), scope).manifest.lowerings
    assert [each for each in lowerings if not isinstance(each.result, Kernel)] == []
    assert all(each.source.widen == (each.probe.dtype == "bf16") for each in lowerings)
    tanh = {each.source.expression for each in lowerings if each.probe.op == "tanh"}
    assert tanh == {"libdevice.tanh(x)"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "dtype", "target", "function"),
    [
        ("torch==2.10.0", "fp32", "gfx942", "fast_tanhf"),
        ("torch==2.10.0", "fp64", "gfx942", "tanh"),
        ("torch==2.10.0", "fp32", "sm_90", "tanh"),
        ("torch==2.10.0 triton==3.5.1", "fp32", "gfx942", "tanh"),
    ],
)
def test_fast_math_depends_on_dtype_vendor_and_triton(toolchain, spec, dtype, target, function):
    source = ask(toolchain(spec), "tanh", dtype, target, "fast-math")
    assert source.expression == f"libdevice.{function}(x)"


@pytest.mark.slow
def test_division_rounding(toolchain):
    source = ask(toolchain("torch==2.10.0"), "div", target="sm_90", flag_set="division-rounding")
    assert source.expression == "triton.language.div_rn(x, y)"


@pytest.mark.slow
def test_a_variable_reaches_the_compile_options(toolchain):
    env = {"TORCHINDUCTOR_EMULATE_PRECISION_CASTS": "1"}
    assert ask(toolchain("torch==2.10.0"), "add", env=env).options == {"enable_fp_fusion": False}
