"""The rule against exact arithmetic, and its quick paths against its slow one."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernels.catalogue import TRITON
from kernels.contracts import Contract
from kernels.dtypes import DTYPES, FP16, FP32
from kernels.judge import rule
from kernels.judge.bits import bits_type, decode, encode
from kernels.judge.host import judge, true_values
from kernels.judge.inputs import sample
from kernels.judge.question import Question
from kernels.judge.tally import BANDS, Tally
from kernels.signature import Signature
from kernels.speed import slowdown


def breaches(question, inputs, got):
    judge(tally := Tally(), question, inputs, [got])
    return tally.count[:, 1:].sum()


@given(
    st.integers(0, 0x5BFF), st.integers(0, 0x5BFF), st.integers(-3, 3), st.sampled_from([0, 1, 2.5])
)
def test_a_product_is_judged_as_exact_arithmetic_would(x, y, steps, ulp):
    inputs = [np.array([each], np.uint16) for each in (x, y)]
    exact = math.prod(Fraction(decode(each, FP16)[0]) for each in inputs)
    rounded = int(encode(float(exact), FP16))
    got = np.array([min(max(rounded + steps, 0), 0x7BFF)], np.uint16)
    unit = Fraction(2) ** (math.frexp(max(exact, FP16.smallest_normal))[1] - 11)
    kept = abs(Fraction(decode(got, FP16)[0]) - exact) <= ulp * unit if ulp else got[0] == rounded
    question = Question(Signature(FP16, 2, FP16), Contract(reference="x * y", ulp=ulp, source=""))
    assert breaches(question, inputs, got) == (0 if kept else 1)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op", ["add", "tl.div_rn", "to_fp16", "to_fp64"])
def test_correct_rounding_is_the_only_answer_to_an_exact_contract(op, dtype):
    signature = Signature.of(TRITON[op], dtype)
    question = Question(signature, TRITON[op].contract)
    inputs = [each[:: len(each) // 3000] for each in sample(signature)]
    exact = true_values(question, [decode(each, signature.dtype, question.wide) for each in inputs])
    right = encode(exact, signature.result)
    assert breaches(question, inputs, right) == 0
    numbers = ~np.isnan(exact)
    inputs, right = [each[numbers] for each in inputs], right[numbers]
    assert breaches(question, inputs, right ^ right.dtype.type(1)) == len(right)


@pytest.mark.parametrize(
    "op", ["libdevice.tanh", "libdevice.fast_expf", "libdevice.fast_tanhf", "tl.sqrt_rn"]
)
@np.errstate(all="ignore")
def test_the_screen_passes_no_breach(op):
    question = Question(Signature.of(TRITON[op], "fp32"), TRITON[op].contract)
    x = decode(sample(question.signature)[0], FP32)
    exact, random = true_values(question, [x]), np.random.default_rng(2)
    bits = encode(exact, FP32) + random.integers(-8, 9, len(x)).astype(np.uint32)
    bits ^= (random.random(len(x)) < 0.1).astype(np.uint32) << 31
    got = decode(bits, FP32)
    passed, _ = rule.screen(got, exact, x, question.limits)
    kind, _ = rule.breach(got, bits & 1 == 1, exact, exact, x, question.limits)
    assert passed.any()
    assert kind.any()
    assert not kind[passed].any()


def test_a_saturated_chunk_counts_as_its_inputs_do_one_by_one():
    question = Question(Signature(FP32, 1, FP32), TRITON["libdevice.tanh"].contract)
    inputs = np.arange(0x50000000, 0x50000040, dtype=bits_type(FP32))
    results = [np.full_like(inputs, 0x7FC00000), np.full_like(inputs, 0x3F7FFFFF)]
    judge(at_once := Tally(), question, [inputs], results, 100)
    singly = Tally()
    for index in range(len(inputs)):
        judge(singly, question, [inputs[[index]]], [each[[index]] for each in results], 100 + index)
    assert at_once.count.sum() == len(inputs)
    for ours, theirs in zip(at_once.tables(), singly.tables(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("op", ["tanh", "exp", "cosh", "expm1", "log1p", "erfc"])
def test_each_band_counts_alone_as_it_does_among_the_others(op):
    """Only a chunk that lies in one band may use a cheaper reference."""
    question = Question(Signature(FP32, 1, FP32), TRITON[f"libdevice.{op}"].contract)
    random, size = np.random.default_rng(3), 2**32 // BANDS
    inside = [0, *random.integers(size, size=6), size - 1]
    chunks = (np.arange(BANDS)[:, None] * size + inside).astype(np.uint32)
    results = encode(true_values(question, [decode(chunks, FP32)]), FP32)
    results += random.integers(-9, 10, chunks.shape).astype(np.uint32)
    judge(together := Tally(), question, [chunks.ravel()], [results.ravel()])
    alone = Tally()
    for band, (chunk, got) in enumerate(zip(chunks, results, strict=True)):
        judge(alone, question, [chunk], [got], band * len(inside))
    assert 0 < together.count[:, 1:].sum() < chunks.size
    for ours, theirs in zip(alone.tables(), together.tables(), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-7)


def test_a_slowdown_must_pass_both_the_threshold_and_the_noise():
    steady, noisy = np.linspace(0.99, 1.01, 7), np.linspace(0.7, 1.3, 7)
    assert slowdown(steady * 1.2, steady, 0.1) == pytest.approx(1.2)
    assert slowdown(steady * 1.05, steady, 0.1) is None
    assert slowdown(noisy * 1.2, noisy, 0.1) is None
    assert slowdown(steady, steady * 2, 0.1) is None
