"""The judging rule, written once for both NumPy and Triton.

On a CPU these functions run as they are. For a GPU their source is copied into a Triton module
in which `xp` is triton.language. So they use only operators, `xp.where`, `xp.abs`, each other and
the two primitives imported below, and they take their constants from `Limits`.

Values are wider than the op's dtype: fp64, or long double for an fp64 op.
"""

from typing import Any, NamedTuple

import numpy as xp

from kernels.judge.primitives import in_ulp, negative

Array = Any

KEPT, NAN, INFINITY, ZERO_SIGN, SUBNORMAL, ACCURACY, RANGE = range(7)
OUTCOMES = 128
"""An outcome holds the candidate's kind in bits 0-2, the base's in 3-5, and `new` in bit 6."""


class Limits(NamedTuple):
    """A contract and its dtypes, as numbers."""

    ulp: float
    growth: float
    absolute: float
    relative: float
    low: float
    high: float
    smallest_input: float
    """The least normal operand."""
    smallest: float
    """The least normal result."""
    overflow: float
    """The power of two after the greatest finite result."""
    epsilon: float
    infinity: float
    exact: bool
    narrow_result: bool
    """The result has fewer bits than fp64."""
    has_growth: bool
    has_absolute: bool
    has_relative: bool
    bounded: bool
    may_flush: bool
    zero_sign: bool


def at_most(value: Array, limit: Array) -> Array:
    return xp.where(value < limit, value, limit)


def flush(operand: Array, limits: Limits) -> Array:
    return xp.where(xp.abs(operand) < limits.smallest_input, operand * 0, operand)


def budget(exact: Array, x: Array, limits: Limits) -> Array:
    """The error allowed, in ulp."""
    allowed = limits.ulp
    if limits.has_growth:
        # An exponential has left every dtype's range before |x| reaches 2048.
        allowed = allowed + limits.growth * at_most(xp.abs(x), 2048)
    if limits.has_absolute:
        allowed = allowed + in_ulp(limits.absolute, exact, limits)
    if limits.has_relative:
        size = at_most(xp.abs(exact), limits.overflow)
        allowed = allowed + in_ulp(limits.relative * size, exact, limits)
    return allowed


def screen(got: Array, exact: Array, x: Array, limits: Limits) -> tuple[Array, Array]:
    """A quick test that passes most results and no breach, and the error of those it passes."""
    error = in_ulp(xp.abs(got - exact), exact, limits)
    good = (error < budget(exact, x, limits)) | (got == exact)
    good = good & ((negative(got) == negative(exact)) | (error > 0.5))
    if limits.bounded:
        good = good & (got >= limits.low) & (got <= limits.high)
    return good | ((got != got) & (exact != exact)), error


def distance(got: Array, exact: Array, limits: Limits) -> Array:
    """The error in ulp. An infinite result counts as the value after the greatest finite one."""
    beyond = xp.where(negative(got), -limits.overflow, limits.overflow)
    infinite = xp.abs(got) == limits.infinity
    error = in_ulp(xp.abs(xp.where(infinite, beyond, got) - exact), exact, limits)
    overflowed = infinite & (xp.abs(exact) >= limits.overflow) & (negative(got) == negative(exact))
    return xp.where(overflowed | ((got != got) & (exact != exact)), 0, error)


def within(error: Array, allowed: Array, odd: Array, limits: Limits) -> Array:
    good = error <= allowed
    if limits.exact:
        good = good & ~((error == allowed) & odd)  # A tie must go to the even neighbour.
    return good


def underflowed(got: Array, exact: Array, x: Array, limits: Limits) -> Array:
    """Zero stands where a subnormal result would have been within budget."""
    reach = limits.smallest + budget(exact, x, limits) * limits.smallest * limits.epsilon
    return (got == 0) & (xp.abs(exact) < reach)


def breach(
    got: Array, odd: Array, exact: Array, flushed: Array, x: Array, limits: Limits
) -> tuple[Array, Array]:
    """The kind of breach, and the error. `flushed` is the true value for flushed operands."""
    error = distance(got, exact, limits)
    good = within(error, budget(exact, x, limits), odd, limits)
    as_flushed = within(distance(got, flushed, limits), budget(flushed, x, limits), odd, limits)
    as_flushed |= underflowed(got, exact, x, limits) | underflowed(got, flushed, x, limits)
    infinite = (xp.abs(got) == limits.infinity) | (xp.abs(exact) >= limits.overflow)

    kind = xp.where(good, KEPT, ACCURACY)
    if limits.zero_sign:
        is_zero = (got == 0) & (error <= 0.5)
        kind = xp.where(is_zero & (negative(got) != negative(exact)), ZERO_SIGN, kind)
    outside = (got < limits.low) | (got > limits.high)
    kind = xp.where(outside, RANGE, kind)
    kind = xp.where(~good & infinite, INFINITY, kind)
    kind = xp.where((got != got) != (exact != exact), NAN, kind)
    if limits.may_flush:
        signed_as_flushed = (kind == ZERO_SIGN) & (negative(got) == negative(flushed))
        kind = xp.where((as_flushed & ~good & ~outside) | signed_as_flushed, KEPT, kind)
        error = xp.where(as_flushed & ~good, 0, error)
    else:
        kind = xp.where(as_flushed & ~good, SUBNORMAL, kind)
    return kind, error


def outcome(kind: Array, error: Array, base_kind: Array, base_error: Array) -> Array:
    """A breach is new unless the base has one as bad: NaN, then infinity, then by error."""
    rank = (kind == NAN) * 2 + (kind == INFINITY) * 1
    base_rank = (base_kind == NAN) * 2 + (base_kind == INFINITY) * 1
    larger = (error > base_error) | ((error != error) & (base_error == base_error))
    worse = (rank > base_rank) | ((rank == base_rank) & larger)
    new = (kind != KEPT) & ((base_kind == KEPT) | worse)
    return kind + base_kind * 8 + new * 64


def measured(error: Array, kind: Array, limits: Limits) -> Array:
    """The error where it is a number worth reporting, and zero elsewhere."""
    return xp.where((error < limits.infinity) & (kind != INFINITY), at_most(error, 1e38), 0)


def differs(got: Array, base: Array) -> Array:
    """Two results are not the same value. All NaNs are one value, and the zeros are two."""
    same = (got == base) & (negative(got) == negative(base))
    return ~(same | ((got != got) & (base != base)))
