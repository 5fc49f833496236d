"""What a lowering must compute."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat

from kernels.model import Model


class Contract(Model):
    """The budget is the sum of its parts. With none, the result must be correctly rounded."""

    reference: str
    """The true value, as a formula in x, y and z."""
    ulp: NonNegativeFloat = 0
    """Distance from the true value, in units of its last place."""
    growth: NonNegativeFloat = 0
    """Further ulp for each unit of |x|, as an exponential made from exp2 needs."""
    absolute: NonNegativeFloat = 0
    relative: NonNegativeFloat = 0
    domain: str | None = None
    """A condition on the inputs. Outside it the op promises nothing."""
    subnormals: Literal["keep", "flush"] = "keep"
    """`flush` also admits zero in place of a subnormal input or result."""
    zero_sign: bool = True
    """Whether a zero must have the sign of the true value."""
    bounds: tuple[float | None, float | None] = (None, None)
    """The least and greatest result allowed, however small its error."""
    source: str
    """Where the budget comes from."""

    @property
    def exact(self) -> bool:
        return not (self.ulp or self.growth or self.absolute or self.relative)

    def amended(self, changes: Mapping[str, Any], reason: str) -> Self:
        return self.model_copy(update={**changes, "source": f"{self.source}; {reason}"})
