"""The index's file: values that depend only on git objects, under keys made of their hashes."""

import hashlib
import json
import marshal
import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from kernels.cache import cache_dir

T = TypeVar("T")

_BATCH = 400


class Table(Generic[T]):
    """Values that are computed once, in batches. All repositories share the file, and it is
    only a cache: where it cannot be read or written, the values are computed again."""

    def __init__(self, name: str, build: Callable[[Any], T]) -> None:
        """`build` makes a value from the plain tuples that are stored."""
        self._name = name
        self._build = build
        self.values: dict[str, T] = {}

    def load(self, keys: Iterable[str], compute: Callable[[list[str]], Mapping[str, Any]]) -> None:
        """Put `keys` in `values`, except those that `compute` has no answer for."""
        wanted = [key for key in dict.fromkeys(keys) if key not in self.values]
        if not wanted:
            return
        self.values.update((key, self._build(marshal.loads(v))) for key, v in self._read(wanted))
        wanted = [key for key in wanted if key not in self.values]
        batches = [wanted[start : start + _BATCH] for start in range(0, len(wanted), _BATCH)]
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            for computed in pool.map(compute, batches):
                self._write(computed)
                self.values.update((key, self._build(value)) for key, value in computed.items())

    def _read(self, keys: list[str]) -> list[tuple[str, bytes]]:
        query = f"SELECT key, value FROM {self._name} WHERE key IN (SELECT value FROM json_each(?))"
        with suppress(OSError, sqlite3.Error), closing(self._connect()) as database:
            return database.execute(query, (json.dumps(keys),)).fetchall()
        return []

    def _write(self, values: Mapping[str, Any]) -> None:
        rows = ((key, marshal.dumps(value)) for key, value in values.items())
        with suppress(OSError, sqlite3.Error), closing(self._connect()) as database, database:
            database.executemany(f"INSERT OR IGNORE INTO {self._name} VALUES (?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(cache_dir("history") / f"{_version()}.sqlite")
        database.execute("PRAGMA synchronous = OFF")
        database.execute(f"CREATE TABLE IF NOT EXISTS {self._name} (key TEXT PRIMARY KEY, value)")
        return database


@cache
def _version() -> str:
    """Any change to the code that computes the values starts a new file."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]
