"""The two steps of the rule that look at a value's bits, for NumPy and for Triton."""

from typing import Any

import numpy as np

negative = np.signbit

_EXPONENT = np.uint64(0x7FF << 52)
_BIAS_TWICE = np.uint64(2046 << 52)


def in_ulp(length: Any, exact: Any, limits: Any) -> Any:
    """A length in ulp of the result's dtype, whose size depends on the exact value."""
    if exact.dtype == np.float64:
        power = (exact.view(np.uint64) & _EXPONENT).view(np.float64)
        np.clip(power, limits.smallest, limits.overflow / 2, out=power)
        return length * (_BIAS_TWICE - power.view(np.uint64)).view(np.float64) / limits.epsilon
    size = np.fmin(np.fmax(np.abs(exact), limits.smallest), limits.overflow / 2)
    return length * np.ldexp(2 / limits.epsilon, -np.frexp(size)[1])


TRITON = """
@triton.jit
def high_word(value):
    return (value.to(tl.int64, bitcast=True) >> 32).to(tl.int32)


@triton.jit
def negative(value):
    return high_word(value) < 0


@triton.jit
def in_ulp(length, exact, limits):
    power = high_word(exact) & 0x7FF00000
    power = tl.maximum(power, high_word(limits.smallest))
    power = tl.minimum(power, high_word(limits.overflow / 2))
    inverse = ((0x7FE00000 - power).to(tl.int64) << 32).to(tl.float64, bitcast=True)
    return length * inverse * (1 / limits.epsilon)
"""
