"""The small language of references and domains: arithmetic on x, y and z, and math functions."""

import ast
import re
from functools import cache

from kernels.errors import InputError

OPERANDS = ("x", "y", "z")

_NAMES = {
    1: "abs acos acosh asin asinh atan atanh ceil cos cosh erf erfc erfcx erfinv exp exp2 expm1"
    " floor i0 i1 j0 j1 lgamma log log10 log1p log2 logb rint round sin sinh sqrt tan tanh trunc"
    " y0 y1",
    2: "atan2 copysign fmax fmin fmod hypot nextafter pow",
    3: "fma where",
}
FUNCTIONS = {name: arity for arity, names in _NAMES.items() for name in names.split()}
"""Each means what it does in C; i0 and i1 are the modified Bessel functions."""

_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.BitAnd, ast.BitOr)
_COMPARISONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def arity(*texts: str) -> int:
    """How many operands the formulas or Triton expressions use between them."""
    used = re.findall(r"(?<![\w.])[xyz]\b", " ".join(texts))
    return OPERANDS.index(max(used, default="x")) + 1


@cache
def translate(formula: str) -> str:
    """Python source for a formula, in which each constant is a call of `number`.

    It means the same to NumPy, MPFR and Triton, each with its own `number` and functions.
    """
    try:
        return _translate(ast.parse(formula.strip(), mode="eval").body)
    except (SyntaxError, ValueError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise InputError(
            f"Cannot read the formula {formula!r}: {cause}. A formula has x, y, z, numbers, inf,"
            f" + - * /, comparisons joined by & or |, and {', '.join(FUNCTIONS)}."
        ) from error


def _translate(node: ast.expr) -> str:
    match node:
        case ast.Name(name) if name in OPERANDS:
            return name
        case ast.Name("inf"):
            return "number(1e999)"
        case ast.Constant(int(value) | float(value)):
            return f"number({ast.unparse(ast.Constant(float(value)))})"
        case ast.UnaryOp(ast.USub(), operand):
            # Triton negates by subtracting from zero, which loses the sign of a zero.
            return f"(number(-1.0) * {_translate(operand)})"
        case ast.BinOp(left, operator, right) if isinstance(operator, _OPERATORS):
            return f"({ast.unparse(ast.BinOp(_verbatim(left), operator, _verbatim(right)))})"
        case ast.Compare(left, [test], [right]) if isinstance(test, _COMPARISONS):
            return f"({ast.unparse(ast.Compare(_verbatim(left), [test], [_verbatim(right)]))})"
        case ast.Call(ast.Name(name), operands, []) if FUNCTIONS.get(name) == len(operands):
            return f"{name}({', '.join(map(_translate, operands))})"
    raise ValueError(f"`{ast.unparse(node)}` is not allowed")


def _verbatim(node: ast.expr) -> ast.Name:
    return ast.Name(_translate(node))
