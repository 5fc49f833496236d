"""The Triton kernels that carry an expression. They hold no arithmetic of their own on it."""

from dataclasses import dataclass, field

from kernels.catalogue import Op
from kernels.flags import FLAG_SETS
from kernels.formula import OPERANDS
from kernels.lowering import Probe, Source
from kernels.signature import Signature
from kernels.targets import Target

THREADS = 256

IMPORTS = """\
import triton
import triton.language as tl
from triton.language.extra import libdevice
"""

_MODULE = """\
{imports}
{preamble}

@triton.jit
def lowering({operands}):
    {body}


@triton.jit
{kernel}"""

# In mode 1 the operands are loaded. In an even mode they are counted up from `first`, so that
# inputs need no memory, and the mode is the salt.
_PROBE = """\
def probe_kernel(x_ptr, y_ptr, z_ptr, out_ptr, first, mode):
    offsets = tl.program_id(0) * {block} + tl.arange(0, {block})
    counter = first + offsets
    {loads}
    result = lowering({operands}){salting}
    tl.store(out_ptr + offsets, result)
"""
_SALTING = """
    result = (result.to(tl.int32, bitcast=True) ^ (mode & -2)).to(tl.float32, bitcast=True)"""

# Each round changes the operands' low bits, so that the compiler cannot hoist the expression.
_TIMING = """\
def timing_kernel(x_ptr, y_ptr, z_ptr, out_ptr, rounds, mask):
    offsets = tl.program_id(0) * {block} + tl.arange(0, {block})
    {loads}
    total = tl.zeros([{block}], tl.int{result.bits})
    for step in range(rounds):
        change = (step & mask).to(tl.int{dtype.bits})
        total ^= lowering({operands}).to(tl.int{result.bits}, bitcast=True)
    tl.store(out_ptr + offsets, total.to(tl.{result.long_name}, bitcast=True))
"""


@dataclass(frozen=True)
class Task:
    """One kernel to compile."""

    text: str
    name: str
    types: tuple[str, ...]
    """Triton's type of each argument. Pointers are aligned to 16 bytes."""
    target: str
    threads: int
    per_thread: int
    options: dict[str, bool] = field(default_factory=dict)

    @property
    def warps(self) -> int:
        return self.threads // Target.named(self.target).warp_size


def probe_task(op: Op, probe: Probe, source: Source) -> Task:
    signature = Signature.of(op, probe.dtype)
    names = OPERANDS[: op.arity]
    masks = [""] * op.arity
    if signature.counted:
        masks = [f", mode == 1, {other}" for other in signature.counted_operands("counter")]
    loads = (
        f"{name} = tl.load({name}_ptr + offsets{mask})"
        for name, mask in zip(names, masks, strict=True)
    )
    per_thread = _per_thread(signature, probe, source)
    kernel = _PROBE.format(
        block=THREADS * per_thread,
        loads="\n    ".join(loads),
        operands=", ".join(names),
        salting=_SALTING if signature.salted else "",
    )
    text, options = module(op, signature, source, kernel), options_of(probe, source)
    return Task(text, "probe_kernel", _types(signature), probe.target, THREADS, per_thread, options)


def timing_task(op: Op, probe: Probe, source: Source) -> Task | None:
    """None where another probe's timing covers the same arithmetic."""
    signature = Signature.of(op, probe.dtype)
    dtype, names = signature.dtype, OPERANDS[: op.arity]
    if source.widen or probe.form != op.forms(dtype)[0]:
        return None
    per_thread = 2 if dtype.bits == 16 else 1
    loads = (
        f"{name} = tl.load({name}_ptr + offsets).to(tl.int{dtype.bits}, bitcast=True)"
        for name in names
    )
    kernel = _TIMING.format(
        block=THREADS * per_thread,
        loads="\n    ".join(loads),
        operands=", ".join(f"({n} ^ change).to(tl.{dtype.long_name}, bitcast=True)" for n in names),
        dtype=dtype,
        result=signature.result,
    )
    text, options = module(op, signature, source, kernel), options_of(probe, source)
    return Task(
        text, "timing_kernel", _types(signature), probe.target, THREADS, per_thread, options
    )


def module(op: Op, signature: Signature, source: Source, kernel: str) -> str:
    """A Python file with the expression as the function `lowering`, and a kernel that calls it."""
    names = OPERANDS[: op.arity]
    body = [f"{name} = {name}.to(tl.float32)" for name in names if source.widen]
    value = f"tl.where(({source.expression}) != 0, 1.0, 0.0)" if op.predicate else source.expression
    body.append(f"return ({value}).to(tl.{signature.result.long_name})")
    return _MODULE.format(
        imports=IMPORTS,
        preamble=source.preamble,
        operands=", ".join(names),
        body="\n    ".join(body),
        kernel=kernel,
    )


def options_of(probe: Probe, source: Source) -> dict[str, bool]:
    return {**FLAG_SETS[probe.flag_set].options, **source.options}


def _types(signature: Signature) -> tuple[str, ...]:
    return (*[f"*{signature.dtype.name}"] * 3, f"*{signature.result.name}", "i32", "i32")


def _per_thread(signature: Signature, probe: Probe, source: Source) -> int:
    if probe.form == "scalar":
        return 1
    if source.widen:
        return 2  # Enough for the packed conversions, at a quarter of the code.
    return 128 // max(signature.dtype.bits, signature.result.bits)
