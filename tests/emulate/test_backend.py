"""Generic operations give what AMD's back end makes of them, not what the host would."""

import gmpy2
import ml_dtypes
import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

TYPES = {
    "half": np.float16,
    "bfloat": ml_dtypes.bfloat16,
    "float": np.float32,
    "double": np.float64,
}
SUFFIXES = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}
MULTIPLY_ADD = "%p = fmul float %x, %y\n%r = fadd float %p, %z"


def floats(*values):
    return np.array(values, np.float32)


def patterns(type, seed=0, count=50_000):
    """Values of every exponent, after some special ones."""
    dtype = np.dtype(TYPES[type])
    random = np.random.default_rng(seed)
    info = ml_dtypes.finfo(dtype)
    special = [0, inf, nan, 1, float(info.smallest_subnormal), float(info.tiny), float(info.max)]
    special = random.choice([*special, *np.negative(special)], 1000).astype(dtype)
    return np.concatenate([special, np.frombuffer(random.bytes(count * dtype.itemsize), dtype)])


def assert_same(got, expected):
    got, expected = got.astype(np.float64), expected.astype(np.float64)
    assert_array_equal(got, expected)
    assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


@pytest.mark.parametrize("type", TYPES)
def test_arithmetic_is_correctly_rounded(emulate, type):
    x, y = patterns(type), patterns(type, 1)
    for opcode, function in {"fsub": np.subtract, "fmul": np.multiply, "fdiv": np.divide}.items():
        assert_same(emulate(f"%r = {opcode} {type} %x, %y", type)(x, y), function(x, y))


@pytest.mark.parametrize("type", ["float", "double"])
def test_ldexp_and_frexp_are_exact(emulate, type):
    x, suffix = patterns(type), SUFFIXES[type]
    reach = 2.5 * np.finfo(x.dtype).maxexp
    n = np.random.default_rng(1).uniform(-reach, reach, len(x)).astype(x.dtype)
    n[:100] = np.copysign(1e30, n[:100])
    ldexp = f"""%n = fptosi {type} %y to i32
        %r = call {type} @llvm.ldexp.{suffix}.i32({type} %x, i32 %n)"""
    assert_same(emulate(ldexp, type)(x, n), np.ldexp(x, n.clip(-9999, 9999).astype(np.int32)))
    frexp = f"""%p = call {{ {type}, i32 }} @llvm.frexp.{suffix}.i32({type} %x)
        %r = extractvalue {{ {type}, i32 }} %p, """
    mantissa, exponent = np.frexp(x)
    assert_same(emulate(frexp + "0", type)(x), mantissa)
    assert_array_equal(
        emulate(frexp + "1", type, "i32")(x, out=np.int32), np.where(np.isfinite(x), exponent, 0)
    )


@pytest.mark.parametrize("type", ["half", "bfloat"])
def test_fp64_rounds_once_to_16_bits(emulate, type):
    lower = np.arange(0x7B00, dtype=np.uint16)
    below, above = (each.view(TYPES[type]) for each in (lower, lower + 1))
    middle = (below.astype(np.float64) + above.astype(np.float64)) / 2
    narrow = emulate(f"%r = fptrunc double %x to {type}", "double", type)
    assert_same(narrow(np.nextafter(middle, 0), out=below.dtype), below)
    assert_same(narrow(np.nextafter(middle, inf), out=below.dtype), above)
    assert_same(narrow(-middle, out=below.dtype), -np.where(lower % 2, above, below))


def test_fp16_fma_rounds_once(emulate):
    x, y, z = (patterns("half", seed, 20_000) for seed in range(3))
    with gmpy2.ieee(16):
        expected = [float(gmpy2.fma(*map(float, row))) for row in zip(x, y, z, strict=True)]
    fma = emulate("%r = call half @llvm.fma.f16(half %x, half %y, half %z)", "half")
    assert_same(fma(x, y, z), np.array(expected))


def test_every_class_is_told_apart(emulate):
    nans = np.array([0xFF800001, 0x7FC00000], np.uint32).view(np.float32)
    x = np.concatenate([nans, floats(-inf, -1, -1e-40, -0.0, 0, 1e-40, 2.0**-126, inf)])
    for bit in range(10):
        body = f"""%is = call i1 @llvm.is.fpclass.f32(float %x, /* (nan) */ i32 {1 << bit})
            %r = uitofp i1 %is to float"""
        assert np.flatnonzero(emulate(body)(x)) == [bit]


def test_minimum_ignores_either_nan_and_orders_zeros(emulate):
    x, y = floats(nan, 1, 0, -0.0, 2), floats(1, nan, -0.0, 0, 2)
    y.view(np.uint32)[4] = 0x7FA00000
    body = "%r = call float @llvm.{}.f32(float %x, float %y)"
    assert_same(emulate(body.format("minnum"))(x, y), floats(1, 1, -0.0, -0.0, 2))
    assert_same(emulate(body.format("maxnum"))(x, y), floats(1, 1, 0, 0, 2))
    assert_same(emulate(body.format("maximum"))(x, y), floats(nan, nan, 0, 0, nan))


