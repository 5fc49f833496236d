"""Exact operations on floating-point formats, which hosts lack or leave to a runtime library."""

import math

from kernels.emulate.code import FLOATS, SHORT_FLOATS, Code, Value, width


def flush(x: Value) -> Value:
    subnormal = abs(x) < FLOATS[x.type].smallest_normal
    return subnormal.choose(x.like(0).copysign(x), x)


def widen(x: Value) -> Value:
    """A 16-bit float as fp32. Any other value as it is."""
    if x.type not in SHORT_FLOATS:
        return x
    shifted = (x.bits().resized("i32") << 16).viewed("float")
    if x.type == "bfloat":
        return shifted
    half = x.code.emit("half", f"bitcast {x} to half")
    # NVIDIA's conversion drops the sign of a NaN, and AMD's keeps it.
    return x.code.emit("float", f"fpext half {half.text} to float").copysign(shifted)


def narrow(x: Value, type: str) -> Value:
    """fp32 or fp64, rounded once to the nearest value of a format that is no wider."""
    if x.type == type:
        return x
    if type == "float":
        return x.cast("fptrunc", type)
    if x.type == "double":
        x = _round_to_odd(x)
    if type == "half":
        half = x.code.emit(type, f"fptrunc {x} to half")
        return x.code.emit(type, f"bitcast half {half.text} to i16")
    bits = x.bits()
    rounded = x.is_nan().choose(bits | 0x400000, bits + 0x7FFF + ((bits >> 16) & 1))
    return (rounded >> 16).resized("i16").viewed(type)


def _round_to_odd(x: Value) -> Value:
    """fp64 as an fp32 whose last bit records inexactness, so that it may be rounded again."""
    nearest = x.cast("fptrunc", "float")
    back = nearest.cast("fpext", "double")
    truncated = nearest.bits() - (abs(back) > abs(x)).resized("i32")
    return (truncated | back.binary("fcmp one", x).resized("i32")).viewed("float")


def ldexp(x: Value, exponent: Value) -> Value:
    """Three factors span the whole range. The largest comes last, so only it can round."""
    dtype = FLOATS[x.type]
    factors = []
    for _ in range(3):
        step = exponent.call("smax", dtype.min_exponent).call("smin", dtype.max_exponent)
        biased = (step + dtype.max_exponent).resized(f"i{dtype.bits}")
        factors.append((biased << dtype.fraction_bits).viewed(x.type))
        exponent -= step
    return x * factors[2] * factors[1] * factors[0]


def frexp(x: Value) -> tuple[Value, Value]:
    """Zeros, infinities and NaN come back as they are, with exponent 0."""
    dtype = FLOATS[x.type]
    subnormal = abs(x) < dtype.smallest_normal
    bits = abs(subnormal.choose(x * 2.0**64, x)).bits()
    exponent = (bits >> dtype.fraction_bits).resized("i32") + dtype.min_exponent
    exponent = subnormal.choose(exponent - 64, exponent)
    mantissa = (bits & ((1 << dtype.fraction_bits) - 1)) | x.like(0.5).bits()
    ordinary = (abs(x) > 0) & (abs(x) < math.inf)
    return (
        ordinary.choose(mantissa.viewed(x.type).copysign(x), x),
        ordinary.choose(exponent, exponent.like(0)),
    )


def is_class(x: Value, mask: int) -> Value:
    """The test of `llvm.is.fpclass`. Each class is one range of bit patterns."""
    dtype = FLOATS[x.type]
    sign, normal = 1 << (dtype.bits - 1), 1 << dtype.fraction_bits
    infinity = sign - normal
    quiet = infinity + normal // 2
    bits, magnitude = x.bits(), abs(x).bits()
    positive = [(0, 1), (1, normal), (normal, infinity), (infinity, infinity + 1)]
    classes = [
        (magnitude, infinity + 1, quiet),
        (magnitude, quiet, sign),
        *((bits, sign + low, sign + high) for low, high in reversed(positive)),
        *((bits, low, high) for low, high in positive),
    ]
    result = x.code.pattern("i1", 0)
    for bit, (value, low, high) in enumerate(classes):
        if mask >> bit & 1:
            result |= (value - low).binary("icmp ult", high - low)
    return result


def regroup(lanes: list[Value], type: str) -> list[Value]:
    """The bits of a vector, cut into lanes of another type."""
    old, new = width(lanes[0].type), width(type)
    if old >= new:
        return [
            (lane.bits() >> shift if shift else lane.bits()).resized(f"i{new}").viewed(type)
            for lane in lanes
            for shift in range(0, old, new)
        ]
    joined: list[Value] = []
    for index, lane in enumerate(lanes):
        part, shift = lane.bits().resized(f"i{new}"), index * old % new
        joined.append(joined.pop() | (part << shift) if shift else part)
    return [whole.viewed(type) for whole in joined]


def remainder(x: Value, y: Value) -> Value:
    """C's fmod."""
    if "long_division" not in x.code.preamble:
        x.code.preamble["long_division"] = _define_long_division(x.code.preamble)
    defined = (abs(x) < math.inf) & (abs(y) > 0)
    operands = [defined.choose(abs(x), x.like(math.nan)), abs(y)]
    if x.type == "float":
        operands = [each.cast("fpext", "double") for each in operands]
    return narrow(x.code.call("double", "long_division", *operands), x.type).copysign(x)


def _define_long_division(preamble: dict[str, str]) -> str:
    """The remainder of two magnitudes, taking 50 bits of the quotient at a time."""
    code = Code()
    code.preamble = preamble
    rest, divisor = Value(code, "double", "%rest"), Value(code, "double", "%divisor")
    code.lines += [f"define internal double @long_division({rest}, {divisor}) {{"]
    code.emit("void", f"br {rest >= divisor}, label %divide, label %done")
    code.lines += ["done:", f"ret {rest}", "divide:"]
    step = ldexp(divisor, (frexp(rest)[1] - frexp(divisor)[1] - 50).call("smax", 0))
    smaller = (-(rest / step).call("trunc")).fma(step, rest)
    smaller = (smaller < 0).choose(smaller + step, smaller)
    code.emit("void", f"ret {code.call('double', 'long_division', smaller, divisor)}")
    return "\n".join([*code.lines, "}"])
