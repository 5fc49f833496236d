"""Rewrites each function of an AMD module, instruction by instruction."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial

from kernels.emulate import UnsupportedError, formats, memory, syntax
from kernels.emulate.backend import Backend, Model
from kernels.emulate.code import FLOATS, POINTER, Code, Value, storage, width
from kernels.emulate.syntax import Function, Instruction, Operand
from kernels.targets import Target

PARAMETERS = (*(f"{POINTER} %{n}" for n in ("x", "y", "z", "out")), "i32 %first", "i32 %loaded")
"""Those of a probe kernel. Its rewritten form, `thread`, also takes its program and thread."""

INTEGER_OPERATIONS = {"add", "sub", "mul", "and", "or", "xor"}
INTEGER_INTRINSICS = {
    "smin",
    "smax",
    "umin",
    "umax",
    "fshl",
    "fshr",
    "ctpop",
    "bswap",
    "bitreverse",
}
FLOAT_OPERATIONS = {"fadd", "fsub", "fmul", "fdiv", "frem", "fneg"}
FLOAT_CONVERSIONS = {"fpext", "fptrunc", "fptosi", "fptoui", "sitofp", "uitofp"}
PREDICATE = re.compile(r"eq|ne|[osu](eq|ne|[lg][te])|ord|uno")
Lanes = list[Value]


class Rewriter:
    """Rewrites one function. A vector becomes a list of lanes, and control flow stays as it is."""

    def __init__(self, code: Code, backend: Backend, target: Target) -> None:
        self.code, self.backend, self.target = code, backend, target
        self.values: dict[str, Lanes] = {}
        self.program, self.thread = Value(code, "i32", "%program"), Value(code, "i32", "%thread")
        self.phis: list[tuple[int, Instruction]] = []

    def define(self, function: Function, is_kernel: bool) -> None:
        # The hidden pointers after a probe's own parameters are left unbound: no probe reads them.
        parameters = function.parameters[: len(PARAMETERS)] if is_kernel else function.parameters
        for index, (type, name) in enumerate(parameters):
            self.values[name] = [Value(self.code, type.element, f"%parameter{index}")]
        signature = [str(lanes[0]) for lanes in self.values.values()]
        if is_kernel:
            signature += [str(self.program), str(self.thread)]
        self.code.lines.append(
            f"define internal {storage(function.type.element)} "
            f"@{'thread' if is_kernel else function.name}({', '.join(signature)}) "
            f"{'alwaysinline ' if is_kernel else ''}{{"
        )
        order = _dominators_first(function)
        for block in order:
            self.code.lines.append(f"{_label(block)[1:]}:")
            for instruction in function.blocks[block]:
                lanes = self._rewrite(instruction)
                if instruction.result:
                    self.values[instruction.result] = lanes
        self._complete_phis(order)
        self.code.lines.append("}")

    def _lanes(self, operand: Operand) -> Lanes:
        type = operand.type.element
        if operand.text.startswith("%"):
            return self.values[operand.text]
        if type == POINTER:
            table, offset = syntax.constant_address(operand.text)
            return [Value(self.code, type, f"getelementptr (i8, {type} @{table}, i64 {offset})")]
        return [self.code.pattern(type, bits) for bits in syntax.constant_lanes(operand)]

    def _rewrite(self, instruction: Instruction) -> Lanes:
        """The methods named after opcodes see whole vectors. All else goes lane by lane."""
        if method := getattr(self, f"on_{instruction.opcode}", None):
            lanes: Lanes | None = method(instruction, *instruction.operands)
            return lanes or []
        return self._each_lane(self._model(instruction), instruction.operands)

    def _each_lane(self, model: Model, operands: Sequence[Operand]) -> Lanes:
        """A scalar operand serves every lane. A pair of results gives both lists, end to end."""
        vectors = [self._lanes(operand) for operand in operands]
        count = max(map(len, vectors))
        rows = zip(*(lanes * (count // len(lanes)) for lanes in vectors), strict=True)
        results = [r if isinstance(r := model(*row), tuple) else (r,) for row in rows]
        return [value for column in zip(*results, strict=True) for value in column]

    def _model(self, instruction: Instruction) -> Model:
        opcode = instruction.opcode
        if opcode in FLOAT_OPERATIONS:
            return self.backend.operation(instruction, opcode)
        if opcode in INTEGER_OPERATIONS:
            return lambda x, y: x.binary(opcode, y)
        if opcode in ("shl", "lshr", "ashr"):
            return lambda x, y: x.binary(opcode, y & (width(x.type) - 1))
        if opcode in ("icmp", "fcmp"):
            (predicate,) = filter(PREDICATE.fullmatch, instruction.flags)
            if opcode == "fcmp":
                return partial(self.backend.compare, predicate)
            return lambda x, y: x.binary(f"icmp {predicate}", y)
        if instruction.type and opcode in FLOAT_CONVERSIONS:
            return partial(self.backend.convert, opcode, instruction.type.element)
        if instruction.type and opcode in ("trunc", "zext", "sext"):
            return partial(Value.cast, opcode=opcode, type=instruction.type.element)
        if opcode == "select":
            return Value.choose
        raise UnsupportedError(f"`{opcode}`")

    def on_call(self, call: Instruction, *operands: Operand) -> Lanes:
        assert call.type
        if not call.callee.startswith("llvm."):
            arguments = [lane for operand in operands for lane in self._lanes(operand)]
            return [self.code.call(call.type.element, call.callee, *arguments)]
        name = re.sub(r"(\.(v\d+)?(b?f|i|p)\d+)+$", "", call.callee.removeprefix("llvm."))
        if name == "masked.load":
            (start,), mask, otherwise = map(self._lanes, (operands[0], *operands[-2:]))
            return memory.masked_load(start, mask, otherwise)
        if name == "assume":
            return []
        if name in ("amdgcn.workgroup.id.x", "amdgcn.workitem.id.x"):
            return [self.program if "workgroup" in name else self.thread]
        if operands and operands[0].type.element in FLOATS:
            return self._each_lane(self.backend.operation(call, name), operands)
        return self._each_lane(self._integer_intrinsic(name), operands)

    def _integer_intrinsic(self, name: str) -> Callable[..., Value]:
        if name in INTEGER_INTRINSICS:
            return lambda x, *others: x.call(name, *others)
        if name in ("ctlz", "cttz", "abs"):
            return lambda x, _may_be_undefined: x.call(name, self.code.pattern("i1", 0))
        if name == "amdgcn.readfirstlane":
            return self._first_lane
        raise UnsupportedError(f"`llvm.{name}`")

    def _first_lane(self, x: Value) -> Value:
        if x is not self.thread:
            raise UnsupportedError("values that pass between threads")
        return x & -self.target.warp_size

    def on_freeze(self, _: Instruction, operand: Operand) -> Lanes:
        return self._lanes(operand)

    def on_bitcast(self, cast: Instruction, operand: Operand) -> Lanes:
        assert cast.type
        return formats.regroup(self._lanes(operand), cast.type.element)

    def on_extractelement(self, _: Instruction, vector: Operand, index: Operand) -> Lanes:
        return [self._lanes(vector)[int(index.text)]]

    def on_insertelement(self, _: Instruction, vector: Operand, x: Operand, at: Operand) -> Lanes:
        lanes = list(self._lanes(vector))
        (lanes[int(at.text)],) = self._lanes(x)
        return lanes

    def on_shufflevector(self, _: Instruction, a: Operand, b: Operand, order: Operand) -> Lanes:
        lanes = self._lanes(a) + self._lanes(b)
        indices = syntax.constant_lanes(order)
        whole = {at for at in range(0, len(indices), 2) if _is_pair(indices[at : at + 2])}
        # A packed product fuses only as a pair. A copy is the same value, but no longer a product.
        return [lanes[i] if at & ~1 in whole else copy(lanes[i]) for at, i in enumerate(indices)]

    def on_extractvalue(self, _: Instruction, pair: Operand, index: Operand) -> Lanes:
        lanes = self._lanes(pair)
        return (lanes[: len(lanes) // 2], lanes[len(lanes) // 2 :])[int(index.text)]

    def on_getelementptr(self, _: Instruction, step: Operand, base: Operand, *at: Operand) -> Lanes:
        (address,) = self._lanes(base)
        indices = ", ".join(str(lane) for index in at for lane in self._lanes(index))
        stride = storage(step.type.element)
        stride = f"[{step.type.lanes} x {stride}]" if step.type.lanes > 1 else stride
        return [self.code.emit(POINTER, f"getelementptr {stride}, {address}, {indices}")]

    def on_load(self, load: Instruction, loaded: Operand, pointer: Operand) -> Lanes:
        (start,) = self._lanes(pointer)
        return memory.load(start, loaded.type, load.alignment)

    def on_store(self, store: Instruction, value: Operand, pointer: Operand) -> None:
        (start,) = self._lanes(pointer)
        memory.store(start, self._lanes(value), store.alignment)

    def on_phi(self, phi: Instruction, first: Operand, *_: Operand) -> Lanes:
        self.phis.append((len(self.code.lines), phi))
        type = first.type.element
        return [self.code.emit(type, f"phi {storage(type)} ") for _ in range(first.type.lanes)]

    def _complete_phis(self, reachable: list[str]) -> None:
        """A loop's phi names values that come after it."""
        for line, phi in self.phis:
            incoming = [
                [f"[{lane.text}, {_label(block.text)}]" for lane in self._lanes(value)]
                for value, block in zip(phi.operands[::2], phi.operands[1::2], strict=True)
                if block.text in reachable
            ]
            for lane, pairs in enumerate(zip(*incoming, strict=True)):
                self.code.lines[line + lane] += ", ".join(pairs)

    def on_br(self, _: Instruction, *operands: Operand) -> None:
        self.code.emit("void", f"br {', '.join(map(self._scalar, operands))}")

    def on_switch(self, _: Instruction, *operands: Operand) -> None:
        head, *cases = (
            f"{self._scalar(value)}, {self._scalar(block)}"
            for value, block in zip(operands[::2], operands[1::2], strict=True)
        )
        self.code.emit("void", f"switch {head} [{' '.join(cases)}]")

    def on_ret(self, _: Instruction, value: Operand) -> None:
        self.code.emit("void", f"ret {self._scalar(value) if value.text else 'void'}")

    def on_unreachable(self, _: Instruction) -> None:
        self.code.emit("void", "unreachable")

    def _scalar(self, operand: Operand) -> str:
        if operand.type.element == "label":
            return f"label {_label(operand.text)}"
        (lane,) = self._lanes(operand)
        return str(lane)


def _is_pair(indices: list[int]) -> bool:
    return indices[0] // 2 == indices[-1] // 2


def _label(block: str) -> str:
    name = block[1:].strip('"')
    return f'%"block.{name}"'


def _dominators_first(function: Function) -> list[str]:
    """The reachable blocks, each after some path to it and so after all that dominate it."""
    order = [next(iter(function.blocks))]
    for block in order:
        for type, name in function.blocks[block][-1].operands:
            if type.element == "label" and name not in order:
                order.append(name)
    return order
