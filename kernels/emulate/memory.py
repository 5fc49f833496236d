"""Loads and stores of a vector, one lane at a time."""

import math

from kernels.emulate.code import POINTER, Value, storage, width
from kernels.emulate.syntax import Type

_LOAD_IF = """
define internal {type} @{name}({pointer} %at, i1 %on, {type} %otherwise) alwaysinline {{
  br i1 %on, label %load, label %skip
load:
  %value = load {type}, {pointer} %at
  ret {type} %value
skip:
  ret {type} %otherwise
}}"""


def load(start: Value, type: Type, alignment: int) -> list[Value]:
    return [
        start.code.emit(type.element, f"load {storage(type.element)}, {place}")
        for place in _places(start, type, alignment)
    ]


def store(start: Value, lanes: list[Value], alignment: int) -> None:
    places = _places(start, Type(lanes[0].type, len(lanes)), alignment)
    for lane, place in zip(lanes, places, strict=True):
        start.code.emit("void", f"store {lane}, {place}")


def masked_load(start: Value, mask: list[Value], otherwise: list[Value]) -> list[Value]:
    type = otherwise[0].type
    name = f"load_{type}_if"
    start.code.preamble[name] = _LOAD_IF.format(name=name, type=storage(type), pointer=POINTER)
    rows = zip(_addresses(start, Type(type, len(mask))), mask, otherwise, strict=True)
    return [start.code.call(type, name, *row) for row in rows]


def _addresses(start: Value, type: Type) -> list[Value]:
    return [
        start.code.emit(POINTER, f"getelementptr {storage(type.element)}, {start}, i64 {lane}")
        for lane in range(type.lanes)
    ]


def _places(start: Value, type: Type, alignment: int) -> list[str]:
    """The first lane keeps the vector's alignment, by which a host can join them again."""
    first, *rest = _addresses(start, type)
    # Triton 3.2 claims 16 bytes for shorter vectors too. That is false, and a CPU would fault.
    alignment = math.gcd(alignment, width(type.element) * type.lanes // 8)
    return [f"{first}, align {alignment}", *map(str, rest)]
