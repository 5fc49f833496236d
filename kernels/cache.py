"""The folder that holds whatever can be made again, and the names of its entries."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import platformdirs


def cache_dir(*parts: str) -> Path:
    """A folder under CHERRYGATE_CACHE, created if it is missing."""
    root = os.environ.get("CHERRYGATE_CACHE") or platformdirs.user_cache_dir("cherrygate")
    folder = Path(root, *parts).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*values: object) -> str:
    """A stable SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that another process sees all of it or none."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        draft.replace(path)


def remembered(path: Path, make: Callable[[], bytes]) -> bytes:
    """A cache entry, which is made first if it is missing."""
    if not path.exists():
        write_atomically(path, make())
    return path.read_bytes()


@cache
def source_version(package: str = "") -> str:
    """A hash of `kernels` or a package in it, so that editing the code outdates what it cached."""
    files = sorted(Path(__file__).parent.joinpath(package).rglob("*"))
    sources = (path for path in files if path.is_file() and path.suffix != ".pyc")
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
