"""Reads the textual IR of every Triton release, including forms that llvmlite's LLVM rejects."""

import re
import struct
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import ml_dtypes
import numpy as np

from kernels.emulate import UnsupportedError
from kernels.emulate.code import FLOATS

NAME = r'[%@](?:[-\w.$]+|"[^"]*")'
SCALAR = r"void|label|half|bfloat|float|double|i\d+|ptr(?: addrspace\(\d+\))?"
TYPE = rf"<\d+ x (?:{SCALAR})>|\[\d+ x (?:{SCALAR})\]|\{{[^}}]*\}}|{SCALAR}"
ATTRIBUTES = (
    r"(?:(?:noundef|inreg|readonly|readnone|writeonly|nocapture|nofree|nonnull|noalias|align \d+"
    r"|(?:captures|range|nofpclass|dereferenceable|initializes)\((?:[^()]|\([^()]*\))*\)) )*"
)
OPERAND = re.compile(rf"({TYPE})(?: {ATTRIBUTES}(.+))?")
INSTRUCTION = re.compile(
    rf"(?:({NAME}) = )?(?:tail )?(\w+)((?: [a-z]+(?:\([^)]*\))?)*?)(?: ((?:{TYPE})(?!\w).*))?"
)
FUNCTION = re.compile(
    rf"^define [^@\n]*?({TYPE}) @([\w.]+)\((.*?)\)[^()\n]*(?:\(\d+\))? \{{\n((?s:.*?))^\}}", re.M
)
TABLE = re.compile(rf"^@([\w.]+) = [^\[\n]* constant \[\d+ x ({SCALAR})\] \[(.*)\]", re.M)
COMMENT = re.compile(r';[^"\n]*$|; preds = .*|/\*.*?\*/ ', re.M)
INLINE_ASSEMBLY = re.compile(r'asm [a-z ]*"([^"]*)", "[^"]*"')


class Type(NamedTuple):
    element: str
    lanes: int


class Operand(NamedTuple):
    type: Type
    text: str
    """A name or a constant. Empty where the instruction gives only a type."""


@dataclass
class Instruction:
    result: str | None
    opcode: str
    block: str
    flags: frozenset[str]
    """The words between opcode and operands, a comparison's predicate among them."""
    operands: list[Operand]
    type: Type | None = None
    """The result's, for a call or a cast."""
    callee: str = ""
    tolerance: float = 0
    """The error in ulp that `!fpmath` allows."""
    alignment: int = 1
    uses: int = 0


@dataclass
class Function:
    name: str
    type: Type
    parameters: list[Operand]
    blocks: dict[str, list[Instruction]] = field(default_factory=dict)


def functions(ir: str) -> list[Function]:
    tolerances = {name: float(ulp) for name, ulp in re.findall(r"(!\d+) = !\{float (\S+)\}", ir)}
    return [
        _function(Function(name, _type(type), _operands(parameters)), body, tolerances)
        for type, name, parameters, body in FUNCTION.findall(ir)
    ]


def tables(ir: str) -> dict[str, list[Operand]]:
    return {name: _operands(entries) for name, _, entries in TABLE.findall(ir)}


def constant_lanes(operand: Operand) -> list[int]:
    """The bits of each lane of a constant. An undefined lane is zero."""
    (element, lanes), text = operand
    if text in ("zeroinitializer", "poison", "undef", "null"):
        return [0] * lanes
    if text.startswith("splat ("):
        return constant_lanes(_operand(text[7:-1])) * lanes
    if text.startswith("<"):
        return [constant_lanes(lane)[0] for lane in _operands(text[1:-1])]
    if element in FLOATS:
        return [_float_bits(element, text)]
    return [int({"true": "1", "false": "0"}.get(text, text))]


def constant_address(text: str) -> tuple[str, int]:
    """The table that a constant pointer names, and its offset in bytes."""
    match = re.fullmatch(
        r"@([\w.]+)()|getelementptr [a-z ]*\(i8, [^@]*@([\w.]+), i64 (\d+)\)", text
    )
    if not match:
        raise UnsupportedError(f"the address `{text}`")
    return match[1] or match[3], int(match[4] or 0)


