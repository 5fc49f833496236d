"""The ops as Triton spells them. A new op is one row."""

import math
from dataclasses import fields
from typing import Any

from kernels.catalogue.budgets import (
    APPROXIMATE,
    CUDA,
    FTZ,
    IEEE,
    NVIDIA_APPROXIMATE,
    OPENCL,
    PTX,
    ROUNDED_FP64,
)
from kernels.catalogue.op import Op, Variant, when
from kernels.contracts import Contract
from kernels.dtypes import DTYPES
from kernels.formula import OPERANDS, arity
from kernels.lowering import Source

UNIT = (-1.0, 1.0)
POSITIVE = (0.0, None)
NO_FP64 = ("fp16", "bf16", "fp32")
NO_16_BITS = ("fp32", "fp64")
ONE_TURN = f"abs(x) <= {math.pi}"
MODERATE_DIVISOR = f"(abs(y) >= {2.0**-126}) & (abs(y) <= {2.0**126})"
NOT_NAN = "x == x"


def row(name: str, reference: str, source: str, *variants: Variant, **settings: Any) -> Op:
    """An op that by default is a call of its name. Settings go to the op or its contract."""
    own = {field.name: settings.pop(field.name) for field in fields(Op) if field.name in settings}
    own.setdefault("expression", f"{name}({', '.join(OPERANDS[: arity(reference)])})")
    contract = Contract(reference=reference, source=source, **settings)
    return Op(name, contract=contract, variants=variants, **own)


def library(name: str, reference: str, source: str, *variants: Variant, **settings: Any) -> Op:
    return row(f"libdevice.{name}", reference, source, FTZ, *variants, **settings)


def fast(name: str, reference: str, source: str, **settings: Any) -> Op:
    settings = {"subnormals": "flush", "dtypes": NO_FP64} | settings
    return row(f"libdevice.fast_{name}", reference, source, **settings)


def _tanh_instruction(suffix: str, register: str) -> Source:
    return Source(
        expression=f'tl.inline_asm_elementwise("tanh.approx.{suffix} $0, $1;",'
        f' "={register},{register}", [x], dtype=x.dtype, is_pure=True, pack=1)'
    )


BESSEL = {"ulp": 9.5, "absolute": 2.2e-6}
BESSEL_FP64 = when("fp64", "its fp64 table", ulp=7.5, absolute=5e-12)
AS_ERF_ON_AMD = when("amd", "AMD states no bound, so it has that of erf", ulp=16)
EXP_BY_EXP2 = when("fp32", "made from exp2, as CUDA's __expf is", growth=1.173)
LGAMMA_DOMAIN = "(x > -2.2637) | (x < -23.0001) | (x != x)"

OPERATORS = (
    row("neg", "-x", IEEE, expression="-x", narrow=True),
    row("add", "x + y", IEEE, expression="x + y", narrow=True),
    row("sub", "x - y", IEEE, expression="x - y", narrow=True),
    row("mul", "x * y", IEEE, expression="x * y", narrow=True),
    row("div", "x / y", OPENCL, ROUNDED_FP64, expression="x / y", ulp=2.5),
    row("mod", "fmod(x, y)", IEEE, FTZ, expression="x % y"),
    row("minimum", "fmin(x, y)", IEEE, expression="tl.minimum(x, y)", narrow=True, zero_sign=False),
    row("maximum", "fmax(x, y)", IEEE, expression="tl.maximum(x, y)", narrow=True, zero_sign=False),
)

CASTS = tuple(
    row(
        f"to_{dtype.name}",
        "x",
        IEEE,
        expression=f"x.to(tl.{dtype.long_name})",
        dtypes=tuple(name for name in DTYPES if name != dtype.name),
        narrow=True,
        result=dtype,
    )
    for dtype in DTYPES.values()
)

