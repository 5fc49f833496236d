"""True values for fp64 ops: computed by MPFR, and held as long doubles."""

import hashlib
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpfr

from kernels.cache import cache_dir, digest, remembered, source_version
from kernels.formula import FUNCTIONS, OPERANDS, translate
from kernels.judge.bits import Values

_PRECISION = 96
_KEPT_BITS = 64


def evaluate(formula: str, operands: Sequence[Values]) -> Values:
    """As `compute`, and cached: the answer does not depend on the toolchain."""
    inputs = hashlib.sha256(np.array(operands, np.float64).tobytes()).hexdigest()
    path = cache_dir("references") / digest(formula, inputs, source_version("judge"))
    content = remembered(path, lambda: compute(formula, operands).tobytes())
    return np.frombuffer(content, np.longdouble)


def compute(formula: str, operands: Sequence[Values]) -> Values:
    """Each value is rounded to odd, so that it is exact or a tie only if the true value is."""
    names = ", ".join(OPERANDS[: len(operands)])
    function = eval(f"lambda {names}: {translate(formula)}", dict(_NAMESPACE))
    columns = [map(mpfr, each.astype(np.float64).tolist()) for each in operands]
    with gmpy2.context(precision=_PRECISION, round=gmpy2.RoundToZero):
        context = gmpy2.get_context()
        parts = [_parts(context, function, row) for row in zip(*columns, strict=True)]
    factor, significand, exponent = zip(*parts, strict=True)
    with np.errstate(all="ignore"):
        size = np.ldexp(np.array(significand, np.uint64).astype(np.longdouble), exponent)
        values: Values = size * np.array(factor)
    return values


def _parts(context: Any, function: Callable[..., Any], row: Any) -> tuple[float, int, int]:
    """The value as factor * significand * 2^exponent. The factor is ±1, or a special value."""
    context.inexact = False
    value = mpfr(function(*row))
    if not gmpy2.is_regular(value):
        return float(value), 1, 0
    significand, exponent = value.as_mantissa_exp()
    size = abs(int(significand))
    dropped = max(0, size.bit_length() - _KEPT_BITS)
    sticky = context.inexact or size & ((1 << dropped) - 1) != 0
    # Far outside fp64's range one value is as good as another, and long doubles end too.
    exponent = max(-9000, min(9000, int(exponent) + dropped))
    return -1.0 if significand < 0 else 1.0, size >> dropped | sticky, exponent


def _erfinv(x: Any) -> Any:
    """Two Newton steps from SciPy's fp64 value. Near ±1 only erfc has the digits."""
    import scipy.special

    root = mpfr(float(scipy.special.erfinv(float(x))))
    if gmpy2.is_regular(root):
        for _ in range(2):
            near_one = gmpy2.sign(x) * (1 - abs(x) - gmpy2.erfc(abs(root)))
            miss = near_one if abs(x) > 0.5 else gmpy2.erf(root) - x
            root -= miss * gmpy2.exp(root * root) * gmpy2.sqrt(gmpy2.const_pi()) / 2
    return gmpy2.copy_sign(root, x)


def _series(ratio: Callable[[int], Any]) -> Any:
    """1 + r(1) + r(1) r(2) + ..., until a term no longer counts."""
    total = term = mpfr(1)
    indices = count(1)
    while abs(term) > total * 2.0**-80:
        term *= ratio(next(indices))
        total += term
    return total


def _erfcx(x: Any) -> Any:
    if x > 10:
        return _series(lambda k: (0.5 - k) / (x * x)) / (x * gmpy2.sqrt(gmpy2.const_pi()))
    return gmpy2.exp(x * x) * gmpy2.erfc(x)


def _bessel_i(order: int, x: Any) -> Any:
    size = abs(x)
    if not gmpy2.is_finite(x):
        value = size
    elif size < 32:
        value = (size / 2) ** order * _series(lambda k: x * x / (4 * k * (k + order)))
    else:
        total = _series(lambda k: ((2 * k - 1) ** 2 - 4 * order) / (8 * k * size))
        value = total * gmpy2.exp(size) / gmpy2.sqrt(2 * gmpy2.const_pi() * size)
    return gmpy2.copy_sign(value, x) if order else value


_NAMESPACE: dict[str, Any] = {name: getattr(gmpy2, name, None) for name in FUNCTIONS} | {
    "number": mpfr,
    "abs": abs,
    "pow": pow,
    "where": lambda condition, x, y: x if condition else y,
    "copysign": gmpy2.copy_sign,
    "fmin": gmpy2.minnum,
    "fmax": gmpy2.maxnum,
    "ceil": gmpy2.rint_ceil,
    "floor": gmpy2.rint_floor,
    "trunc": gmpy2.rint_trunc,
    "round": gmpy2.rint_round,
    "rint": lambda x: mpfr(float(np.rint(float(x)))),
    "nextafter": lambda x, y: mpfr(math.nextafter(x, y)),
    "logb": lambda x: gmpy2.get_exp(x) - 1 if gmpy2.is_regular(x) else gmpy2.log2(abs(x)),
    "lgamma": lambda x: gmpy2.lgamma(x)[0],
    "erfinv": _erfinv,
    "erfcx": _erfcx,
    "i0": partial(_bessel_i, 0),
    "i1": partial(_bessel_i, 1),
}
