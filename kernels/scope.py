"""Which lowerings a gate covers, and the contracts that a project sets for them."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from kernels.model import Model

Frontend = Literal["triton", "inductor", "file"]


class CustomOp(Model):
    """An op that a project adds to the catalogue."""

    name: str
    expression: str
    reference: str
    dtypes: tuple[str, ...] = ("fp32",)
    ulp: NonNegativeFloat = 0
    absolute: NonNegativeFloat = 0
    relative: NonNegativeFloat = 0


class Override(Model):
    """A change to one op's contract. An empty list matches everything."""

    op: str
    reason: str
    dtypes: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    flag_sets: tuple[str, ...] = ()
    contract: Literal["approximate"] | None = None
    ulp: NonNegativeFloat | None = None
    absolute: NonNegativeFloat | None = None
    relative: NonNegativeFloat | None = None
    domain: str | None = None
    subnormals: Literal["keep", "flush"] | None = None
    zero_sign: bool | None = None


class Scope(Model):
    """Empty `ops` and `dtypes` mean all that the front ends have."""

    targets: tuple[str, ...] = Field(min_length=1)
    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    frontends: tuple[Frontend, ...] = Field(("triton",), min_length=1)
    flag_sets: tuple[str, ...] = Field(("default",), min_length=1)
    env: dict[str, str] = Field(default_factory=dict)
    custom_ops: tuple[CustomOp, ...] = ()
    overrides: tuple[Override, ...] = ()
    slowdown: PositiveFloat = 0.10
    """The share of extra time that counts as a `slowdown` finding."""