MATH = (
    row("tl.abs", "abs(x)", IEEE, narrow=True),
    row("tl.ceil", "ceil(x)", IEEE, FTZ),
    row("tl.floor", "floor(x)", IEEE, FTZ),
    row("tl.fma", "fma(x, y, z)", IEEE, narrow=True),
    row("tl.div_rn", "x / y", IEEE, dtypes=NO_FP64),
    row("tl.fdiv", "x / y", OPENCL, ROUNDED_FP64, ulp=2.5),
    row("tl.sqrt_rn", "sqrt(x)", IEEE, dtypes=NO_FP64),
    row("tl.sqrt", "sqrt(x)", OPENCL, NVIDIA_APPROXIMATE, ROUNDED_FP64, ulp=3),
    row("tl.rsqrt", "1 / sqrt(x)", OPENCL, NVIDIA_APPROXIMATE, ulp=2),
    row("tl.exp", "exp(x)", OPENCL, EXP_BY_EXP2, ulp=3, bounds=POSITIVE),
    row("tl.exp2", "exp2(x)", OPENCL, NVIDIA_APPROXIMATE, ulp=3, bounds=POSITIVE),
    row("tl.log", "log(x)", OPENCL, FTZ, ulp=3),
    row("tl.log2", "log2(x)", OPENCL, FTZ, ulp=3),
    row("tl.sin", "sin(x)", OPENCL, FTZ, ulp=4, bounds=UNIT),
    row("tl.cos", "cos(x)", OPENCL, FTZ, ulp=4, bounds=UNIT),
    row("tl.erf", "erf(x)", OPENCL, FTZ, ulp=16, bounds=UNIT),
    row("tl.sigmoid", "1 / (1 + exp(-x))", f"exp's and division's, from {OPENCL}",
        EXP_BY_EXP2, ulp=6, subnormals="flush", bounds=(0, 1)),
)  # fmt: skip

LIBDEVICE = (
    library("abs", "abs(x)", IEEE),
    library("ceil", "ceil(x)", IEEE),
    library("floor", "floor(x)", IEEE),
    library("trunc", "trunc(x)", IEEE),
    library("round", "round(x)", IEEE),
    library("rint", "rint(x)", IEEE),
    library("nearbyint", "rint(x)", IEEE),
    library("llrint", "rint(x)", IEEE, domain="abs(x) < 9e18", zero_sign=False),
    library("ilogb", "logb(x)", IEEE, domain="(x != 0) & (abs(x) < inf)"),
    library("isinf", "abs(x) == inf", IEEE, predicate=True),
    library("isnan", "x != x", IEEE, predicate=True),
    library("signbit", "copysign(1, x) < 0", IEEE, predicate=True, domain=NOT_NAN),
    library("copysign", "copysign(x, y)", IEEE, domain="y == y"),
    library("nextafter", "nextafter(x, y)", IEEE, dtypes=NO_16_BITS),
    library("ldexp", "x * exp2(trunc(y))", IEEE, domain="abs(y) < 800",
            expression="libdevice.ldexp(x, y.to(tl.int32))", dtypes=NO_16_BITS),
    library("fmod", "fmod(x, y)", IEEE),
    library("fma", "fma(x, y, z)", IEEE, dtypes=NO_16_BITS),
    library("sqrt", "sqrt(x)", OPENCL, ROUNDED_FP64, ulp=3),
    library("rsqrt", "1 / sqrt(x)", OPENCL, ulp=2),
    library("hypot", "hypot(x, y)", OPENCL, ulp=4),
    library("pow", "pow(x, y)", OPENCL, ulp=16),
    library("exp", "exp(x)", OPENCL, ulp=3, bounds=POSITIVE),
    library("exp2", "exp2(x)", OPENCL, ulp=3, bounds=POSITIVE),
    library("expm1", "expm1(x)", OPENCL, ulp=3, bounds=(-1, None)),
    library("log", "log(x)", OPENCL, ulp=3),
    library("log2", "log2(x)", OPENCL, ulp=3),
    library("log10", "log10(x)", OPENCL, ulp=3),
    library("log1p", "log1p(x)", OPENCL, ulp=2),
    library("sin", "sin(x)", OPENCL, ulp=4, bounds=UNIT),
    library("cos", "cos(x)", OPENCL, ulp=4, bounds=UNIT),
    library("tan", "tan(x)", OPENCL, ulp=5),
    library("asin", "asin(x)", OPENCL, ulp=4),
    library("acos", "acos(x)", OPENCL, ulp=4, bounds=POSITIVE),
    library("atan", "atan(x)", OPENCL, ulp=5),
    library("atan2", "atan2(x, y)", OPENCL, ulp=6),
    library("sinh", "sinh(x)", OPENCL, ulp=4),
    library("cosh", "cosh(x)", OPENCL, ulp=4),
    library("tanh", "tanh(x)", OPENCL, ulp=5, bounds=UNIT),
    library("asinh", "asinh(x)", OPENCL, ulp=4),
    library("acosh", "acosh(x)", OPENCL, ulp=4, bounds=POSITIVE),
    library("atanh", "atanh(x)", OPENCL, ulp=5),
    library("erf", "erf(x)", OPENCL, ulp=16, bounds=UNIT),
    library("erfc", "erfc(x)", OPENCL, ulp=16, bounds=(0, 2)),
    library("erfcx", "erfcx(x)", CUDA, AS_ERF_ON_AMD, ulp=4.5, bounds=POSITIVE),
    library("erfinv", "erfinv(x)", CUDA, when("fp64", "its fp64 table", ulp=5.5), AS_ERF_ON_AMD,
            ulp=2.5),
    library("lgamma", "lgamma(x)", CUDA, ulp=6.5, domain=LGAMMA_DOMAIN),
    library("j0", "j0(x)", CUDA, BESSEL_FP64, **BESSEL, zero_sign=False),
    library("j1", "j1(x)", CUDA, BESSEL_FP64, **BESSEL, zero_sign=False),
    library("y0", "y0(x)", CUDA, BESSEL_FP64, **BESSEL, zero_sign=False),
    library("y1", "y1(x)", CUDA, BESSEL_FP64, **BESSEL, zero_sign=False),
    library("cyl_bessel_i0", "i0(x)", CUDA, ulp=6.5),
    library("cyl_bessel_i1", "i1(x)", CUDA, ulp=6.5),
)  # fmt: skip

