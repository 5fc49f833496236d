"""Reduces a kernel that Inductor wrote to the arithmetic between its loads and its store."""

import ast
import re
import textwrap
from collections import Counter
from collections.abc import Mapping

from kernels.formula import OPERANDS
from kernels.lowering import Failure, Source
from kernels.model import Model

_INDEXING = re.compile(r"x(numel|offset|index|mask|\d+) = ")
_LOAD = re.compile(r"tl\.load\((\w+) \+ x\d+, [^()]*\)(\.to\(tl\.float32\))?")
_PROBE_IMPORTS = {
    "import triton as triton",
    "import triton.language as tl",
    "import triton.language.extra.libdevice as libdevice",
}


class InductorKernel(Model):
    kernel: str
    positions: tuple[int | None, ...]
    """Each operand's place among the kernel's parameters."""
    definitions: tuple[str, ...]
    """Of the globals that it uses."""

    def source(self, op: str) -> Source | Failure:
        function = ast.parse(self.kernel).body[-1]
        assert isinstance(function, ast.FunctionDef)
        pointers = {
            function.args.args[position].arg: operand
            for operand, position in zip(OPERANDS, self.positions, strict=False)
            if position is not None
        }
        lines = (ast.unparse(statement) for statement in function.body)
        body = "\n".join(line for line in lines if not _INDEXING.match(line))
        widen = all(conversion for _, conversion in _LOAD.findall(body))
        body = _LOAD.sub(lambda load: pointers[load[1]] + ("" if widen else load[2] or ""), body)
        match ast.parse(body).body:
            case [*steps, ast.Expr(ast.Call(args=[_, value, *_]))] if _stores_once(body):
                *steps, result = _inline([*steps, ast.Return(value)])
            case _:
                return Failure(message=f"Inductor's kernel for {op} is not plainly elementwise.")
        expression = ast.unparse(result).removeprefix("return ")
        # Imports and constants come first, since a helper's defaults may name them.
        preamble = sorted(set(self.definitions) - _PROBE_IMPORTS, key=lambda d: (d[0] == "@", d))
        if steps:
            expression = f"inductor_{op}({', '.join(OPERANDS[: len(self.positions)])})"
            code = textwrap.indent("\n".join(map(ast.unparse, [*steps, result])), "    ")
            preamble.append(f"@triton.jit\ndef {expression}:\n{code}")
        return Source(
            expression=expression.replace("triton_helpers.", ""),
            preamble="\n\n".join(preamble).replace("triton_helpers.", ""),
            widen=widen,
            options=_options(function),
        )


def _stores_once(body: str) -> bool:
    return re.findall(r"tl\.(?:load|store|atomic)", body) == ["tl.store"]


def _inline(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Put each temporary that is used once, or only renames an operand, where it is used."""
    mentions = Counter(
        node.id for each in statements for node in ast.walk(each) if isinstance(node, ast.Name)
    )
    values: dict[str, ast.expr] = {}
    kept = []
    for statement in statements:
        match _Substitute(values).visit(statement):
            case ast.Assign([ast.Name(name)], ast.Name(operand) as value) if operand in OPERANDS:
                values[name] = value
            case ast.Assign([ast.Name(name)], value) if mentions[name] == 2 and _is_tensor(value):
                values[name] = value
            case other:
                kept.append(other)
    return kept


def _is_tensor(value: ast.expr) -> bool:
    """A bare number takes its type when it is assigned, so moving it could change a result."""
    return any(isinstance(node, ast.Name) and node.id != "float" for node in ast.walk(value))


class _Substitute(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, ast.expr]) -> None:
        self.values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.values.get(node.id, node) if isinstance(node.ctx, ast.Load) else node


def _options(function: ast.FunctionDef) -> dict[str, bool]:
    """The compile options that Inductor's launcher takes from the kernel's decorator."""
    decorator = ast.unparse(function.decorator_list[0])
    options = {}
    if fusion := re.search(r"'enable_fp_fusion': (True|False)", decorator):
        options["enable_fp_fusion"] = fusion[1] == "True"
    if "'disable_ftz': True" in decorator:
        options["enable_reflect_ftz"] = False
    return options
