"""What AMD's back end makes of LLVM's generic floating-point operations."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

from kernels.emulate import UnsupportedError, formats, hardware
from kernels.emulate.code import Value, width
from kernels.emulate.formats import narrow, widen
from kernels.emulate.syntax import Instruction

Model = Callable[..., Value | tuple[Value, Value]]
SMALLEST_NORMAL = 2.0**-126


@dataclass(frozen=True)
class Mode:
    """How a kernel was compiled, as far as its instructions do not say."""

    flushes: bool
    """fp32 arithmetic reads and writes subnormals as zero."""
    fuses: bool
    """A product and the sum that it feeds become one fma."""
    fuses_expansions: bool
    """The same inside the back end's own expansions, although it costs them accuracy."""
    exact_remainder: bool | None
    """None where the assembly does not tell how `frem` was expanded."""
    packed_types: tuple[str, ...]
    """Types whose pairs have instructions of their own, which never fuse with a scalar one."""


@dataclass(frozen=True)
class Product:
    left: Value
    right: Value
    site: Hashable
    uses: int


class Backend:
    """Gives the model of each floating-point instruction, as a function of one lane."""

    def __init__(self, mode: Mode) -> None:
        self.mode = mode
        self._products: dict[Value, Product] = {}
        self._flushed: set[Value] = set()

    def operation(self, instruction: Instruction, opcode: str) -> Model:
        """`opcode` is an instruction's, or an intrinsic's name without `llvm.` and types."""
        type = instruction.operands[0].type
        if instruction.flags & {"afn", "arcp", "reassoc", "fast"}:
            raise UnsupportedError(f"fast-math flags on `{opcode}`")
        if opcode in ("fadd", "fsub", "fmul", "fneg"):
            packed = type.lanes > 1 and type.element in self.mode.packed_types
            allowed = self.mode.fuses or "contract" in instruction.flags
            site = (instruction.block, packed) if allowed and type.element != "bfloat" else None
            return partial(self._fusing, opcode, site, instruction.uses)
        if opcode in ("fdiv", "sqrt") and type.element == "float" and instruction.tolerance >= 1:
            return self._tolerant(opcode, instruction.tolerance)
        if opcode in ("fma", "fmuladd"):
            return self._fma
        if opcode == "frem":
            return self._remainder
        if opcode in ON_BITS:
            return ON_BITS[opcode]
        if opcode in ARITHMETIC:
            return partial(self._compute, ARITHMETIC[opcode])
        return self._by_type(opcode, type.element)

    def _by_type(self, opcode: str, type: str) -> Model:
        models: dict[tuple[str, str], Model] = {
            ("amdgcn.exp2", "float"): hardware.exp2,
            ("amdgcn.log", "float"): hardware.log2,
            ("amdgcn.sqrt", "float"): hardware.sqrt,
            ("amdgcn.rcp", "float"): hardware.rcp,
            ("amdgcn.rcp", "double"): hardware.rcp,
            ("amdgcn.rsq", "float"): hardware.rsq,
            ("amdgcn.rsq", "double"): hardware.rsq,
            ("amdgcn.trig.preop", "double"): hardware.trig_preop,
            ("amdgcn.fmed3", "half"): hardware.med3,
            ("amdgcn.fmed3", "float"): lambda *operands: self._write(hardware.med3(*operands)),
            ("frexp", "float"): lambda x: formats.frexp(self._read(x)),
            ("frexp", "double"): formats.frexp,
            ("exp2", "float"): self._exp2,
            ("exp", "float"): self._exp,
            ("log2", "float"): self._log2,
            ("log", "float"): partial(self._log, 0x3F317217, 0x3377D1CF, 0x41B17218),
            ("log10", "float"): partial(self._log, 0x3E9A209A, 0x3284FBCF, 0x411A209B),
        }
        if (opcode, type) not in models:
            raise UnsupportedError(f"`llvm.{opcode}` on {type}")
        return models[opcode, type]

    def compare(self, predicate: str, x: Value, y: Value) -> Value:
        return self._read(x).binary(f"fcmp {predicate}", self._read(y))

    def convert(self, opcode: str, type: str, x: Value) -> Value:
        if opcode in ("fptosi", "fptoui"):
            # Out of range is undefined in the IR, and saturates on the hardware.
            x = widen(x)
            return x.code.call(type, f"llvm.{opcode}.sat.{type}.f{width(x.type)}", x)
        if opcode in ("sitofp", "uitofp"):
            return narrow(x.cast(opcode, "double" if type == "double" else "float"), type)
        if opcode == "fpext":
            return widen(x) if type == "float" else self._read(x).cast(opcode, type)
        return self._write(narrow(x, type))

    def _read(self, x: Value) -> Value:
        """An operand as an arithmetic instruction sees it."""
        return x if x in self._flushed else self._write(widen(x))

    def _write(self, x: Value) -> Value:
        if self.mode.flushes and x.type == "float":
            x = formats.flush(x)
            self._flushed.add(x)
        return x

    def _compute(self, function: Callable[..., Value], *operands: Value) -> Value:
        """fp32 has over twice the digits of a 16-bit float, so rounding twice is harmless."""
        result = self._write(function(*map(self._read, operands)))
        return narrow(result, operands[0].type)

    def _fma(self, *operands: Value) -> Value:
        if operands[0].type != "half":
            return self._compute(Value.fma, *operands)
        return narrow(Value.fma(*(widen(x).cast("fpext", "double") for x in operands)), "half")

    def _fusing(self, opcode: str, site: Hashable, uses: int, x: Value, *rest: Value) -> Value:
        """Fuses within a block even if the product has other uses, the less used one first."""
        left, right = (self._product(each, site) for each in (x, rest[0] if rest else x))
        if opcode == "fneg":
            result = -x
            if left:
                self._products[result] = Product(-left.left, left.right, site, uses)
            return result
        (y,) = rest
        if opcode == "fmul":
            result = self._compute(Value.__mul__, x, y)
            self._products[result] = Product(x, y, site, uses)
            return result
        if left and not (right and right.uses < left.uses):
            return self._fma(left.left, left.right, y if opcode == "fadd" else -y)
        if right:
            return self._fma(right.left if opcode == "fadd" else -right.left, right.right, x)
        return self._compute(Value.__add__ if opcode == "fadd" else Value.__sub__, x, y)

    def _product(self, x: Value, site: Hashable) -> Product | None:
        product = self._products.get(x)
        return product if product and site and product.site == site else None

    def _remainder(self, x: Value, y: Value) -> Value:
        if self.mode.exact_remainder is None:
            raise UnsupportedError("this expansion of `frem`")
        if self.mode.exact_remainder:
            return self._compute(formats.remainder, x, y)
        quotient = self._compute(Value.__truediv__, x, y)
        return self._fma(-self._compute(ARITHMETIC["trunc"], quotient), y, x)

    def _tolerant(self, opcode: str, ulp: float) -> Model:
        """The cheaper forms that `!fpmath` allows."""
        if opcode == "fdiv" and ulp >= 2.5:
            return self._quick_quotient
        if opcode == "sqrt" and ulp >= 2:
            return self._quick_root
        raise UnsupportedError(f"`{opcode}` to {ulp} ulp")

    def _quick_quotient(self, x: Value, y: Value) -> Value:
        if not self.mode.flushes:
            (top, raised), (bottom, lowered) = formats.frexp(x), formats.frexp(y)
            return formats.ldexp(top * hardware.rcp(bottom), raised - lowered)
        scale = (abs(y) > 2.0**96).choose(2.0**-32, y.like(1))
        quotient = self._compute(Value.__mul__, x, hardware.rcp(y * scale))
        return self._write(scale * quotient)

    def _quick_root(self, x: Value) -> Value:
        small = self._needs_scaling(x, SMALLEST_NORMAL)
        root = hardware.sqrt(small.choose(x * 2.0**32, x))
        return small.choose(root * 2.0**-16, root)

    def _needs_scaling(self, x: Value, limit: float) -> Value:
        """Unless subnormals are flushed, they are scaled around an instruction that would."""
        return x.code.pattern("i1", 0) if self.mode.flushes else x < limit

    def _exp2(self, x: Value) -> Value:
        small = self._needs_scaling(x, -126)
        power = hardware.exp2(small.choose(x + 64, x))
        return small.choose(power * 2.0**-64, power)

    def _exp(self, x: Value) -> Value:
        high, low, underflow, overflow = _floats(x, 0x3FB8AA3B, 0x32A5705F, 0xC2CE8ED0, 0x42B17218)
        product = x * high
        tail = x.fma(low, x.fma(high, -product))
        whole = product.call("rint")
        fraction = x.fma(high, -whole) if self.mode.fuses_expansions else product - whole
        exponent = self.convert("fptosi", "i32", whole)
        power = self._write(formats.ldexp(hardware.exp2(fraction + tail), exponent))
        return (x > overflow).choose(math.inf, (x < underflow).choose(0, power))

    def _log2(self, x: Value) -> Value:
        small = self._needs_scaling(x, SMALLEST_NORMAL)
        logarithm = hardware.log2(small.choose(x * 2.0**32, x))
        return small.choose(logarithm - 32, logarithm)

    def _log(self, high_bits: int, low_bits: int, scaling_bits: int, x: Value) -> Value:
        """log2 times a constant in two parts. `scaling_bits` is the logarithm of 2^32."""
        high, low, scaling = _floats(x, high_bits, low_bits, scaling_bits)
        small = self._needs_scaling(x, SMALLEST_NORMAL)
        binary = hardware.log2(small.choose(x * 2.0**32, x))
        product = binary * high
        tail = binary.fma(low, binary.fma(high, -product))
        total = binary.fma(high, tail) if self.mode.fuses_expansions else product + tail
        total = (abs(binary) < math.inf).choose(total, binary)
        return small.choose(total - scaling, total)


