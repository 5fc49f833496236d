"""The fp64 references are held to MPFR, and MPFR as we call it to mpmath."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest

from kernels.catalogue import ATEN, TRITON
from kernels.dtypes import BF16, FP16, FP32, FP64
from kernels.errors import InputError
from kernels.formula import FUNCTIONS, OPERANDS, translate
from kernels.judge import reference, wide
from kernels.judge.bits import decode, encode
from kernels.judge.inputs import sample, special_values
from kernels.judge.shortcuts import HUGE, TINY, shortcuts
from kernels.signature import Signature

CONTRACTS = {op.contract.reference: op for op in (*TRITON.values(), *ATEN.values())}
del CONTRACTS["nextafter(x, y)"]  # The one formula whose value depends on the dtype.


def some_inputs(dtype, arity, count):
    columns = sample(Signature(dtype, arity, dtype))
    special = np.all([np.isin(each, special_values(dtype)) for each in columns], axis=0)
    random = np.random.default_rng(1)
    chosen = [
        *random.permutation(np.flatnonzero(special))[:count],
        *random.choice(len(special), count),
    ]
    return [decode(each[chosen], dtype) for each in columns]


@pytest.mark.parametrize("formula", CONTRACTS)
def test_fp64_reference_agrees_with_mpfr(formula):
    op = CONTRACTS[formula]
    operands = some_inputs(FP32, op.arity, 1000)
    if op.contract.domain:
        inside = reference.evaluate(op.contract.domain, operands, FP32) != 0
        operands = [each[inside] for each in operands]
    ours = reference.evaluate(formula, operands, FP32)
    with np.errstate(all="ignore"):
        true = wide.compute(formula, operands).astype(np.float64)
        ours, true = (np.where(abs(each) > 1e60, each * np.inf, each) for each in (ours, true))
    # A reference may use up a hundredth of an fp32 ulp, or of the op's absolute budget.
    np.testing.assert_allclose(ours, true, rtol=1e-9, atol=op.contract.absolute / 100 + 1e-60)
    if op.contract.zero_sign:
        zeros = true == 0
        assert (np.signbit(ours[zeros]) == np.signbit(true[zeros])).all()


@pytest.mark.parametrize("formula", [each for each in CONTRACTS if any(shortcuts(each))])
def test_a_shortcut_is_the_true_value_in_fp64(formula):
    (x,) = some_inputs(FP32, 1, 500)
    x = np.concatenate([x, [TINY * 0.999, -TINY * 0.999, HUGE, -HUGE]])
    ranges = (abs(x) < TINY, (abs(x) >= HUGE) & np.isfinite(x))
    for shortcut, inside in zip(shortcuts(formula), ranges, strict=True):
        if shortcut:
            true = encode(wide.compute(formula, [x[inside]]), FP64)
            assert (encode(reference.evaluate(shortcut, [x[inside]], FP32), FP64) == true).all()


MPMATH = {
    "erfinv": mpmath.erfinv,
    "erfcx": lambda x: mpmath.exp(x * x) * mpmath.erfc(x),
    "i0": lambda x: mpmath.besseli(0, x),
    "i1": lambda x: mpmath.besseli(1, x),
    "lgamma": lambda x: mpmath.log(abs(mpmath.gamma(x))),
    "tanh": mpmath.tanh,
    "log1p": mpmath.log1p,
}


@pytest.mark.parametrize("name", MPMATH)
def test_wide_reference_has_more_bits_than_fp64(name):
    points = [1e-300, 1e-9, 0.3, -0.3, 0.75, -0.999999, 1 - 2**-53]
    points += {"erfinv": [], "erfcx": [-20.0, 9.9, 10.1, 1001.0, 1e9]}.get(
        name, [3.0, 31.9, 32.1, 700.0]
    )
    values = wide.compute(f"{name}(x)", [np.array(points)])
    with mpmath.workprec(300):
        for point, value in zip(points, values, strict=True):
            top, bottom = value.as_integer_ratio()
            assert abs(mpmath.mpf(top) / bottom / MPMATH[name](mpmath.mpf(point)) - 1) < 2**-62


@pytest.mark.parametrize("dtype", [BF16, FP16, FP32, FP64], ids=lambda dtype: dtype.name)
def test_fma_reference_does_not_round_twice(dtype):
    ulp = 2.0**-dtype.fraction_bits
    x, y, z = 1 + 3 * ulp, 1.5, dtype.smallest_normal * ulp  # A tie, broken by the least addend.
    operands = [np.array([value, value]) for value in (x, y)] + [np.array([z, -z])]
    if dtype is FP64:
        values = wide.compute("fma(x, y, z)", operands)
    else:
        values = reference.evaluate("fma(x, y, z)", operands, dtype)
    rounded = map(Fraction, decode(encode(values, dtype), dtype))
    tie = Fraction(x) * Fraction(y)
    assert [value - tie for value in rounded] == [Fraction(ulp) / 2, -Fraction(ulp) / 2]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_takes_every_special_value(name):
    formula = f"{name}({', '.join(OPERANDS[: FUNCTIONS[name]])})"
    operands = some_inputs(FP64, FUNCTIONS[name], 150)
    narrow, true = reference.evaluate(formula, operands, FP64), wide.compute(formula, operands)
    tame = np.all([~(np.isfinite(each) & (abs(each) > 100)) for each in operands], axis=0)
    assert (np.isnan(narrow) == np.isnan(true))[tame].all()


@pytest.mark.parametrize(
    "formula", ["x ** 2", "__import__('os')", "x.real", "tanh(x, y)", "w", "", "1 < x < 2", "'a'"]
)
def test_a_formula_outside_the_language_is_refused(formula):
    with pytest.raises(InputError, match="Cannot read the formula"):
        translate(formula)
