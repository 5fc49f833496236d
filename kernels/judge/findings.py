"""Turns a sweep's tally into findings, and into the error across the input range."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from kernels.dtypes import Dtype
from kernels.judge import rule
from kernels.judge.bits import Bits, bits_type, decode, encode, float_type, magnitude
from kernels.judge.host import true_values
from kernels.judge.question import Question
from kernels.judge.tally import BAND_BITS, BANDS, Tally
from kernels.report import Accuracy, Band, Example, Finding, Kind, Status

KINDS: dict[int, Kind] = {
    rule.NAN: "nan",
    rule.INFINITY: "infinity",
    rule.RANGE: "range",
    rule.ACCURACY: "accuracy",
    rule.SUBNORMAL: "subnormal",
    rule.ZERO_SIGN: "zero_sign",
}
EXAMPLES = 4

Run = Callable[[Sequence[Bits]], Bits]
InputsAt = Callable[[Bits], Sequence[Bits]]

_OUTCOME = np.arange(rule.OUTCOMES)
_KIND_OF_SIDE = (_OUTCOME & 7, _OUTCOME >> 3 & 7)
_NEW = _OUTCOME >> 6 == 1


def findings(
    tally: Tally, question: Question, inputs_at: InputsAt, sides: Sequence[Run]
) -> Iterator[Finding]:
    occurred = tally.count.any(axis=0)
    for status, kind, outcomes in _classes():
        columns = outcomes & occurred
        if columns.any():
            bands = tally.count[:, columns].any(axis=1)
            inputs = inputs_at(tally.first[:, columns].min(axis=1)[bands])
            run = sides[-1 if status == "fixed" else 0]
            yield Finding(
                kind=kind,
                status=status,
                count=int(tally.count[:, columns].sum()),
                severity=float(tally.severity[:, columns].max()),
                examples=tuple(_examples(question, inputs, run)),
            )


def _classes() -> Iterator[tuple[Status, Kind, NDArray[np.bool_]]]:
    candidate, base = _KIND_OF_SIDE
    yield from (("new", kind, (candidate == code) & _NEW) for code, kind in KINDS.items())
    for code, kind in KINDS.items():
        yield "fixed", kind, (base == code) & (candidate == rule.KEPT)
    yield from (("inherited", kind, (candidate == code) & ~_NEW) for code, kind in KINDS.items())


def _examples(question: Question, inputs: Sequence[Bits], run: Run) -> Iterator[Example]:
    """The input of least magnitude, and others spread over the range."""
    dtype, result = question.signature.dtype, question.signature.result
    order = np.lexsort([*inputs, *(magnitude(each, dtype) for each in reversed(inputs))])
    chosen = order[np.unique(np.linspace(0, len(order) - 1, EXAMPLES).astype(int))]
    inputs = [each[chosen] for each in inputs]
    exact = true_values(question, [decode(each, dtype, question.wide) for each in inputs])
    expected = encode(np.where(np.isnan(exact), np.nan, exact), result)
    for *operands, got, wanted in zip(*inputs, run(inputs), expected, strict=True):
        given = ", ".join(_decimal(each, dtype) for each in operands)
        yield Example(
            inputs=tuple(dtype.hex(each) for each in operands),
            got=result.hex(got),
            expected=result.hex(wanted),
            decimal=f"{given} gives {_decimal(got, result)}, expected {_decimal(wanted, result)}",
        )


def _decimal(pattern: int, dtype: Dtype) -> str:
    return str(np.array(pattern, bits_type(dtype)).view(float_type(dtype))[()])


def accuracy(tally: Tally, side: int, dtype: Dtype, with_bands: bool) -> Accuracy:
    return Accuracy(
        worst_ulp=float(tally.worst[:, side].max()),
        misrounded=int(tally.misrounded[:, side].sum()),
        bands=tuple(_merged(_bands(tally, side, dtype))) if with_bands else (),
    )


def _bands(tally: Tally, side: int, dtype: Dtype) -> Iterator[Band]:
    shift = dtype.bits - BAND_BITS
    starts = np.arange(BANDS).astype(bits_type(dtype)) << shift
    ends = np.array([decode(starts, dtype), decode(starts | (1 << shift) - 1, dtype)])
    # Infinities and NaNs are drawn at the end of the range that their sign points to.
    ends = np.fmin(np.abs(ends), dtype.largest) * np.repeat([1, -1], BANDS // 2)
    counts = {
        kind: tally.count[:, _KIND_OF_SIDE[side] == code].sum(axis=1).tolist()
        for code, kind in KINDS.items()
    }
    lows, highs = ends.min(axis=0).tolist(), ends.max(axis=0).tolist()
    worst, judged = tally.worst[:, side].tolist(), tally.judged.tolist()
    for index in (*reversed(range(BANDS // 2, BANDS)), *range(BANDS // 2)):
        if judged[index]:
            breaches = {kind: each[index] for kind, each in counts.items() if each[index]}
            yield Band(
                low=lows[index], high=highs[index], worst_ulp=worst[index], breaches=breaches
            )


def _merged(bands: Iterator[Band]) -> Iterator[Band]:
    """Neighbours that would look the same on a plot become one."""

    def look(band: Band) -> object:
        step = round(2 * math.log2(max(band.worst_ulp, 2**-4)))
        return math.copysign(1, band.low), band.breaches.keys(), step

    for _, group in groupby(bands, look):
        run = list(group)
        yield Band(
            low=run[0].low,
            high=run[-1].high,
            worst_ulp=max(band.worst_ulp for band in run),
            breaches={kind: sum(band.breaches[kind] for band in run) for kind in run[0].breaches},
        )
