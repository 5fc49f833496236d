"""The GPU's judge against NumPy's, and what only a GPU can show."""

from dataclasses import replace

import numpy as np
import pytest

from kernels.catalogue import TRITON
from kernels.check import check
from kernels.compile import compile_scope
from kernels.dtypes import BF16, FP32, FP64
from kernels.executors import survey
from kernels.executors.base import counted_inputs
from kernels.executors.cpu import Cpu
from kernels.formula import translate
from kernels.judge import reference
from kernels.judge.bits import decode
from kernels.judge.device import judge_task, shared_source
from kernels.judge.host import judge
from kernels.judge.inputs import sample
from kernels.judge.question import Question
from kernels.judge.rule import differs
from kernels.judge.tally import BAND_BITS, Tally
from kernels.lowering import Kernel, Probe, Source
from kernels.plan import contract_of, op_of, plan
from kernels.probe.build import build, build_own, file_store
from kernels.probe.template import probe_task
from kernels.scope import Scope
from kernels.selftest import self_test
from kernels.signature import Signature
from kernels.sweep import sweep
from kernels.targets import TARGETS

# Zeros and subnormals, ordinary values, where exp overflows, and infinity with the NaNs.
BANDS = [0, 1, 253, 266, 510, 512, 779, 1023]
OVERFLOWING_TANH = "(tl.exp(2 * x) - 1) / (tl.exp(2 * x) + 1)"


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_the_judge_compiles(toolchain, target):
    scope = Scope(targets=(target,), ops=("libdevice.fast_dividef",), dtypes=("bf16",))
    probe = plan(scope)[0]
    question = Question(Signature.of(op_of(scope, probe), "bf16"), contract_of(scope, probe))
    (result,) = build(toolchain("triton==3.6.0"), [judge_task(question, True, target)], {})
    assert isinstance(result, Kernel), result


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("op", "dtype", "after", "before"),
    [
        ("libdevice.tanh", "fp32", "1 - 2 / (tl.exp(2 * x) + 1)", OVERFLOWING_TANH),
        ("libdevice.fast_expf", "fp32", "tl.exp2(x * 1.4427)", "libdevice.exp(x)"),
        ("tl.sqrt_rn", "fp32", "tl.sqrt(x)", "x * tl.rsqrt(x)"),
        ("tl.div_rn", "bf16", "x * (1 / y)", "libdevice.fast_dividef(x, y)"),
        ("to_fp16", "fp32", "x.to(tl.bfloat16).to(tl.float32)", None),
        ("libdevice.ilogb", "fp32", "tl.floor(tl.log2(x))", None),
    ],
)  # fmt: skip
def test_both_forms_of_the_rule_give_equal_counts(native, op, dtype, after, before):
    question, programs = native.load(op, dtype, after, before)
    on_gpu, on_cpu = native.executor.count_through(question, programs, None), Tally()
    size = 1 << (32 - BAND_BITS)
    for first in (band * size for band in BANDS):
        counter = np.arange(first, first + size, dtype=np.uint32)
        inputs = counted_inputs(question.signature, counter)
        results = [native.executor.run(each, question.signature, inputs) for each in programs]
        judge(on_cpu, question, inputs, results, first)
    assert on_cpu.count[:, 1:].any()
    for table in ("count", "first"):
        ours, theirs = (getattr(each, table)[BANDS, 1:] for each in (on_gpu, on_cpu))
        np.testing.assert_array_equal(ours, theirs, table)
    for table in ("misrounded", "changed", "judged"):
        np.testing.assert_array_equal(
            getattr(on_gpu, table)[BANDS], getattr(on_cpu, table)[BANDS], table
        )
    np.testing.assert_allclose(on_gpu.worst[BANDS], on_cpu.worst[BANDS], rtol=1e-5, atol=1e-5)


