"""A kernel in Inductor's shape is reduced to a source that computes the same."""

import textwrap

import pytest

from kernels.catalogue import ATEN
from kernels.frontends.inductor_kernel import InductorKernel
from kernels.lowering import Failure, Kernel, Probe
from kernels.probe.build import build
from kernels.probe.template import probe_task

HEAD = """\
@triton_heuristics.pointwise(triton_meta={meta})
@triton.jit
def kernel(in_ptr0, in_ptr1, out_ptr0, xnumel, XBLOCK: tl.constexpr):
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = xindex < xnumel
    x0 = xindex
    tmp0 = tl.load(in_ptr0 + (x0), xmask){conversion}
    tmp1 = tl.load(in_ptr1 + (x0), None){conversion}
"""


def source(*steps, positions=(0, 1), definitions=(), conversion="", meta="{}"):
    body = "\n".join([*steps, "tl.store(out_ptr0 + (x0), tmp9, xmask)"])
    kernel = HEAD.format(meta=meta, conversion=conversion) + textwrap.indent(body, "    ")
    return InductorKernel(kernel=kernel, positions=positions, definitions=definitions).source("add")


def test_temporaries_are_inlined_with_their_precedence():
    reduced = source("tmp2 = tmp0 + tmp1", "tmp9 = tmp2 * tmp0")
    assert (reduced.expression, reduced.preamble, reduced.widen) == ("(x + y) * x", "", False)


def test_operands_follow_the_launch_and_not_the_order_of_the_loads():
    assert source("tmp9 = tmp0 - tmp1", positions=(1, 0)).expression == "y - x"


def test_loads_that_convert_to_fp32_widen_the_probe():
    reduced = source("tmp9 = tmp0 / tmp1", conversion=".to(tl.float32)")
    assert (reduced.expression, reduced.widen) == ("x / y", True)


def test_a_bare_number_stays_assigned_since_that_rounds_it_to_fp32():
    assert "tmp2 = 0.1\n" in source("tmp2 = 0.1", "tmp9 = tmp0 * tmp2").preamble


def test_compile_options_come_from_the_decorator():
    reduced = source("tmp9 = tmp0 + tmp1", meta="{'enable_fp_fusion': False, 'disable_ftz': True}")
    assert reduced.options == {"enable_fp_fusion": False, "enable_reflect_ftz": False}


@pytest.mark.parametrize(
    "step", ["tl.store(in_ptr0 + (x0), tmp1, xmask)", "tmp0 = tl.load(in_ptr0)"]
)
def test_a_kernel_that_touches_other_memory_is_a_failure(step):
    assert isinstance(source(step, "tmp9 = tmp0 + tmp1"), Failure)


def test_steps_and_helpers_compile_with_triton_alone(toolchain):
    reduced = source(
        "tmp2 = tl_math.abs(tmp0)",
        "tmp9 = triton_helpers.scaled(tmp2 * tmp2 + tmp1)",
        definitions=(
            "@triton.jit\ndef scaled(x):\n    return x * SCALE",
            "import triton.language.math as tl_math",
            "SCALE = tl.constexpr(2.0)",
        ),
    )
    assert reduced.expression == "inductor_add(x, y)"
    task = probe_task(ATEN["add"], Probe(op="add", dtype="fp32", target="gfx942"), reduced)
    assert isinstance(build(toolchain("triton==3.5.1"), [task], {})[0], Kernel)
