"""Flag sets: the named compiler settings under which a front end is probed."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class FlagSet:
    frontends: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, bool] = field(default_factory=dict)
    """Triton's compile options. A back end is given those that it knows."""


FLAG_SETS = {
    "default": FlagSet(("triton", "inductor", "file")),
    "flush-subnormals": FlagSet(("triton", "file"), options={"allow_flush_denorm": True}),
    "keep-subnormals": FlagSet(("triton", "file"), options={"enable_reflect_ftz": False}),
    "no-fusion": FlagSet(("triton", "file"), options={"enable_fp_fusion": False}),
    "fast-math": FlagSet(("inductor",), env={"TORCHINDUCTOR_USE_FAST_MATH": "1"}),
    "division-rounding": FlagSet(
        ("inductor",), env={"TORCHINDUCTOR_EMULATE_DIVISION_ROUNDING": "1"}
    ),
}
