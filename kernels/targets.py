"""The GPU architectures that lowerings are compiled for."""

from dataclasses import dataclass
from typing import Literal

Vendor = Literal["amd", "nvidia"]


@dataclass(frozen=True)
class Target:
    name: str
    vendor: Vendor
    warp_size: int

    @classmethod
    def named(cls, name: str) -> "Target":
        """Any architecture, such as that of the GPU at hand."""
        if name.startswith("sm_"):
            return cls(name, "nvidia", 32)
        return cls(name, "amd", 64 if name.startswith("gfx9") else 32)

    @property
    def triton(self) -> tuple[str, str | int, int]:
        """The arguments of Triton's GPUTarget."""
        if self.vendor == "amd":
            return "hip", self.name, self.warp_size
        return "cuda", int(self.name.removeprefix("sm_")), self.warp_size


TARGETS = {
    name: Target.named(name)
    for name in ("gfx90a", "gfx942", "gfx950", "gfx1100", "sm_80", "sm_90", "sm_100")
}
