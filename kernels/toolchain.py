"""A compiler as the probe sees it: an interpreter that runs scripts given by path."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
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


@cache
def own_toolchain() -> Toolchain:
    """The Triton of this environment, which compiles the judge and never a branch's code."""

    def command(script: Path, _scratch: Path, variables: Mapping[str, str]) -> list[str]:
        settings = {**variables, "PYTHONPATH": ":".join(filter(None, sys.path))}
        return ["env", "-i", *map("=".join, settings.items()), sys.executable, str(script)]

    label = f"this machine's Triton {version('triton')}"
    return Toolchain(label, label, label, command)
