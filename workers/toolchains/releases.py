"""Released wheels: exact versions from requirements, and their installation with uv."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, canonicalize_version
from uv import find_uv_bin

from kernels.cache import digest
from kernels.errors import CherrygateError, InputError, UnavailableError

_STAGES = ("Resolved", "Prepared", "Installed", "Bytecode compiled")


@dataclass(frozen=True)
class Release:
    package: str
    version: str

    @classmethod
    def of(cls, text: str) -> "Release":
        """Only a requirement that allows several versions needs the index."""
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            raise InputError(
                f"{text!r} is not a requirement. Write one such as triton==3.5.1."
            ) from None
        if requirement.url or requirement.marker or requirement.extras:
            raise InputError(f"{text!r} must be a name and a version, such as triton==3.5.1.")
        package = canonicalize_name(requirement.name)
        exact = re.fullmatch(r"==([^=,*]+)", str(requirement.specifier))
        return cls(package, exact[1] if exact else _newest(str(requirement)))

    @property
    def key(self) -> str:
        return digest("release", self.package, canonicalize_version(self.version))

    @property
    def label(self) -> str:
        return f"{self.package}=={self.version}"


def install(label: str, requirements: Sequence[str], target: Path, *, alone: bool) -> None:
    """Install into `target`, without dependencies if `alone`, showing progress on stderr."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    options = ["--target", str(target), "--compile-bytecode", *["--no-deps"] * alone]
    words = TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    if not console.is_terminal:
        print(f"Installing {label}", file=sys.stderr)
    progress = Progress(
        words,
        BarColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    said = ""
    with progress, _uv(["install", *options, "--", *requirements], target.parent) as process:
        task = progress.add_task(f"Installing {label}", total=len(_STAGES))
        for line in process.stdout or ():
            said += line
            progress.advance(task, line.startswith(_STAGES))
    if process.returncode:
        raise _failure(label, said)


def requirements_of(folder: Path) -> list[Requirement]:
    """What the packages installed in `folder` require on this machine."""
    needs = []
    for distribution in distributions(path=[str(folder)]):
        for need in map(Requirement, distribution.requires or ()):
            if need.url:
                raise UnavailableError(f"{distribution.name} requires {need}: not from an index.")
            if not need.marker or need.marker.evaluate({"extra": ""}):
                need.name, need.marker = canonicalize_name(need.name), None
                needs.append(need)
    return needs


def _newest(requirement: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "wanted.in").write_text(requirement)
        arguments = ["compile", "--no-deps", "--no-header", "--no-annotate", "wanted.in"]
        with _uv(arguments, Path(scratch)) as process:
            said = process.communicate()[0]
    found = re.search(r"^[\w.-]+==(\S+)$", said, re.MULTILINE)
    if process.returncode or not found:
        raise _failure(requirement, said)
    return found[1]


def _uv(arguments: list[str], scratch: Path) -> subprocess.Popen[str]:
    # uv's own cache would keep a second copy of each wheel, which eviction could not free.
    # Only wheels are taken, because building a source package runs its code unconfined.
    shared = ["--python", sys.executable, "--only-binary", ":all:", "--cache-dir", "uv-cache"]
    return subprocess.Popen(
        [find_uv_bin(), "--color", "never", "pip", arguments[0], *shared, *arguments[1:]],
        cwd=scratch,
        env=os.environ | {"UV_NO_WRAP": "1", "UV_LINK_MODE": "hardlink"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def _failure(label: str, said: str) -> CherrygateError:
    causes = re.findall(r"(?:▶|[Cc]aused by:|cause:|error:) (.+)", said) or [said.strip()]
    cause = causes[-1].rstrip(".")
    if "No solution found" in said and not re.search(r"network was disabled|40[13] ", said):
        return InputError(f"There is no wheel for {label}. Check the name and version. ({cause}.)")
    return UnavailableError(
        f"Could not install {label}: {cause}. Check the network and the package index, or use a "
        "folder written by `cherrygate compile` on another machine."
    )
