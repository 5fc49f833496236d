"""Applies the rule with NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernels.judge import reference, rule
from kernels.judge.bits import Bits, Values, decode
from kernels.judge.question import Question
from kernels.judge.tally import BAND_BITS, Tally


def true_values(question: Question, operands: Sequence[Values], formula: str = "") -> Values:
    formula = formula or question.contract.reference
    if question.wide is np.float64:
        return reference.evaluate(formula, operands, question.signature.dtype)
    from kernels.judge import wide  # MPFR is loaded only for fp64.

    return wide.evaluate(formula, operands)


@np.errstate(all="ignore")
def judge(
    tally: Tally,
    question: Question,
    inputs: Sequence[Bits],
    results: Sequence[Bits],
    first: int = 0,
) -> None:
    """Add inputs to a tally. `results` are the candidate's, then the base's if it has any."""
    signature, limits = question.signature, question.limits
    operands = [decode(each, signature.dtype, question.wide) for each in inputs]
    sides = [decode(each, signature.result, question.wide) for each in results]
    exact = true_values(question, operands)
    screened = [rule.screen(got, exact, operands[0], limits) for got in sides]
    settled = screened[0][0] & screened[-1][0]
    errors = [error for _, error in screened]
    if question.contract.domain:
        outside = true_values(question, operands, question.contract.domain) == 0
        settled |= outside
        errors = [np.where(outside, 0, error) for error in errors]

    bands = _Bands(inputs[0] >> (signature.dtype.bits - BAND_BITS))
    if not settled.all():
        doubtful = np.flatnonzero(~settled)
        breaches = _breaches(
            question,
            [each[doubtful] for each in operands],
            [each[doubtful] for each in results],
            exact[doubtful],
        )
        for error, (kind, closer) in zip(errors, breaches, strict=False):
            error[doubtful] = rule.measured(closer, kind, limits)
        outcomes = rule.outcome(*breaches[0], *(breaches[1:] or [(rule.KEPT, 0)])[0])
        severity = np.where(outcomes & 7, errors[0][doubtful], errors[-1][doubtful])
        _record(tally, bands.of[doubtful], outcomes, doubtful + first, severity)

    for side, error in enumerate(errors):
        bands.maximum(tally.worst[:, side], error)
        bands.count(tally.misrounded[:, side], error > 0.5)
    if len(sides) == 2 and not np.array_equal(results[0], results[1]):
        bands.count(tally.changed, rule.differs(*sides))
    bands.count(tally.judged, np.ones(len(exact), bool))


def _breaches(
    question: Question, operands: Sequence[Values], results: Sequence[Bits], exact: Values
) -> list[tuple[Any, Any]]:
    limits, flushed = question.limits, exact
    subnormal = np.flatnonzero(
        np.any([(np.abs(each) < limits.smallest_input) & (each != 0) for each in operands], axis=0)
    )
    if subnormal.size:
        flushed = exact.copy()
        zeros = [rule.flush(each[subnormal], limits) for each in operands]
        flushed[subnormal] = true_values(question, zeros)
    sides = [(decode(each, question.signature.result, question.wide), each) for each in results]
    return [
        rule.breach(got, bits & 1 == 1, exact, flushed, operands[0], limits) for got, bits in sides
    ]


def _record(
    tally: Tally, bands: Bits, outcomes: NDArray[Any], positions: NDArray[Any], severity: Values
) -> None:
    cells = bands.astype(np.intp) * rule.OUTCOMES + outcomes
    np.add.at(tally.count.ravel(), cells, 1)
    np.minimum.at(tally.first.ravel(), cells, positions)
    np.maximum.at(tally.severity.ravel(), cells, severity.astype(np.float32))


class _Bands:
    """Sums by band. A chunk of an exhaustive sweep lies in one band, which is much quicker."""

    def __init__(self, bands: NDArray[Any]) -> None:
        self.of = bands
        self._only = bands[0] if bands.min() == bands.max() else None

    def maximum(self, table: NDArray[np.float32], values: Values) -> None:
        if self._only is None:
            np.fmax.at(table, self.of, values.astype(np.float32))
        else:
            table[self._only] = np.fmax(table[self._only], np.fmax.reduce(values))

    def count(self, table: NDArray[np.int64], marks: NDArray[np.bool_]) -> None:
        if self._only is None:
            table += np.bincount(self.of[marks].astype(np.intp), minlength=len(table))
        else:
            table[self._only] += np.count_nonzero(marks)
