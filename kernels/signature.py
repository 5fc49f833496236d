"""The operands and result of a probe's kernel."""

from dataclasses import dataclass

from kernels.catalogue import Op
from kernels.dtypes import DTYPES, Dtype

POISON = 0xFB5A
"""Every 16 bits of an output before a run. In each dtype it makes a huge, finite value."""


@dataclass(frozen=True)
class Signature:
    dtype: Dtype
    arity: int
    result: Dtype

    @classmethod
    def of(cls, op: Op, dtype: str) -> "Signature":
        return cls(DTYPES[dtype], op.arity, op.result or DTYPES[dtype])

    @property
    def input_bits(self) -> int:
        return self.dtype.bits * self.arity

    @property
    def enumerable(self) -> bool:
        return self.input_bits <= 32

    @property
    def counted(self) -> bool:
        """Its 2^32 inputs are a counter's bits, the first operand in the highest."""
        return self.input_bits == 32

    @property
    def salted(self) -> bool:
        """Counted results are stored XORed with a salt, so that one left from before is wrong.

        That saves poisoning each chunk. On 16-bit results it would undo the packed conversions.
        """
        return self.counted and self.result.bits == 32

    def counted_operands(self, counter: str) -> list[str]:
        """Triton expressions for the operands that an int32 counter stands for."""
        if self.arity == 1:
            return [f"{counter}.to(tl.{self.dtype.long_name}, bitcast=True)"]
        halves = (f"({counter} >> 16)", counter)
        return [
            f"{half}.to(tl.int16).to(tl.{self.dtype.long_name}, bitcast=True)" for half in halves
        ]
