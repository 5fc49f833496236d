"""Flag sets: the named compiler settings under which a front end is probed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kernels.targets import Vendor


@dataclass(frozen=True)
class FlagSet:
    frontends: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, bool] = field(default_factory=dict)
    """Triton's compile options. A release is given those that it knows."""
    vendors: tuple[Vendor, ...] = ("amd", "nvidia")


_TABLES = ("triton", "file")

FLAG_SETS = {
    "default": FlagSet(("triton", "inductor", "file")),
    "flush-subnormals": FlagSet(_TABLES, options={"allow_flush_denorm": True}, vendors=("amd",)),
    "keep-subnormals": FlagSet(_TABLES, options={"enable_reflect_ftz": False}, vendors=("nvidia",)),
    "no-fusion": FlagSet(_TABLES, options={"enable_fp_fusion": False}),
    "fast-math": FlagSet(("inductor",), env={"TORCHINDUCTOR_USE_FAST_MATH": "1"}),
    "division-rounding": FlagSet(
        ("inductor",), env={"TORCHINDUCTOR_EMULATE_DIVISION_ROUNDING": "1"}
    ),
}


def flag_sets_in_force(name: str, env: Mapping[str, str]) -> set[str]:
    """A flag set, and those whose variables were set by hand."""
    by_hand = (
        key for key, each in FLAG_SETS.items() if each.env and each.env.items() <= env.items()
    )
    return {name, *by_hand}