@pytest.mark.gpu
def test_the_gpus_references_agree_with_numpys(native):
    """Each formula is compiled as the judge has it, and run on fp32 inputs held in fp64."""
    ops = {
        op.contract.reference: op for op in TRITON.values() if "bf16" in op.dtypes and op.arity < 3
    }
    probe = Probe(op="", dtype="fp64", target=native.target, form="scalar")
    sources = (Source(expression=translate(each), preamble=shared_source()) for each in ops)
    tasks = [
        probe_task(replace(op, result=None), probe, source)
        for op, source in zip(ops.values(), sources, strict=True)
    ]
    for (formula, op), kernel in zip(ops.items(), build_own(tasks), strict=True):
        dtype = FP32 if op.arity == 1 else BF16
        operands = [decode(each, dtype) for each in sample(Signature(dtype, op.arity, dtype))]
        program = native.executor.load(kernel, file_store(), TARGETS[native.target])
        inputs = [each.view(np.uint64) for each in operands]
        theirs = native.executor.run(program, Signature(FP64, op.arity, FP64), inputs).view(
            np.float64
        )
        ours = reference.evaluate(formula, operands, dtype)
        inside = reference.evaluate(op.contract.domain or "1", operands, dtype) != 0
        theirs, ours = (np.clip(each[inside], -1e60, 1e60) for each in (theirs, ours))
        slack = op.contract.absolute / 100 + 1e-60
        np.testing.assert_allclose(theirs, ours, rtol=1e-9, atol=slack, err_msg=formula)


@pytest.mark.gpu
def test_emulation_gives_the_same_bits_on_gpu_and_cpu(emulated_on_gpu):
    ops = ("libdevice.fast_tanhf", "libdevice.pow", "libdevice.sin", "tl.rsqrt", "div", "to_bf16")
    scope, target = Scope(targets=("gfx942",), ops=ops), TARGETS["gfx942"]
    for lowering in compile_scope(emulated_on_gpu.toolchain, scope).manifest.lowerings:
        signature = Signature.of(op_of(scope, lowering.probe), lowering.probe.dtype)
        results = (
            each.run(each.load(lowering.result, file_store(), target), signature, sample(signature))
            for each in (emulated_on_gpu.executor, Cpu())
        )
        assert not differs(*(decode(each, signature.result) for each in results)).any(), (
            lowering.probe
        )


@pytest.mark.gpu
def test_the_gpu_passes_its_self_test(native):
    assert self_test() == survey()


def compare_tables(native, tmp_path, op, after, before):
    scope = Scope(targets=(native.target,), frontends=("file",), dtypes=("fp32",))
    sides = []
    for expression in (after, before):
        (table := tmp_path / "table.py").write_text(f"LOWERINGS = { {op: expression} }")
        sides.append(compile_scope(native.toolchain, scope, table))
    return check(scope, *sides)


@pytest.mark.gpu
def test_a_slower_lowering_is_a_finding(native, tmp_path):
    report = compare_tables(native, tmp_path, "div", "tl.div_rn(x, y)", "x / y")
    (finding,) = report.lowerings[0].findings
    assert (report.verdict, finding.kind, finding.status) == ("fail", "slowdown", "new")
    assert "Compute-bound" in finding.message
    assert compare_tables(native, tmp_path, "div", "x / y", "tl.div_rn(x, y)").verdict == "pass"


@pytest.mark.gpu
def test_other_code_of_equal_speed_is_no_slowdown(native, tmp_path):
    after, before = (f"tl.where(x == {at}, 1.0, libdevice.tanh(x))" for at in (30, 40))
    report = compare_tables(native, tmp_path, "tanh", after, before)
    assert (report.verdict, report.lowerings[0].evidence) == ("pass", "native")


@pytest.mark.gpu
def test_correctly_rounded_division_has_the_bits_of_eager_pytorch(native):
    torch = pytest.importorskip("torch")
    question, (program,) = native.load("tl.div_rn", "fp32", None)
    inputs = sample(question.signature)
    x, y = (torch.tensor(each.view(np.float32), device="cuda") for each in inputs)
    ours = native.executor.run(program, question.signature, inputs).view(np.float32)
    assert not differs(ours, (x / y).cpu().numpy()).any()
    assert not sweep(native.executor, question, [program]).findings
