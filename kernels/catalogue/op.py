"""A row of the catalogue."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Any

from kernels import formula
from kernels.contracts import Contract
from kernels.dtypes import DTYPES, Dtype
from kernels.lowering import Form, Source
from kernels.targets import Vendor


@dataclass(frozen=True)
class Variant:
    """A change to a contract for some probes."""

    condition: str
    """Tags that a probe must have, or lack if marked `!`: vendor, computing dtype, flag set."""
    reason: str
    changes: Mapping[str, Any]

    def applies(self, tags: Set[str]) -> bool:
        words = self.condition.split()
        return all((word.removeprefix("!") in tags) != word.startswith("!") for word in words)


def when(condition: str, reason: str, **changes: Any) -> Variant:
    return Variant(condition, reason, changes)


@dataclass(frozen=True)
class Op:
    name: str
    expression: str
    contract: Contract
    variants: tuple[Variant, ...] = ()
    dtypes: tuple[str, ...] = tuple(DTYPES)
    narrow: bool = False
    """It takes 16-bit operands as they are. Other ops compute those in fp32, as Inductor does."""
    result: Dtype | None = None
    """For a cast. Every other op gives its operands' dtype."""
    predicate: bool = False
    """Its result is a truth value, which the probe stores as 0 or 1."""
    spellings: Mapping[tuple[Vendor, str], Source] = field(default_factory=dict)
    """Where a vendor and dtype need other code than `expression`."""
    vendor_dtypes: Mapping[Vendor, tuple[str, ...]] = field(default_factory=dict)

    @property
    def arity(self) -> int:
        return formula.arity(self.expression, self.contract.reference)

    def widens(self, dtype: Dtype) -> bool:
        return dtype.bits == 16 and not self.narrow

    def forms(self, dtype: Dtype) -> tuple[Form, ...]:
        """Neighbouring 16-bit values share instructions, so one alone lowers differently."""
        if dtype.bits == 16 or self.result:
            return "packed", "scalar"
        return ("packed",) if dtype.bits == 32 else ("scalar",)

    def source(self, vendor: Vendor, dtype: Dtype) -> Source:
        usual = Source(expression=self.expression, widen=self.widens(dtype))
        return self.spellings.get((vendor, dtype.name), usual)