def _floats(x: Value, *patterns: int) -> list[Value]:
    return [x.code.pattern("float", bits) for bits in patterns]


def _intrinsic(name: str) -> Callable[..., Value]:
    return lambda x, *others: x.call(name, *others)


def _round(x: Value) -> Value:
    whole = x.call("trunc")
    return whole + (abs(x - whole) >= 0.5).choose(1, x.like(0)).copysign(x)


ON_BITS: dict[str, Model] = {
    "fabs": abs,
    "copysign": Value.copysign,
    "is.fpclass": lambda x, mask: formats.is_class(x, int(mask.text)),
    "amdgcn.class": lambda x, mask: formats.is_class(x, int(mask.text)),
}
ARITHMETIC: dict[str, Callable[..., Value]] = {
    **{
        name: _intrinsic(name)
        for name in (
            *("floor", "ceil", "trunc", "rint", "sqrt"),
            *("minimum", "maximum", "minimumnum", "maximumnum"),
        )
    },
    "nearbyint": _intrinsic("rint"),
    "roundeven": _intrinsic("rint"),
    # The back end quiets both operands first, so a signalling NaN is ignored too.
    "minnum": _intrinsic("minimumnum"),
    "maxnum": _intrinsic("maximumnum"),
    "round": _round,
    "fdiv": Value.__truediv__,
    "canonicalize": lambda x: x.is_nan().choose(math.nan, x),
    "ldexp": formats.ldexp,
}
