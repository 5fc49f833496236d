"""AMD's own instructions keep to their documented error and special values."""

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

SIGNALLING = np.uint32(0x7FA00000).view(np.float32)
TRUE_VALUES = {
    "exp2": np.exp2,
    "log": np.log2,
    "rcp": lambda x: 1 / x,
    "rsq": lambda x: 1 / np.sqrt(x),
    "sqrt": np.sqrt,
}


def floats(*values):
    return np.array(values, np.float32)


def instruction(emulate, name):
    return emulate(f"%r = call float @llvm.amdgcn.{name}.f32(float %x)")


@pytest.mark.parametrize("name", TRUE_VALUES)
def test_an_approximation_is_within_one_ulp_but_not_correctly_rounded(emulate, name):
    x = np.arange(0, 1 << 32, 2039, dtype=np.uint32).view(np.float32)
    true = TRUE_VALUES[name](x.astype(np.float64))
    normal = (abs(x) >= 2.0**-126) & (abs(true) >= 2.0**-126) & (abs(true) < 3.4e38)
    x, true = x[normal], true[normal]
    error = abs(instruction(emulate, name)(x) - true) / np.ldexp(1.0, np.frexp(true)[1] - 24)
    assert 0.6 < error.max() < 1


@pytest.mark.parametrize(
    ("name", "results"),
    {
        "exp2": (1, 1, 1, 1, inf, 0, nan, 0.5, 16),
        "log": (-inf, -inf, -inf, -inf, inf, nan, nan, nan, 2),
        "rcp": (inf, -inf, inf, -inf, 0, -0.0, nan, -1, 0.25),
        "rsq": (inf, -inf, inf, -inf, 0, nan, nan, nan, 0.5),
        "sqrt": (0, -0.0, 0, -0.0, inf, nan, nan, nan, 2),
    }.items(),
)
def test_special_and_subnormal_inputs(emulate, name, results):
    got = instruction(emulate, name)(floats(0, -0.0, 1e-40, -1e-40, inf, -inf, nan, -1, 4))
    assert list(map(str, got)) == list(map(str, floats(*results)))


def test_results_overflow_and_flush_at_the_ends_of_the_normal_range(emulate):
    below_128, _, lowest, flushed = results = instruction(emulate, "exp2")(
        floats(127.99999, 128, -126, -126.00001)
    )
    assert below_128 < results[1] == inf
    assert (lowest, flushed) == (2.0**-126, 0)
    assert_array_equal(instruction(emulate, "rcp")(floats(2.0**126, 2.0**127)), [2.0**-126, 0])


def test_the_fp64_reciprocal_has_single_precision(emulate):
    x = np.linspace(1, 2, 1000)
    error = abs(emulate("%r = call double @llvm.amdgcn.rcp.f64(double %x)", "double")(x) * x - 1)
    assert 2**-25 < error.max() < 2**-23


def test_the_median_of_three_with_a_nan(emulate):
    med3 = emulate("%r = call float @llvm.amdgcn.fmed3.f32(float %x, float %y, float %z)")
    got = med3(floats(5, nan, SIGNALLING, 1), floats(1, 1, 1, 2), floats(2, 2, 2, SIGNALLING))
    assert_array_equal(got, [2, 1, 2, nan])


def test_inline_assembly_of_one_known_instruction(emulate):
    x = np.linspace(-9, 9, 100, dtype=np.float32)
    inline = emulate('%r = tail call float asm "v_exp_f32 $0, $1;", "=v,v"(float %x) #3')
    assert_array_equal(inline(x), instruction(emulate, "exp2")(x))
