"""The index's file: values that depend only on git objects, under keys made of their hashes."""

import hashlib
import json
import marshal
import math
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from kernels.cache import cache_dir
from kernels.machine import cores

T = TypeVar("T")

_LEAST_BATCH, _MOST_BATCH = 20, 300
_THREADS = min(4, cores())


class Memo(dict[str, T]):
    """A value is computed when it is first looked up."""

    def __init__(self, compute: Callable[[str], T]) -> None:
        self._compute = compute

    def __missing__(self, key: str) -> T:
        value = self[key] = self._compute(key)
        return value


class Table(dict[str, T]):
    """Values that are computed once, in batches, and kept on disk for every repository.

    The file is only a cache: where it cannot be read or written, they are computed again.
    """

    def __init__(
        self,
        name: str,
        compute: Callable[[list[str]], Mapping[str, Any]],
        build: Callable[[Any], T],
        unknown: T | None = None,
    ) -> None:
        """`compute` gives plain tuples, and `build` makes values of them. A key that it has no
        answer for is `unknown` for now, and is not stored."""
        self._name, self._compute, self._build, self._unknown = name, compute, build, unknown

    def __missing__(self, key: str) -> T:
        self.load([key])
        return self[key]

    def load(self, keys: Iterable[str]) -> None:
        """Far quicker than looking up many keys one by one."""
        if not (wanted := [key for key in dict.fromkeys(keys) if key not in self]):
            return
        self.update({key: self._build(marshal.loads(row)) for key, row in self._read(wanted)})
        wanted = [key for key in wanted if key not in self]
        size = min(max(math.ceil(len(wanted) / (2 * _THREADS)), _LEAST_BATCH), _MOST_BATCH)
        batches = [wanted[start : start + size] for start in range(0, len(wanted), size)]
        with ThreadPoolExecutor(_THREADS) as pool:
            computed = (pool.map if batches[1:] else map)(self._compute, batches)
            for batch, rows in zip(batches, computed, strict=True):
                self._write(rows)
                for key in batch:
                    self[key] = self._build(rows[key]) if key in rows else self._fallback(key)

    def _fallback(self, key: str) -> T:
        if self._unknown is None:
            raise KeyError(key)
        return self._unknown

    def _read(self, keys: list[str]) -> list[tuple[str, bytes]]:
        query = f"SELECT key, row FROM {self._name} WHERE key IN (SELECT value FROM json_each(?))"
        return self._execute(query, [(json.dumps(keys),)])

    def _write(self, rows: Mapping[str, Any]) -> None:
        packed = [(key, marshal.dumps(row)) for key, row in rows.items()]
        self._execute(f"INSERT OR IGNORE INTO {self._name} VALUES (?, ?)", packed)

    def _execute(self, statement: str, parameters: Iterable[tuple[Any, ...]]) -> list[Any]:
        with suppress(OSError):
            path = cache_dir("history") / f"{_version()}.sqlite"
            try:
                with closing(sqlite3.connect(path)) as database, database:
                    database.execute("PRAGMA synchronous = OFF")
                    database.execute(
                        f"CREATE TABLE IF NOT EXISTS {self._name} (key PRIMARY KEY, row)"
                    )
                    return [row for each in parameters for row in database.execute(statement, each)]
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    path.unlink()
        return []


@cache
def _version() -> str:
    """Any change to the code that computes the values starts a new file."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]
