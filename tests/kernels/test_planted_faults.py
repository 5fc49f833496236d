"""No miss: each fault is compiled into a real kernel, and every executor must catch it."""

import pytest

TANH = "libdevice.tanh(x)"


def nudged(value, steps):
    return f"({value}.to(tl.int32, bitcast=True) + {steps}).to(tl.float32, bitcast=True)"


def found(swept):
    return {(each.kind, each.status): each.count for each in swept.findings}


def first_input(swept):
    return swept.findings[0].examples[0].inputs


def test_a_sound_kernel_has_no_findings(rig):
    swept = rig.sweep("libdevice.tanh", "fp32", None, None)
    assert not swept.findings
    assert swept.changed_outputs == 0
    assert 0.5 < swept.accuracy.worst_ulp <= 5


@pytest.mark.parametrize(
    "where",
    [
        pytest.param("cpu", marks=pytest.mark.slow),
        *(pytest.param(name, marks=pytest.mark.gpu) for name in ("native", "emulated_on_gpu")),
    ],
)
def test_one_wrong_input_among_all(request, where):
    fault = f"tl.where(x.to(tl.int32, bitcast=True) == -0x41234567, {nudged(TANH, 9)}, {TANH})"
    swept = request.getfixturevalue(where).sweep(
        "libdevice.tanh", "fp32", fault, None, exhaustive=True
    )
    assert (swept.inputs, swept.coverage, swept.changed_outputs) == (2**32, "exhaustive", 1)
    assert found(swept) == {("accuracy", "new"): 1}
    assert first_input(swept) == ("0xbedcba99",)


def test_a_lost_zero_sign(rig):
    swept = rig.sweep("libdevice.tanh", "fp16", f"tl.where(x == 0, 0.0, {TANH})", None)
    assert found(swept) == {("zero_sign", "new"): 1}
    example = swept.findings[0].examples[0]
    assert (example.inputs, example.got, example.expected) == (("0x8000",), "0x0000", "0x8000")


def test_a_flush(rig):
    fault = "tl.abs(tl.where(tl.abs(x) < 1.1754943508222875e-38, x * 0, x))"
    swept = rig.sweep("tl.abs", "fp32", fault, None)
    assert set(found(swept)) == {("subnormal", "new")}
    assert first_input(swept) == ("0x00000001",)
    if swept.coverage == "exhaustive":
        assert swept.findings[0].count == 2 * (2**23 - 1)


def test_a_small_loss_of_accuracy(rig):
    fault = f"tl.where((x > 0.25) & (x < 0.5), {nudged(TANH, 5)}, {TANH})"
    swept = rig.sweep("libdevice.tanh", "fp32", fault, None)
    assert set(found(swept)) == {("accuracy", "new")}
    assert 5 < swept.findings[0].severity < 8


def test_a_loss_within_budget_is_counted_and_is_no_breach(rig):
    fault = f"tl.where((x > 0.25) & (x < 0.5), {nudged(TANH, 2)}, {TANH})"
    swept = rig.sweep("libdevice.tanh", "fp32", fault, None)
    assert not swept.findings
    assert swept.changed_outputs > 1000
    assert swept.accuracy.misrounded > swept.base_accuracy.misrounded


def test_a_result_out_of_range_by_less_than_the_budget(rig):
    swept = rig.sweep("libdevice.tanh", "fp32", f"tl.where(x == 37, {nudged(TANH, 1)}, {TANH})")
    assert found(swept) == {("range", "new"): 1}


@pytest.mark.parametrize("skipped", ["x != 1073", "x == x"], ids=["saturated", "nan"])
@pytest.mark.parametrize("dtype", ["fp32", "fp16"])
def test_an_unwritten_output(rig, skipped, dtype):
    def leave_unwritten(text):
        return text.replace("offsets, result)", f"offsets, result, {skipped})")

    swept = rig.sweep("libdevice.tanh", dtype, None, None, edit=leave_unwritten)
    assert {each.status for each in swept.findings} == {"new"}
    assert swept.findings[0].examples[0].got.startswith("0xfb5a")


@pytest.mark.parametrize(("op", "dtype"), [("libdevice.isinf", "fp32"), ("maximum", "fp16")])
def test_an_unwritten_output_where_the_chunk_before_had_the_same_result(rig, op, dtype):
    def leave_unwritten(text):
        return text.replace("offsets, result)", "offsets, result, x != 1073)")

    swept = rig.sweep(op, dtype, None, edit=leave_unwritten)
    assert {each.status for each in swept.findings} == {"new"}


def test_a_fault_that_moves_while_its_count_stays(rig):
    after, before = (f"tl.where(x == {at}, float('nan'), {TANH})" for at in (3, 10))
    swept = rig.sweep("libdevice.tanh", "fp32", after, before)
    assert found(swept) == {("nan", "new"): 1, ("nan", "fixed"): 1}
    assert [each.examples[0].inputs for each in swept.findings] == [
        ("0x40400000",),
        ("0x41200000",),
    ]


@pytest.mark.parametrize(
    ("after", "before", "expected"),
    [
        ("0.5", "0.5", ("accuracy", "inherited")),
        ("0.25", "0.5", ("accuracy", "new")),
        ("0.5", "0.25", ("accuracy", "inherited")),
        ("0.5", "float('nan')", ("accuracy", "inherited")),
        ("float('nan')", "float('inf')", ("nan", "new")),
        ("float('inf')", "0.5", ("infinity", "new")),
    ],
)
def test_a_breach_is_new_unless_the_base_is_as_bad(rig, after, before, expected):
    sides = (f"tl.where(x == 3, {value}, {TANH})" for value in (after, before))
    assert found(rig.sweep("libdevice.tanh", "fp32", *sides)) == {expected: 1}


def test_a_tie_rounded_away_from_even(rig):
    swept = rig.sweep("add", "fp16", "tl.where((x == 2048) & (y == 1), 2050, x + y)")
    assert found(swept) == {("accuracy", "new"): 1}
    assert first_input(swept) == ("0x6800", "0x3c00")


def test_an_fp64_error_of_one_ulp(rig):
    wrong = "(tl.sqrt(x).to(tl.int64, bitcast=True) + 1).to(tl.float64, bitcast=True)"
    swept = rig.sweep("tl.sqrt", "fp64", f"tl.where(x == 37, {wrong}, tl.sqrt(x))", None)
    assert found(swept) == {("accuracy", "new"): 1}
    assert 0.5 < swept.findings[0].severity < 1.5
