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
        power.clip(limits.smallest, 2.0**1022, out=power)
        np.subtract(_BIAS_TWICE, power.view(np.uint64), out=power.view(np.uint64))
        power *= length
        power *= 1 / limits.epsilon
        return power
    size = np.fmin(np.fmax(np.abs(exact), limits.smallest), limits.overflow)
    return length * np.ldexp(2 / limits.epsilon, -np.frexp(size)[1])


TRITON = """
@triton.jit
def high_word(value):
    return (value.to(tl.int64, bitcast=True) >> 32).to(tl.int32)


@triton.jit
def from_high_word(word):
    return (word.to(tl.int64) << 32).to(tl.float64, bitcast=True)


@triton.jit
def negative(value):
    return high_word(value) < 0


@triton.jit
def in_ulp(length, exact, limits):
    power = tl.maximum(high_word(exact) & 0x7FF00000, high_word(limits.smallest))
    if limits.narrow_result:
        scaled = length * from_high_word(high_word(1 / limits.epsilon) + 0x3FF00000 - power)
    else:
        inverse = from_high_word(0x7FE00000 - tl.minimum(power, 0x7FD00000))
        scaled = length * inverse * (1 / limits.epsilon)
    return scaled
"""
