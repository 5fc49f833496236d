"""Applies the rule on a GPU: writes the Triton kernel that judges counted inputs."""

import ast
import inspect
from functools import cache

from kernels.formula import FUNCTIONS, OPERANDS, translate
from kernels.judge import primitives, rule
from kernels.judge.question import Question
from kernels.judge.shortcuts import HUGE, TINY, shortcuts
from kernels.judge.tally import BAND_BITS, BANDS, Tally
from kernels.judge.template import KERNEL
from kernels.probe.template import IMPORTS, Task

THREADS = 128
SPAN = 8192
"""The inputs that one program judges. They lie in one band."""
_QUICK_PER_THREAD = 4

# The functions of a formula that libdevice does not have under the same name.
_SPELLINGS = {
    "where": "tl.where(x, y, z)",
    "abs": "tl.abs(x)",
    "fmin": "tl.minimum(x, y)",
    "fmax": "tl.maximum(x, y)",
    "logb": "tl.where((x != 0) & (x - x == 0), libdevice.ilogb(x), tl.log2(tl.abs(x)))",
    "rint": "libdevice.nearbyint(x)",
    "i0": "libdevice.cyl_bessel_i0(x)",
    "i1": "libdevice.cyl_bessel_i1(x)",
}


def judge_task(question: Question, has_base: bool, target: str) -> Task:
    signature, contract = question.signature, question.contract
    names, bits = OPERANDS[: signature.arity], signature.result.bits
    for_tiny, for_huge = shortcuts(contract.reference)
    kernel = KERNEL.format(
        tiny=TINY,
        huge=HUGE,
        has_tiny=bool(for_tiny),
        has_huge=bool(for_huge),
        for_tiny=translate(for_tiny or "x"),
        for_huge=translate(for_huge or "x"),
        names=", ".join(names),
        operands=", ".join(
            f"{each}.to(tl.float64)" for each in signature.counted_operands("counter")
        ),
        reference=translate(contract.reference),
        outside=f"{translate(contract.domain)} == 0" if contract.domain else "x < x",
        subnormal=" | ".join(f"(tl.abs({name}) < limits.smallest_input)" for name in names),
        flushed=", ".join(f"flush({name}, limits)" for name in names),
        limits=", ".join(map(_literal, question.limits)),
        result=signature.result,
        has_base=has_base,
        span=SPAN,
        threads=THREADS,
        quick_width=THREADS * _QUICK_PER_THREAD,
        band_shift=32 - BAND_BITS,
        band_mask=BANDS - 1,
    )
    tables = ("*u32" if table.dtype.kind == "u" else "*i32" for table in Tally().tables())
    types = (f"*i{bits}", f"*i{bits}", *tables, "i32", "i32")
    # Fusing would change the rule's own arithmetic from what NumPy does.
    options = {"enable_fp_fusion": False}
    text = shared_source() + kernel
    return Task(text, "judge_kernel", types, target, THREADS, SPAN // THREADS, options)


def _literal(value: object) -> str:
    if isinstance(value, bool):
        return f"tl.constexpr({value})"
    return f"number({ast.unparse(ast.Constant(float(value)))})"  # type: ignore[arg-type]


@cache
def shared_source() -> str:
    """The rule's module, with what Triton needs in place of NumPy."""
    lines = [IMPORTS, "from collections import namedtuple", "xp = tl"]
    lines.append("@triton.jit\ndef number(x: tl.constexpr): return tl.full([], x, tl.float64)")
    lines.append(f"Limits = namedtuple('Limits', {rule.Limits._fields})")
    lines += [
        f"{name} = tl.constexpr({value})" for name, value in vars(rule).items() if name.isupper()
    ]
    for name, arity in FUNCTIONS.items():
        operands = ", ".join(OPERANDS[:arity])
        call = _SPELLINGS.get(name, f"libdevice.{name}({operands})")
        lines.append(f"@triton.jit\ndef {name}({operands}):\n    return {call}")
    for node in ast.parse(inspect.getsource(rule)).body:
        if isinstance(node, ast.FunctionDef):
            node.returns = None
            for argument in node.args.args:
                argument.annotation = None
            lines.append(f"@triton.jit\n{ast.unparse(node)}")
    return "\n".join([*lines, primitives.TRITON])