def test_a_conversion_to_integer_saturates(emulate):
    convert = emulate("%r = fptosi float %x to i32", result="i32")
    assert list(convert(floats(1e20, -inf, nan, -1.9), out=np.int32)) == [
        2**31 - 1,
        -(2**31),
        0,
        -1,
    ]


@pytest.mark.parametrize(
    ("body", "fused", "rounds_once"),
    [
        (MULTIPLY_ADD, True, True),
        (MULTIPLY_ADD, False, False),
        (MULTIPLY_ADD.replace(" float", " contract float"), False, True),
        ("%p = fmul float %x, %y\n%n = fneg float %p\n%r = fsub float %z, %n", True, True),
        (MULTIPLY_ADD.replace("\n", "\nbr label %next\nnext:\n"), True, False),
        ("%r = call float @llvm.fmuladd.f32(float %x, float %y, float %z)", False, True),
    ],
)
def test_when_a_product_fuses_with_a_sum(emulate, body, fused, rounds_once):
    got = emulate(body, fused=fused)(floats(1 + 2**-23), floats(1 - 2**-23), floats(-1))
    assert got == (-(2**-46) if rounds_once else 0)


@pytest.mark.parametrize(("second", "rounds_once"), [(1, True), (3, False)])
def test_a_packed_product_fuses_only_as_a_whole_pair(emulate, second, rounds_once):
    pairs = (f"%{n}s = insertelement <2 x float> poison, float %{n}, i64 0\n" for n in "xyz")
    body = f"""{"".join(pairs)}%p = fmul <2 x float> %xs, %ys
        %q = shufflevector <2 x float> %p, <2 x float> %xs, <2 x i32> <i32 0, i32 {second}>
        %sum = fadd <2 x float> %q, %zs
        %r = extractelement <2 x float> %sum, i64 0"""
    got = emulate(body, fused=True)(floats(1 + 2**-23), floats(1 - 2**-23), floats(-1))
    assert got == (-(2**-46) if rounds_once else 0)


def test_flush_mode_reaches_fp32_arithmetic_and_nothing_else(emulate):
    def flushing(body, type="float"):
        return emulate(body, type, subnormals="preserve-sign")

    x, y = floats(1e-40, -1e-30), floats(1e30, 1e-10)
    assert_same(flushing("%r = fmul float %x, %y")(x, y), floats(0, -0.0))
    assert flushing("%c = fcmp oeq float %x, 0.0\n%r = uitofp i1 %c to float")(x[:1]) == 1
    assert_same(flushing("%r = fneg float %x")(x), -x)
    assert flushing("%r = fadd double %x, %x", "double")(np.array([5e-324])) == 1e-323


@pytest.mark.parametrize("type", TYPES)
def test_frem_is_exact_where_the_assembly_has_the_long_expansion(emulate, type):
    x, y = patterns(type), patterns(type, 1)
    frem = emulate(f"%r = frem {type} %x, %y", type, assembly="v_frexp_mant_f32_e32 v1, v0")
    assert_same(frem(x, y), np.fmod(x.astype(np.float64), y.astype(np.float64)))


def test_frem_truncates_a_rounded_quotient_where_the_assembly_does(emulate):
    frem = emulate("%r = frem float %x, %y", assembly="v_trunc_f32_e32 v1, v0")
    got = frem(floats(7, 1, 1), floats(4, 0.1, inf))
    assert_array_equal(got, floats(3, 1 - 10 * float(np.float32(0.1)), nan))


def worst_ulp(got, true):
    return (abs(got - true) / np.spacing(abs(true).astype(np.float32))).max()


@pytest.mark.parametrize(
    ("name", "x", "ulp"),
    [
        ("exp", np.linspace(-103, 88, 9999), 1),
        ("exp2", np.linspace(-149, 127, 9999), 1),
        *((name, np.geomspace(1e-45, 3e38, 9999), 2) for name in ("log", "log2", "log10")),
    ],
)
def test_expansions_scale_subnormals_around_the_instruction(emulate, name, x, ulp):
    x = x.astype(np.float32)
    got = emulate(f"%r = call float @llvm.{name}.f32(float %x)")(x)
    assert worst_ulp(got, getattr(np, name)(x.astype(np.float64))) <= ulp


@pytest.mark.parametrize("subnormals", ["ieee", "preserve-sign"])
def test_a_division_that_may_be_inexact_is(emulate, subnormals):
    x, y = np.random.default_rng(0).uniform(1e30, 3e38, (2, 9999)).astype(np.float32)
    got = emulate("%r = fdiv float %x, %y, !fpmath !7", subnormals=subnormals)(x, y)
    assert 1 < worst_ulp(got, x.astype(np.float64) / y) < 2.5