FAST = (
    fast("tanhf", "tanh(x)", "the approximate contract", **APPROXIMATE, bounds=UNIT),
    fast("dividef", "x / y", CUDA, ulp=2.5, domain=MODERATE_DIVISOR),
    fast("expf", "exp(x)", CUDA, ulp=2.5, growth=1.173, bounds=POSITIVE),
    fast("exp10f", "pow(10, x)", CUDA, ulp=2.5, growth=2.97, bounds=POSITIVE),
    fast("logf", "log(x)", CUDA, ulp=3.5, absolute=2**-21.41),
    fast("log2f", "log2(x)", CUDA, ulp=2.5, absolute=2**-22),
    fast("log10f", "log10(x)", CUDA, ulp=3.5, absolute=2**-24),
    fast("sinf", "sin(x)", CUDA, absolute=2**-21.41, domain=ONE_TURN, bounds=UNIT),
    fast("cosf", "cos(x)", CUDA, absolute=2**-21.19, domain=ONE_TURN, bounds=UNIT),
)  # fmt: skip

# As JAX's Pallas lowers it for each vendor.
APPROX_TANH = row(
    "approx_tanh",
    "tanh(x)",
    "the approximate contract",
    when("nvidia fp32", f"tanh.approx.f32 in the {PTX}", absolute=0, relative=2**-11),
    when("nvidia fp16", f"tanh.approx.f16 in the {PTX}", absolute=2**-10.987),
    when("nvidia bf16", f"tanh.approx.bf16 in the {PTX}", absolute=2**-8),
    when("fp64", f"OCML's tanh, from {OPENCL}", absolute=0, ulp=5, subnormals="keep"),
    **APPROXIMATE,
    bounds=UNIT,
    expression="libdevice.fast_tanhf(x)",
    narrow=True,
    vendor_dtypes={"nvidia": NO_FP64},
    spellings={
        ("nvidia", "fp16"): _tanh_instruction("f16", "h"),
        ("nvidia", "bf16"): _tanh_instruction("bf16", "h"),
        ("nvidia", "fp32"): _tanh_instruction("f32", "f"),
        ("amd", "fp16"): Source(expression="libdevice.fast_tanhf(x)", widen=True),
        ("amd", "bf16"): Source(expression="libdevice.fast_tanhf(x)", widen=True),
        ("amd", "fp64"): Source(expression="libdevice.tanh(x)"),
    },
)

TRITON = {op.name: op for op in (*OPERATORS, *CASTS, *MATH, *LIBDEVICE, *FAST, APPROX_TANH)}
