"""AMD's instructions, modelled to their documented error.

The fp32 approximations flush subnormals in every mode and stay within 1 ulp. None of them is
correctly rounded, on purpose: a lowering that swaps an exact operation for one must show it.
"""

import math
from functools import cache

import gmpy2

from kernels.emulate.code import Value
from kernels.emulate.formats import flush, is_class, ldexp, narrow, widen

# Minimax fits: (2^f - 1) / f on [-1/2, 1/2], and (log2(1 + f) - f / ln 2) / f^2 on [-0.3, 0.42].
EXP2_SERIES = (0.6931472, 0.24022648, 0.055503596, 0.009618499, 0.001339097, 0.0001532931)
LOG2_SERIES = (
    *(-0.72134733, 0.4808982, -0.36069864, 0.2885714, -0.23956844),
    *(0.20448811, -0.1913813, 0.18707234, -0.110261716),
)
LOG2_E_HIGH, LOG2_E_LOW = 1.4426950216293335, 1.925963e-08
SQRT_HALF_BITS = 0x3F3504F3
SIGNALLING = 1
OVERSHOOT = 1.5
"""Correcting a rounded result by this much of its error misrounds about a third of the inputs."""


def exp2(x: Value) -> Value:
    """v_exp_f32"""
    shifter = 1.5 * 2**23  # Adding it leaves the nearest integer in the lowest bits.
    shifted = x + shifter
    power = _polynomial(x - (shifted - shifter), (1, *EXP2_SERIES))
    scaled = (power.bits() + (shifted.bits() << 23)).viewed("float")
    return (x < 128).choose((x < -126).choose(0, scaled), x + math.inf)


def log2(x: Value) -> Value:
    """v_log_f32"""
    offset = x.bits() - SQRT_HALF_BITS
    exponent = offset.binary("ashr", 23).cast("sitofp", "float")
    fraction = ((offset & 0x7FFFFF) + SQRT_HALF_BITS).viewed("float") - 1
    tail = fraction * _polynomial(fraction, (LOG2_E_LOW, *LOG2_SERIES))
    result = (x < math.inf).choose(exponent + fraction.fma(LOG2_E_HIGH, tail), x)
    return (abs(x) < 2.0**-126).choose(-math.inf, (x < 0).choose(math.nan, result))


def rcp(x: Value) -> Value:
    """v_rcp_f32 and v_rcp_f64"""
    if x.type == "double":
        return _single_precision(x.like(1) / x)
    x = flush(x)
    rounded = x.like(1) / x
    error = (-x).fma(rounded, 1)
    return flush(_unless_nan(rounded.fma(error * OVERSHOOT, rounded), rounded))


def rsq(x: Value) -> Value:
    """v_rsq_f32 and v_rsq_f64"""
    if x.type == "double":
        return _single_precision(x.like(1) / x.call("sqrt"))
    x = flush(x)
    estimate = x.like(1) / x.call("sqrt")
    error = (-(x * estimate)).fma(estimate, 1)
    return _unless_nan(estimate.fma(error * 0.5, estimate), estimate)


def sqrt(x: Value) -> Value:
    """v_sqrt_f32"""
    x = flush(x)
    rounded = x.call("sqrt")
    bits = abs(rounded).bits()
    inverse = (bits.like(0x7EF311C7) - bits).viewed("float")  # 1 / rounded, to within 6%
    error = (-rounded).fma(rounded, x)
    return (x > 0).choose(_unless_nan(error.fma(inverse * (OVERSHOOT / 2), rounded), x), rounded)


def med3(a: Value, b: Value, c: Value) -> Value:
    """v_med3. Given a NaN it is min(min(a, b), c), where a signalling operand gives a quiet NaN."""
    x, y, z = map(widen, (a, b, c))
    low, high = x.call("minimumnum", y), x.call("maximumnum", y)
    median = low.call("maximumnum", high.call("minimumnum", z))
    least = (is_class(a, SIGNALLING) | is_class(b, SIGNALLING)).choose(z, low.call("minimumnum", z))
    least = is_class(c, SIGNALLING).choose(math.nan, least)
    return narrow((x.is_nan() | y.is_nan() | z.is_nan()).choose(least, median), a.type)


def trig_preop(x: Value, segment: Value) -> Value:
    """v_trig_preop_f64: the 53 bits of 2/pi that matter to this segment of x's reduction."""
    code = x.code
    exponent = (abs(x).bits() >> 52).resized("i32")
    shift = (segment & 31) * 53 + (exponent - 1077).call("smax", 0)
    table = code.table("two_over_pi", "i64", _two_over_pi())
    address = code.emit(table.type, f"getelementptr i64, {table}, {(shift >> 3).call('umin', 151)}")
    window = code.emit("i64", f"load i64, {address}") << (shift & 7).resized("i64")
    scale = (exponent >= 1968).choose(128 - 53, exponent.like(-53)) - shift
    return ldexp((window >> 11).cast("sitofp", "double"), scale)


@cache
def _two_over_pi() -> list[str]:
    """The 1201 bits that the hardware holds, as a 64-bit window from each byte on."""
    with gmpy2.context(precision=1400):
        bits = f"{int(gmpy2.floor(2**1202 / gmpy2.const_pi())):01201b}" + "0" * 72
    return [str(int(bits[start : start + 64], 2)) for start in range(0, 152 * 8, 8)]


def _single_precision(x: Value) -> Value:
    """The fp64 approximations are good to 2^29 ulp."""
    return (x.bits() & -(1 << 29)).viewed("double")


def _unless_nan(x: Value, otherwise: Value) -> Value:
    return x.is_nan().choose(otherwise, x)


def _polynomial(x: Value, coefficients: tuple[float, ...]) -> Value:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result.fma(x, coefficient)
    return result
