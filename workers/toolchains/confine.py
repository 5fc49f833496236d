"""How a command that runs a candidate's code is handed to a sandbox."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol


class Confine(Protocol):
    """Wraps a command so that, besides the system, it reaches only what is named."""

    def __call__(
        self, command: list[str], *, read: Sequence[Path], write: Path, network: bool
    ) -> list[str]: ...


def unconfined(
    command: list[str], *, read: Sequence[Path], write: Path, network: bool
) -> list[str]:
    """For code that the person at the command line chose to run."""
    return command


def clean_start(folder: Path, variables: Mapping[str, str]) -> list[str]:
    """The words that start a command in `folder` with no variables but these."""
    return ["env", "-i", "-C", str(folder), *(f"{k}={v}" for k, v in variables.items())]
