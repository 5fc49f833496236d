"""Writes scalar LLVM IR from Python expressions.

Every operation is plain IEEE arithmetic with no flags, so all hosts compute the same bits.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass

from kernels.dtypes import BF16, FP16, FP32, FP64

FLOATS = {"half": FP16, "bfloat": BF16, "float": FP32, "double": FP64}
SHORT_FLOATS = ("half", "bfloat")
POINTER = "ptr addrspace(1)"


def width(type: str) -> int:
    return FLOATS[type].bits if type in FLOATS else int(type.removeprefix("i"))


def storage(type: str) -> str:
    """16-bit floats are held as integers, since hosts call a runtime library for them."""
    return "i16" if type in SHORT_FLOATS else type


def literal(type: str, bits: int) -> str:
    if type in ("float", "double"):
        return f"bitcast (i{width(type)} {bits} to {type})"
    return str(bits)


def _operator(on_floats: str, on_integers: str) -> Callable[["Value", "Operand"], "Value"]:
    def apply(left: "Value", right: "Operand") -> "Value":
        return left.binary(on_floats if left.type in FLOATS else on_integers, right)

    return apply


@dataclass(slots=True, eq=False, repr=False)
class Value:
    """One scalar. Its operators append instructions to its code; integers count as signed."""

    code: "Code"
    type: str
    text: str

    def __str__(self) -> str:
        return f"{storage(self.type)} {self.text}"

    def like(self, other: "Operand") -> "Value":
        return other if isinstance(other, Value) else self.code.number(self.type, other)

    def binary(self, opcode: str, other: "Operand") -> "Value":
        type = "i1" if "cmp" in opcode else self.type
        return self.code.emit(type, f"{opcode} {self}, {self.like(other).text}")

    __add__ = _operator("fadd", "add")
    __sub__ = _operator("fsub", "sub")
    __mul__ = _operator("fmul", "mul")
    __truediv__ = _operator("fdiv", "sdiv")
    __and__ = _operator("and", "and")
    __or__ = _operator("or", "or")
    __xor__ = _operator("xor", "xor")
    __lshift__ = _operator("shl", "shl")
    __rshift__ = _operator("lshr", "lshr")
    __lt__ = _operator("fcmp olt", "icmp slt")
    __gt__ = _operator("fcmp ogt", "icmp sgt")
    __ge__ = _operator("fcmp oge", "icmp sge")
    equals = _operator("fcmp oeq", "icmp eq")

    def __neg__(self) -> "Value":
        if self.type in SHORT_FLOATS:
            return self ^ self.code.pattern(self.type, 0x8000)
        return self.code.emit(self.type, f"fneg {self}")

    def __abs__(self) -> "Value":
        if self.type in SHORT_FLOATS:
            return self & self.code.pattern(self.type, 0x7FFF)
        return self.call("fabs")

    def copysign(self, sign: "Value") -> "Value":
        if self.type in SHORT_FLOATS:
            return abs(self) | (sign & self.code.pattern(self.type, 0x8000))
        return self.call("copysign", sign)

    def call(self, intrinsic: str, *others: "Operand") -> "Value":
        suffix = f"f{width(self.type)}" if self.type in FLOATS else self.type
        operands = map(self.like, others)
        return self.code.call(self.type, f"llvm.{intrinsic}.{suffix}", self, *operands)

    def fma(self, factor: "Operand", addend: "Operand") -> "Value":
        return self.call("fma", factor, addend)

    def cast(self, opcode: str, type: str) -> "Value":
        return self.code.emit(type, f"{opcode} {self} to {storage(type)}")

    def viewed(self, type: str) -> "Value":
        return self if type == self.type else self.cast("bitcast", type)

    def bits(self) -> "Value":
        return self.viewed(f"i{width(self.type)}")

    def resized(self, type: str) -> "Value":
        if type == self.type:
            return self
        return self.cast("zext" if width(type) > width(self.type) else "trunc", type)

    def is_nan(self) -> "Value":
        return self.binary("fcmp uno", 0)

    def choose(self, if_true: "Operand", if_false: "Value") -> "Value":
        return self.code.emit(if_false.type, f"select {self}, {if_false.like(if_true)}, {if_false}")


Operand = Value | float


class Code:
    """A module under construction."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.preamble: dict[str, str] = {}
        """The declarations, tables and helper functions that the lines need, by name."""

    def emit(self, type: str, instruction: str) -> Value:
        name = f"%v{len(self.lines)}"
        self.lines.append(instruction if type == "void" else f"{name} = {instruction}")
        return Value(self, type, name)

    def call(self, type: str, name: str, *operands: Value) -> Value:
        if name.startswith("llvm.") and name not in self.preamble:
            types = ", ".join(storage(operand.type) for operand in operands)
            self.preamble[name] = f"declare {storage(type)} @{name}({types})"
        return self.emit(type, f"call {storage(type)} @{name}({', '.join(map(str, operands))})")

    def pattern(self, type: str, bits: int) -> Value:
        return Value(self, type, literal(type, bits))

    def number(self, type: str, value: float) -> Value:
        if type not in FLOATS:
            return self.pattern(type, int(value))
        packed = struct.pack({"float": ">f", "double": ">d"}[type], value)
        return self.pattern(type, int.from_bytes(packed))

    def table(self, name: str, type: str, entries: list[str]) -> Value:
        body = ", ".join(f"{storage(type)} {entry}" for entry in entries)
        self.preamble[name] = (
            f"@{name} = internal addrspace(1) constant [{len(entries)} x {storage(type)}] [{body}]"
        )
        return Value(self, POINTER, f"@{name}")

    def text(self) -> str:
        return "\n".join([*self.preamble.values(), *self.lines, ""])
