"""A toolchain that someone else installed, given as its Python interpreter."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from kernels.cache import digest
from kernels.errors import InputError
from kernels.toolchain import Toolchain
from workers.toolchains.confine import clean_start

_LOCATE = """
import importlib.util, json
specs = {name: importlib.util.find_spec(name) for name in ("triton", "torch")}
print(json.dumps({n: list(s.submodule_search_locations) if s else [] for n, s in specs.items()}))
"""


def from_interpreter(python: Path) -> Toolchain:
    # Not resolved: a virtual environment's interpreter is a link to one without its packages.
    python = python.absolute()
    folders = _locate(python)
    if not folders["triton"]:
        raise InputError(f"{python} cannot import triton. Install it there, or give triton==3.5.1.")

    def command(script: Path, scratch: Path, variables: Mapping[str, str]) -> list[str]:
        return [*clean_start(scratch, variables), str(python), str(script)]

    triton_key = _state(folders["triton"])
    return Toolchain(str(python), digest(triton_key, _state(folders["torch"])), triton_key, command)


def _locate(python: Path) -> dict[str, list[str]]:
    try:
        done = subprocess.run(
            [python, "-c", _LOCATE],
            env={},
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=60,
        )
        return dict(json.loads(done.stdout.splitlines()[-1]))
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        raise InputError(f"{python} is neither a wheel nor a Python interpreter.") from None


def _state(folders: list[str]) -> str:
    """Changes with any edit: no write leaves a file's status-change time as it was."""
    files = []
    for folder in folders:
        # A development install of Triton links its back ends in from the source tree.
        for parent, children, names in os.walk(folder, followlinks=True):
            children[:] = set(children) - {"__pycache__"}
            for path in filter(Path.exists, (Path(parent, name) for name in names)):
                stat = path.stat()
                files.append((str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return digest(sorted(files))
