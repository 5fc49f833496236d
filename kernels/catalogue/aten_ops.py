"""The ops under ATen's names. A branch chooses their expressions; the contracts are ours."""

from dataclasses import replace

from kernels.catalogue.budgets import APPROXIMATE, IEEE, OPENCL, ROUNDED_FP64
from kernels.catalogue.op import Op, Variant, when
from kernels.catalogue.triton_ops import EXP_BY_EXP2, TRITON, row

_FROM_LIBDEVICE = """
    acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf erfc erfinv exp2 expm1 floor
    fmod hypot isinf isnan lgamma log log10 log1p log2 nextafter pow signbit sin sinh tan trunc
"""

_LIKE_EAGER = when("division-rounding", "the flag set promises eager PyTorch's bits", ulp=0)
_FAST_MATH = when("fp32 fast-math", "fast math has the approximate contract", **APPROXIMATE)


def _like(name: str, triton_name: str, *variants: Variant) -> Op:
    op = TRITON[triton_name]
    return replace(op, name=name, variants=(*op.variants, *variants), narrow=False)


def _extreme(name: str, function: str) -> Op:
    """Unlike Triton's, ATen's minimum and maximum give NaN if either operand is NaN."""
    reference = f"where((x != x) | (y != y), x + y, {function}(x, y))"
    return row(name, reference, IEEE, zero_sign=False)


ATEN = {
    op.name: op
    for op in (
        *(_like(name, f"libdevice.{name}") for name in _FROM_LIBDEVICE.split()),
        *(_like(name, name) for name in ("neg", "add", "sub", "mul")),
        _like("abs", "tl.abs"),
        _like("div", "div", _LIKE_EAGER),
        _like("exp", "libdevice.exp", EXP_BY_EXP2),
        _like("round", "libdevice.rint"),
        _like("rsqrt", "tl.rsqrt"),
        _like("sigmoid", "tl.sigmoid"),
        _like("sqrt", "libdevice.sqrt"),
        _like("tanh", "libdevice.tanh", _FAST_MATH),
        row("reciprocal", "1 / x", OPENCL, ROUNDED_FP64, ulp=2.5),
        _extreme("minimum", "fmin"),
        _extreme("maximum", "fmax"),
    )
}