@cache
def _float_bits(type: str, text: str) -> int:
    dtype = FLOATS[type]
    if match := re.fullmatch(r"(?:f0x|0x[HR])(\w+)", text):
        return int(match[1], 16)
    sign = 1 << (dtype.bits - 1)
    infinity, quiet = sign - (1 << dtype.fraction_bits), 1 << (dtype.fraction_bits - 1)
    if match := re.fullmatch(r"([-+])([qs]?)nan(?:\((\w+)\))?", text):
        fraction = (0 if match[2] == "s" else quiet) | int(match[3] or "0", 16)
        return (sign if match[1] == "-" else 0) | infinity | fraction
    # Older releases write every float as the bits of the double that equals it.
    value = (
        struct.unpack(">d", bytes.fromhex(text[2:].zfill(16)))[0] if "x" in text else float(text)
    )
    numpy_type = ml_dtypes.bfloat16 if type == "bfloat" else dtype.long_name
    return int(np.array(value).astype(numpy_type).view(f"u{dtype.bits // 8}"))


def _function(function: Function, body: str, tolerances: dict[str, float]) -> Function:
    body = COMMENT.sub("", body)
    mentions = Counter(re.findall(NAME, body))
    # An entry block with no label takes the number after those of the parameters.
    block = f"%{sum(each.text[1:].isdigit() for each in function.parameters)}"
    # A switch is the one instruction that spans lines.
    body = re.sub(r" \[\n((?s:.*?))\n  \]", lambda m: re.sub(r"(^|\n) +", ", ", m[1]), body)
    for line in filter(None, map(str.strip, body.splitlines())):
        if line.endswith(":"):
            block = f"%{line[:-1]}"
            continue
        instruction = _instruction(line, block, tolerances)
        instruction.uses = mentions[instruction.result] - 1
        function.blocks.setdefault(block, []).append(instruction)
    return function


def _instruction(line: str, block: str, tolerances: dict[str, float]) -> Instruction:
    text, _, metadata = line.partition(", !")
    text, _, alignment = text.partition(", align ")
    match = INSTRUCTION.fullmatch(text)
    if not match:
        raise UnsupportedError(f"`{line}`")
    result, opcode, flags, rest = match.groups("")
    instruction = Instruction(result or None, opcode, block, frozenset(flags.split()), [])
    instruction.alignment = int(alignment or 1)
    if tolerance := re.search(r"fpmath (!\d+)", metadata):
        instruction.tolerance = tolerances[tolerance[1]]
    if opcode == "call":
        rest = INLINE_ASSEMBLY.sub(_as_intrinsic, rest)
        call = re.fullmatch(rf"({TYPE}) @([\w.]+)\((.*)\)(?: #\d+)?", rest)
        if not call:
            raise UnsupportedError(f"`{line}`")
        instruction.type, instruction.callee, rest = _type(call[1]), call[2], call[3]
    elif opcode == "phi":
        type, _, pairs = rest.partition(" [ ")
        incoming = (pair.rpartition(", ") for pair in pairs.removesuffix(" ]").split(" ], [ "))
        rest = ", ".join(f"{type} {value}, label {label}" for value, _, label in incoming)
    elif " to " in rest:
        rest, _, type = rest.rpartition(" to ")
        instruction.type = _type(type)
    instruction.operands = _operands(rest)
    return instruction


def _as_intrinsic(assembly: re.Match[str]) -> str:
    """Inline assembly is understood where it is one instruction that an intrinsic also names."""
    match = re.fullmatch(r"v_(exp|log|rcp|rsq|sqrt)_f32(?:_e32|_e64)? \$0, *\$1;?", assembly[1])
    if not match:
        raise UnsupportedError(f"the inline assembly `{assembly[1]}`")
    return f"@llvm.amdgcn.{match[1].replace('exp', 'exp2')}.f32"


def _operands(text: str) -> list[Operand]:
    """An operand written without a type has that of the one before it."""
    operands: list[Operand] = []
    pending = ""
    for piece in text.split(", ") if text else ():
        pending += piece
        if sum(map(pending.count, "(<[{")) > sum(map(pending.count, ")>]}")):
            pending += ", "
            continue
        operands.append(_operand(pending, operands[-1].type if operands else None))
        pending = ""
    return operands


def _operand(text: str, implied: Type | None = None) -> Operand:
    if match := OPERAND.fullmatch(text):
        return Operand(_type(match[1]), match[2] or "")
    if not implied:
        raise UnsupportedError(f"the operand `{text}`")
    return Operand(implied, text)


@cache
def _type(text: str) -> Type:
    """Tables of constants are read as ordinary memory. Shared and private memory have no model."""
    if match := re.search(r"addrspace\(([^14]|\d\d+)\)", text):
        raise UnsupportedError("shared memory" if match[1] == "3" else f"`{match[0]}`")
    text = text.replace("addrspace(4)", "addrspace(1)")
    if match := re.fullmatch(r"[<\[](\d+) x (.*)[>\]]", text):
        return Type(match[2], int(match[1]))
    return Type(text, 1)
