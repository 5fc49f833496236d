"""Applies the rule on a GPU: writes the Triton kernel that judges counted inputs."""

import ast
import inspect
from functools import cache

from kernels.formula import FUNCTIONS, OPERANDS, translate
from kernels.judge import primitives, rule
from kernels.judge.question import Question
from kernels.judge.shortcuts import HUGE, TINY, shortcuts
from kernels.judge.tally import BAND_BITS, BANDS, Tally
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

# Nearly all spans pass the screen, and cost one true value for each input. A span with any doubt
# is read again by the full rule.
_KERNEL = """
@triton.jit
def operands(counter):
    return {operands},


@triton.jit
def spread(value, x):
    return tl.broadcast(value.to(tl.float64), x)[0]


@triton.jit
def true_value({names}):
    return spread({reference}, x)


@triton.jit
def outside({names}):
    return {outside}


@triton.jit
def decode(bits, salt):
    bits ^= salt.to(bits.dtype)
    return bits.to(tl.{result.long_name}, bitcast=True).to(tl.float64), (bits & 1) == 1


@triton.jit
def note(worst, misrounded, error):
    return tl.maximum(worst, error.to(tl.float32)), misrounded + (error > 0.5)


@triton.jit
def publish(worst_ptr, misrounded_ptr, worst, misrounded):
    tl.atomic_max(worst_ptr, tl.max(worst).to(tl.int32, bitcast=True), sem="relaxed")
    tl.atomic_add(misrounded_ptr, tl.sum(misrounded), sem="relaxed")


@triton.jit
def record(count_ptr, first_ptr, severity_ptr, outcomes, severity, counter):
    top = tl.max(outcomes)
    while top > 0:
        these = outcomes == top
        first = tl.min(tl.where(these, counter, -1).to(tl.uint32, bitcast=True))
        worst = tl.max(tl.where(these, severity, 0.0)).to(tl.int32, bitcast=True)
        tl.atomic_add(count_ptr + top, tl.sum(these.to(tl.int32)), sem="relaxed")
        tl.atomic_min(first_ptr + top, first, sem="relaxed")
        tl.atomic_max(severity_ptr + top, worst, sem="relaxed")
        outcomes = tl.where(these, 0, outcomes)
        top = tl.max(outcomes)


@triton.jit
def judge_span(results, tables, first, limits, WIDTH: tl.constexpr, FULL: tl.constexpr):
    got_ptr, base_ptr, salt = results
    count_ptr, first_ptr, severity_ptr, worst_ptr, misrounded_ptr, changed_ptr = tables
    worst = tl.zeros([WIDTH], tl.float32)
    base_worst = worst
    misrounded = tl.zeros([WIDTH], tl.int32)
    base_misrounded = misrounded
    changed = misrounded
    settled = misrounded == 0
    size = tl.abs(operands(first)[0])
    tiny = (size < {tiny}) & {has_tiny}
    huge = (size >= {huge}) & (size < limits.infinity) & {has_huge}
    for start in range(0, {span}, WIDTH):
        offsets = start + tl.arange(0, WIDTH)
        got_bits = tl.load(got_ptr + offsets)
        base_bits = tl.load(base_ptr + offsets) if {has_base} else got_bits
        {names}, = operands(first + offsets)
        if tiny:
            exact = spread({for_tiny}, x)
        elif huge:
            exact = spread({for_huge}, x)
        else:
            exact = true_value({names})
        free = outside({names})
        got, odd = decode(got_bits, salt)
        if {has_base}:
            base, base_odd = decode(base_bits, salt)
            changed += differs(got, base)
        if FULL:
            flushed = exact
            if tl.max(({subnormal}).to(tl.int32)) > 0:
                flushed = true_value({flushed})
            kind, error = breach(got, odd, exact, flushed, x, limits)
            base_kind, base_error = kind * 0, error
            if {has_base}:
                base_kind, base_error = breach(base, base_odd, exact, flushed, x, limits)
            outcomes = tl.where(free, 0, outcome(kind, error, base_kind, base_error))
            error = measured(error, kind, limits)
            base_error = measured(base_error, base_kind, limits)
            severity = tl.where(kind != KEPT, error, base_error).to(tl.float32)
            record(count_ptr, first_ptr, severity_ptr, outcomes, severity, first + offsets)
        else:
            good, error = screen(got, exact, x, limits)
            settled &= good | free
            if {has_base}:
                good, base_error = screen(base, exact, x, limits)
                settled &= good | free
        worst, misrounded = note(worst, misrounded, tl.where(free, 0, error))
        if {has_base}:
            base_error = tl.where(free, 0, base_error)
            base_worst, base_misrounded = note(base_worst, base_misrounded, base_error)
    done = tl.min(settled.to(tl.int32)) == 1
    if done:
        publish(worst_ptr, misrounded_ptr, worst, misrounded)
        if {has_base}:
            publish(worst_ptr + 1, misrounded_ptr + 1, base_worst, base_misrounded)
            tl.atomic_add(changed_ptr, tl.sum(changed), sem="relaxed")
    return done


@triton.jit
def judge_kernel(
    got_ptr, base_ptr, count_ptr, first_ptr, severity_ptr, worst_ptr, misrounded_ptr,
    changed_ptr, judged_ptr, first, salt,
):
    start = tl.program_id(0) * {span}
    results = got_ptr + start, base_ptr + start, salt
    first += start
    band = (first >> {band_shift}) & {band_mask}
    row = band * OUTCOMES
    tables = (
        count_ptr + row, first_ptr + row, severity_ptr + row,
        worst_ptr + band * 2, misrounded_ptr + band * 2, changed_ptr + band,
    )
    if not judge_span(results, tables, first, Limits({limits}), {quick_width}, False):
        judge_span(results, tables, first, Limits({limits}), {threads}, True)
    tl.atomic_add(judged_ptr + band, {span}, sem="relaxed")
"""


def judge_task(question: Question, has_base: bool, target: str) -> Task:
    signature, contract = question.signature, question.contract
    names, bits = OPERANDS[: signature.arity], signature.result.bits
    for_tiny, for_huge = shortcuts(contract.reference)
    kernel = _KERNEL.format(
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
