"""The cache of installed packages: whole or absent, shared by processes, evicted by size."""

import fcntl
import os
import shutil
import sysconfig
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kernels.cache import cache_dir, write_atomically
from kernels.errors import InputError

OVERLAY = "overlay+"
"""Starts the name of an entry that takes only a moment to make again."""

_LIMIT = "CHERRYGATE_TOOLCHAIN_CACHE_GB"


class Shelf:
    """No process evicts an entry while a Shelf that gave it out is alive."""

    def __init__(self) -> None:
        self._root = cache_dir("toolchains")

    def get(self, name: str, key: str, fill: Callable[[Path], None]) -> Path:
        """The entry's folder. If it is missing, `fill` writes it in a folder of its own."""
        entry = self._root / f"{name}-{key[:20]}-{sysconfig.get_config_var('SOABI')}"
        self._hold(entry)
        if not entry.exists():
            limit = _limit()
            with _locked(entry, "making", fcntl.LOCK_EX):
                if not entry.exists():
                    _make(entry, fill)
                    _evict(self._root, limit)
        with suppress(OSError):
            os.utime(entry)
        return entry

    def _hold(self, entry: Path) -> None:
        descriptor = _lock_file(entry, "using")
        weakref.finalize(self, os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_SH)


def _limit() -> float:
    try:
        return float(os.environ.get(_LIMIT) or 40) * 1e9
    except ValueError:
        raise InputError(f"Set {_LIMIT} to a number of gigabytes, such as 40.") from None


def _lock_file(entry: Path, purpose: str) -> int:
    path = entry.parent / ".locks" / f"{entry.name}.{purpose}"
    path.parent.mkdir(exist_ok=True)
    return os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)


@contextmanager
def _locked(entry: Path, purpose: str, mode: int) -> Iterator[None]:
    descriptor = _lock_file(entry, purpose)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _workshop(entry: Path) -> Iterator[Path]:
    """A folder for unfinished work on an entry, cleared of what a killed process left."""
    drafts = entry.parent / ".drafts" / entry.name
    shutil.rmtree(drafts, ignore_errors=True)
    drafts.mkdir(parents=True, exist_ok=True)
    try:
        # The name is new each time, because a killed process's child may still be writing.
        yield Path(tempfile.mkdtemp(dir=drafts))
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def _make(entry: Path, fill: Callable[[Path], None]) -> None:
    """`fill` may keep scratch files beside the folder that it is given."""
    with _workshop(entry) as workshop:
        draft = workshop / "entry"
        draft.mkdir()
        fill(draft)
        draft.rename(entry)


def _size(entry: Path) -> int:
    """An overlay counts in full, though it shares its wheel's files. That bounds their number."""
    note = entry / ".size"
    if not note.exists():
        paths = (f"{parent}/{name}" for parent, _, names in os.walk(entry) for name in names)
        write_atomically(note, b"%d" % sum(os.lstat(path).st_size for path in paths))
    return int(note.read_bytes())


def _evict(root: Path, limit: float) -> None:
    """Remove abandoned drafts, then entries that nobody holds: overlays first, oldest use first."""
    with _locked(root / "shelf", "evicting", fcntl.LOCK_EX):
        for draft in list(root.glob(".drafts/*")):
            _remove(root / draft.name, keep_entry=True)
        entries = sorted(
            root.glob("[!.]*"),
            key=lambda entry: (not entry.name.startswith(OVERLAY), entry.stat().st_mtime_ns),
        )
        total = sum(map(_size, entries))
        for entry in entries:
            size = _size(entry)
            if total > limit and _remove(entry):
                total -= size


def _remove(entry: Path, *, keep_entry: bool = False) -> bool:
    idle = _locked(entry, "using", fcntl.LOCK_EX | fcntl.LOCK_NB)
    with suppress(BlockingIOError), idle, _workshop(entry) as workshop:
        if not keep_entry:
            entry.rename(workshop / "evicted")
        return True
    return False
