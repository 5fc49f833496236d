"""Runs the LLVM IR that a toolchain emitted for AMD on a CPU or an NVIDIA GPU."""

from kernels.errors import UnavailableError


class UnsupportedError(UnavailableError):
    """The kernel uses something that has no model, so any result would be a guess."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"The emulator has no model of {what}. Sweep this lowering on its own architecture."
        )
