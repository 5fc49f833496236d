"""The GPU architectures that lowerings are compiled for."""

from dataclasses import dataclass
from typing import Literal

Vendor = Literal["amd", "nvidia"]


@dataclass(frozen=True)
class Target:
    name: str
    vendor: Vendor
    warp_size: int

    @property
    def triton(self) -> tuple[str, str | int, int]:
        """The arguments of Triton's GPUTarget."""
        if self.vendor == "amd":
            return "hip", self.name, self.warp_size
        return "cuda", int(self.name.removeprefix("sm_")), self.warp_size


TARGETS = {
    target.name: target
    for target in (
        Target("gfx90a", "amd", 64),
        Target("gfx942", "amd", 64),
        Target("gfx950", "amd", 64),
        Target("gfx1100", "amd", 32),
        Target("sm_80", "nvidia", 32),
        Target("sm_90", "nvidia", 32),
        Target("sm_100", "nvidia", 32),
    )
}
