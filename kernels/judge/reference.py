"""True values in fp64, which is wide enough for every narrower dtype."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from kernels.dtypes import Dtype
from kernels.formula import FUNCTIONS, OPERANDS, translate
from kernels.judge.bits import Values, float_type


def evaluate(formula: str, operands: Sequence[Values], dtype: Dtype) -> Values:
    names = dict(zip(OPERANDS, operands, strict=False))
    with np.errstate(all="ignore"):
        result = eval(_compiled(formula), _namespace(dtype), names)
    return np.broadcast_to(np.asarray(result, np.float64), operands[0].shape)


@cache
def _compiled(formula: str) -> Any:
    return compile(translate(formula), "<formula>", "eval")


def _special(name: str) -> Callable[..., Any]:
    def call(*operands: Values) -> Any:
        import scipy.special  # Slow to import, and few ops need it.

        return getattr(scipy.special, name)(*operands)

    return call


def _fma(x: Values, y: Values, z: Values) -> Any:
    """The product is exact. The sum is rounded to odd, so that a tie is never invented."""
    product = x * y
    total = product + z
    part = total - product
    lost = (product - (total - part)) + (z - part)
    even = np.asarray(total).view(np.uint64) & 1 == 0
    inexact = np.isfinite(lost) & (lost != 0)
    return np.where(inexact & even, np.nextafter(total, lost * np.inf), total)


def _lgamma(x: Values) -> Any:
    """Only SciPy's complex form keeps its digits next to the zeros at 1 and 2."""
    values, near = np.array(_special("gammaln")(x)), (x > 0.9) & (x < 2.1) & (x != np.rint(x))
    values[near] = _special("loggamma")(np.asarray(x)[near] + 0j).real
    return values


def _at_infinity(function: Callable[..., Any], limit: Callable[..., Any]) -> Callable[..., Any]:
    """SciPy gives NaN at infinity for some functions that have a limit there."""
    return lambda x: np.where(np.isinf(x), limit(x), function(x))


@cache
def _namespace(dtype: Dtype) -> dict[str, Any]:
    narrow = float_type(dtype)
    names = {name: getattr(np, name, None) or _special(name) for name in FUNCTIONS}
    return names | {
        "number": np.float64,
        "fma": _fma,
        # Multiplying quiets a signalling NaN, which C's fmin and fmax would hand back.
        "fmin": lambda x, y: np.fmin(x * 1.0, y * 1.0),
        "fmax": lambda x, y: np.fmax(x * 1.0, y * 1.0),
        "logb": lambda x: np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log2(abs(x))),
        "erfinv": lambda x: np.copysign(_special("erfinv")(x), x),
        "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
        "nextafter": lambda x, y: np.nextafter(narrow(x), narrow(y)).astype(np.float64),
        "lgamma": _at_infinity(_lgamma, np.abs),
        "i0": _at_infinity(_special("i0"), np.abs),
        "i1": _at_infinity(lambda x: np.copysign(_special("i1")(x), x), np.positive),
        "j0": _at_infinity(_special("j0"), np.reciprocal),
        "j1": _at_infinity(_special("j1"), np.reciprocal),
        "y0": _at_infinity(_special("y0"), lambda x: 1 / np.sqrt(x)),
        "y1": _at_infinity(_special("y1"), lambda x: 1 / np.sqrt(x)),
    }
