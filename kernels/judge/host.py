"""Applies the rule with NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernels.dtypes import Dtype
from kernels.judge import reference, rule
from kernels.judge.bits import Bits, Values, decode
from kernels.judge.question import Question
from kernels.judge.shortcuts import HUGE, TINY, shortcuts
from kernels.judge.tally import BAND_BITS, Tally


def true_values(
    question: Question, operands: Sequence[Values], formula: str | None = None
) -> Values:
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
    entries = _Entries(tally, inputs[0], signature.dtype)
    shortcut = _shortcut(question, operands[0][0]) if entries.in_one_band else None
    exact = true_values(question, operands, shortcut)
    if entries.in_one_band and _all_alike(question, operands, results, exact):
        entries.weight, exact = len(exact), exact[:1]
        operands, results = [each[:1] for each in operands], [each[:1] for each in results]

    sides = [decode(each, signature.result, question.wide) for each in results]
    screened = [rule.screen(got, exact, operands[0], limits) for got in sides]
    settled = screened[0][0] & screened[-1][0]
    errors = [error for _, error in screened]
    if question.contract.domain:
        outside = true_values(question, operands, question.contract.domain) == 0
        settled |= outside
        errors = [np.where(outside, 0, error) for error in errors]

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
        entries.record(doubtful, first, outcomes, severity)

    for side, error in enumerate(errors):
        entries.maximum(tally.worst[:, side], error)
        entries.count(tally.misrounded[:, side], error > 0.5)
    if len(sides) == 2 and not np.array_equal(results[0], results[1]):
        entries.count(tally.changed, rule.differs(*sides))
    entries.count(tally.judged, np.ones(len(exact), bool))


def _shortcut(question: Question, x: float) -> str | None:
    """A cheaper reference for all of the band of `x`, which below fp64 has one exponent."""
    if question.wide is not np.float64:
        return None
    for_tiny, for_huge = shortcuts(question.contract.reference)
    return for_tiny if abs(x) < TINY else for_huge if HUGE <= abs(x) < np.inf else None


def _all_alike(
    question: Question, operands: Sequence[Values], results: Sequence[Bits], exact: Values
) -> bool:
    """The rule would see the same numbers for every input, as where a function has saturated."""
    if question.contract.domain or question.contract.growth or question.wide is not np.float64:
        return False
    columns = (*results, exact.view(np.uint64))
    return all(each[0] == each[-1] and (each == each[0]).all() for each in columns) and not any(
        (np.abs(each) < question.limits.smallest_input).any() for each in operands
    )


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


class _Entries:
    """Writes to a tally by band. A chunk of an exhaustive sweep lies in one, which is quicker."""

    def __init__(self, tally: Tally, x: Bits, dtype: Dtype) -> None:
        shift = dtype.bits - BAND_BITS
        self.in_one_band = bool(x.min() >> shift == x.max() >> shift)
        self.weight = 1
        """How many inputs each entry stands for."""
        self._tally = tally
        bands = (x[:1] if self.in_one_band else x) >> shift
        self._bands = np.broadcast_to(bands.astype(np.intp), x.shape)

    def record(
        self, indices: NDArray[np.intp], first: int, outcomes: NDArray[Any], severity: Values
    ) -> None:
        cells = self._bands[indices] * rule.OUTCOMES + outcomes
        np.add.at(self._tally.count.ravel(), cells, np.int32(self.weight))
        np.minimum.at(self._tally.first.ravel(), cells, (first + indices).astype(np.uint32))
        np.maximum.at(self._tally.severity.ravel(), cells, severity.astype(np.float32))

    def maximum(self, table: NDArray[np.float32], values: Values) -> None:
        """NaNs among the values are passed over."""
        if self.in_one_band:
            table[self._bands[0]] = np.fmax(table[self._bands[0]], np.fmax.reduce(values))
        else:
            np.maximum.at(table, self._bands, np.fmax(values.astype(np.float32), 0))

    def count(self, table: NDArray[np.int32], marks: NDArray[np.bool_]) -> None:
        if self.in_one_band:
            table[self._bands[0]] += np.count_nonzero(marks) * self.weight
        else:
            table += np.bincount(self._bands[marks], minlength=len(table))
