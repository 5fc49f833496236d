"""The counts that a sweep leaves, in one layout for the CPU and the GPU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernels.judge.rule import OUTCOMES

BAND_BITS = 10
BANDS = 1 << BAND_BITS
"""A band is the inputs whose first operands share their highest bits."""


class Tally:
    def __init__(self) -> None:
        # By outcome: how many inputs, the position of the first, and the worst error.
        self.count = np.zeros((BANDS, OUTCOMES), np.int32)
        self.first = np.full((BANDS, OUTCOMES), 2**32 - 1, np.uint32)
        self.severity = np.zeros((BANDS, OUTCOMES), np.float32)
        # By side: the candidate, then the base.
        self.worst = np.zeros((BANDS, 2), np.float32)
        self.misrounded = np.zeros((BANDS, 2), np.int32)
        self.changed = np.zeros(BANDS, np.int32)
        self.judged = np.zeros(BANDS, np.int32)

    def tables(self) -> list[NDArray[Any]]:
        """In the order of the GPU judge's arguments."""
        return list(vars(self).values())

    def add(self, other: "Tally") -> None:
        merges = {"first": np.minimum, "severity": np.maximum, "worst": np.maximum}
        for name, table in vars(self).items():
            merges.get(name, np.add)(table, getattr(other, name), out=table)
