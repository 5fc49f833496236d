"""A compiler as the probe sees it: an interpreter that runs scripts given by path."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

Launcher = Callable[[Path, Path, Mapping[str, str]], list[str]]
"""(script, scratch folder, variables) -> the command that runs the script in the toolchain.

The command sets exactly those variables and inherits none. It starts in the scratch folder,
which is the only place the script needs to write. Arguments may be appended to it.
"""


@dataclass(frozen=True)
class Toolchain:
    label: str
    """What a person would call it, such as `triton==3.5.1`."""
    key: str
    """Equal for two toolchains only if all of their code is equal."""
    triton_key: str
    """The same for Triton alone, so that a change to torch reuses compiled kernels."""
    command: Launcher
    """Installs the toolchain on first use. A compile that is wholly cached never calls it."""
