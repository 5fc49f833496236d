"""Between bit patterns and values. Operands and results travel as unsigned integers."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from kernels.dtypes import Dtype

Bits = NDArray[np.unsignedinteger[Any]]
Values = NDArray[np.floating[Any]]


def float_type(dtype: Dtype) -> Any:
    return ml_dtypes.bfloat16 if dtype.name == "bf16" else getattr(np, dtype.long_name)


def bits_type(dtype: Dtype) -> Any:
    return getattr(np, f"uint{dtype.bits}")


def decode(bits: Bits, dtype: Dtype, wide: Any = np.float64) -> Values:
    with np.errstate(invalid="ignore"):
        values: Values = bits.view(float_type(dtype)).astype(wide)
    return values


def encode(values: ArrayLike, dtype: Dtype) -> Bits:
    """The nearest value of the dtype to each."""
    with np.errstate(all="ignore"):
        wide = np.asarray(values)
        if dtype.bits == 16:
            # Rounded here, because a cast to 16 bits may pass through fp32 and round twice.
            exponent = np.maximum(np.frexp(wide)[1] - 1, dtype.min_exponent) - dtype.fraction_bits
            wide = np.ldexp(np.rint(np.ldexp(wide, -exponent)), exponent).astype(np.float64)
        bits: Bits = wide.astype(float_type(dtype)).view(bits_type(dtype))
    return bits


def magnitude(bits: Bits, dtype: Dtype) -> Bits:
    return bits & bits.dtype.type((1 << (dtype.bits - 1)) - 1)
