"""What one sweep asks: a contract, for a kernel's operands and result."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kernels.contracts import Contract
from kernels.judge.rule import Limits
from kernels.signature import Signature


@dataclass(frozen=True)
class Question:
    signature: Signature
    contract: Contract

    @property
    def wide(self) -> type[np.floating[Any]]:
        """The type that holds true values: wider than the operands."""
        return np.longdouble if self.signature.dtype.bits == 64 else np.float64

    @cached_property
    def limits(self) -> Limits:
        contract, result = self.contract, self.signature.result
        low, high = contract.bounds
        two: Any = self.wide(2)
        return Limits(
            ulp=max(contract.ulp, 0.5),
            growth=contract.growth,
            absolute=contract.absolute,
            relative=contract.relative,
            low=-math.inf if low is None else low,
            high=math.inf if high is None else high,
            smallest_input=two**self.signature.dtype.min_exponent,
            smallest=two**result.min_exponent,
            overflow=two ** min(result.max_exponent + 1, np.finfo(self.wide).maxexp - 1),
            epsilon=two**-result.fraction_bits,
            infinity=math.inf,
            exact=contract.exact,
            narrow_result=result.bits < 64,
            has_growth=contract.growth > 0,
            has_absolute=contract.absolute > 0,
            has_relative=contract.relative > 0,
            bounded=contract.bounds != (None, None),
            may_flush=contract.subnormals == "flush",
            zero_sign=contract.zero_sign,
        )
