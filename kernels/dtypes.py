"""The floating-point formats."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dtype:
    name: str
    long_name: str
    """Its name in Triton, torch and NumPy."""
    bits: int
    fraction_bits: int

    @property
    def max_exponent(self) -> int:
        return (1 << (self.bits - self.fraction_bits - 2)) - 1

    @property
    def min_exponent(self) -> int:
        return 1 - self.max_exponent

    @property
    def smallest_normal(self) -> float:
        return 2.0**self.min_exponent

    @property
    def largest(self) -> float:
        return (2 - 2.0**-self.fraction_bits) * 2.0**self.max_exponent

    def hex(self, pattern: int) -> str:
        return f"0x{pattern:0{self.bits // 4}x}"


FP16 = Dtype("fp16", "float16", 16, 10)
BF16 = Dtype("bf16", "bfloat16", 16, 7)
FP32 = Dtype("fp32", "float32", 32, 23)
FP64 = Dtype("fp64", "float64", 64, 52)
DTYPES = {dtype.name: dtype for dtype in (FP16, BF16, FP32, FP64)}
