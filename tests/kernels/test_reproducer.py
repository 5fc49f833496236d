import ast

import pytest

from kernels import reproducer
from kernels.check import check
from kernels.compile import compile_scope
from kernels.scope import Scope


def swept(toolchain, op, candidate, base=None, **settings):
    scope = Scope(targets=("gfx942",), ops=(op,), dtypes=("fp32",), **settings)
    sides = [v and compile_scope(toolchain(f"triton=={v}"), scope) for v in (candidate, base)]
    return check(scope, *sides).lowerings[0]


def test_the_script_stands_alone_and_holds_the_failing_input(toolchain):
    report = swept(toolchain, "tl.rsqrt", "3.3.1", env={"TRITON_DEFAULT_FP_FUSION": "0"})
    tree = ast.parse(report.reproducer)
    imported = {
        (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert imported == {"os", "torch", "triton"}
    assert report.reproducer.index("TRITON_DEFAULT_FP_FUSION") < report.reproducer.index("triton")
    first = report.findings[0].examples[0]
    assert f"[{first.inputs[0]}], {first.expected})" in report.reproducer


def test_the_diff_shows_instructions_and_nothing_else(toolchain):
    diff = swept(toolchain, "libdevice.fast_tanhf", "3.6.0", "3.5.1").assembly_diff
    assert any(line.startswith("+v_") for line in diff.splitlines())
    assert ";" not in diff
    assert "amdhsa.kernels" not in diff


def test_a_long_diff_says_how_much_was_cut():
    lines = reproducer.assembly_diff("", "s_nop 0\n" * 1000).splitlines()
    assert lines[reproducer.MOST_DIFF_LINES :] == ["... and 603 more lines"]


@pytest.mark.slow
def test_the_script_runs(toolchain, run_in):
    """Triton's interpreter stands in for the GPU, and it computes the remainder correctly."""
    script = swept(toolchain, "mod", "3.5.1").reproducer.replace(".cuda()", "")
    printed = run_in(toolchain("torch==2.9.1"), script, {"TRITON_INTERPRET": "1"})
    results = [line.replace(",", "").split() for line in printed.splitlines()[1::2]]
    assert results
    assert all(got == expected for _, got, _, expected in results)
