"""Times a candidate against its base on the GPU that both were compiled for."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from statistics import median, quantiles

import numpy as np

from kernels.dtypes import Dtype
from kernels.executors.driver import Driver, Function, Handle
from kernels.judge.bits import encode
from kernels.report import Finding
from kernels.signature import Signature

_TURNS = 7
_MEMORY_BOUND_BYTES = 128 << 20
"""Of each operand: past any L2."""
_COMPUTE_BOUND_ELEMENTS = 1 << 21
_ROUNDS = 64
_CHANGED_BITS = 7
_PACKING_NOISE = 0.5
"""A loop over 16-bit values spends more on packing them than on the op. Releases differ in that
by 30% where the op's own instructions are the same."""


def slowdowns(
    driver: Driver,
    signature: Signature,
    probes: Sequence[Function],
    loops: Sequence[Function],
    threshold: float,
) -> Iterator[Finding]:
    """`probes` holds the candidate's kernel, then the base's. So does `loops`, if they differ."""
    memory = _buffers(driver, signature.dtype)
    elements = _MEMORY_BOUND_BYTES * 8 // max(signature.dtype.bits, signature.result.bits)
    forms = {
        "Memory-bound": [partial(each.start, elements, memory, (0, 1)) for each in probes],
        "Compute-bound": [
            partial(each.start, _COMPUTE_BOUND_ELEMENTS, memory, (_ROUNDS, _CHANGED_BITS))
            for each in loops
        ],
    }
    slower = {}
    for form, sides in forms.items():
        packs = form == "Compute-bound" and signature.dtype.bits == 16
        least = max(threshold, _PACKING_NOISE) if packs else threshold
        # Another process can disturb one series, so a slowdown must show in a second as well.
        if sides and slowdown(*_series(driver, sides), least):
            slower[form] = slowdown(*_series(driver, sides), least)
    if ratios := {form: ratio for form, ratio in slower.items() if ratio}:
        lines = (f"{form}, it takes {ratio:.2f} times as long." for form, ratio in ratios.items())
        worst = max(ratios.values())
        yield Finding(
            kind="slowdown", status="new", count=1, severity=worst, message=" ".join(lines)
        )


def slowdown(candidate: Sequence[float], base: Sequence[float], threshold: float) -> float | None:
    """The ratio of the medians, if it is past both the threshold and the spread of the times."""
    spread = sum(high - low for low, _, high in map(quantiles, (candidate, base)))
    extra = median(candidate) - median(base)
    return 1 + extra / median(base) if extra > max(threshold * median(base), 2 * spread) else None


def _series(driver: Driver, sides: Sequence[Callable[[], None]]) -> tuple[list[float], list[float]]:
    turns = [[driver.seconds(side) for side in sides] for _ in range(_TURNS)]
    return [turn[0] for turn in turns], [turn[1] for turn in turns]


@cache
def _buffers(driver: Driver, dtype: Dtype) -> list[Handle]:
    """Three operands and an output. The values are ordinary, so no rare path is timed."""
    random = np.random.default_rng(0)
    patterns = [encode(random.uniform(0.05, 2.5, 1 << 16), dtype) for _ in range(3)]
    operands = [np.tile(each, _MEMORY_BOUND_BYTES // each.nbytes) for each in patterns]
    return [*map(driver.upload, operands), driver.allocate(_MEMORY_BOUND_BYTES)]
