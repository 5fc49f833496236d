"""Reads objects from `git cat-file --batch -z`."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

from app.git.objects import Object


def read_answer(output: IO[bytes], name: bytes) -> Object | None:
    """Raises EOFError if git has died."""
    header = output.readline()
    if not header:
        raise EOFError
    # Git repeats a name that it cannot find, and that name may hold newlines.
    if name.startswith(header):
        for _ in range(name.count(b"\n")):
            output.readline()
        return None
    if not header[-2:-1].isdigit():
        return None
    sha, kind, size = header.decode().split()
    data = output.read(int(size))
    if not output.read(1):
        raise EOFError
    return Object(sha, kind, data)


class Reader:
    """One process that answers any number of questions, from any thread."""

    def __init__(self, command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        self._command, self._cwd, self._env = command, cwd, env
        self._process: Popen[bytes] | None = None
        self._lock = threading.Lock()

    def read(self, names: Sequence[bytes]) -> list[Object | None] | None:
        """None if a name made git give up. The next call starts it again."""
        with self._lock:
            process = self._process = self._process or Popen(
                self._command, cwd=self._cwd, env=self._env, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
            )
            assert process.stdin
            assert process.stdout
            found = []
            with suppress(EOFError, BrokenPipeError):
                for name in names:
                    process.stdin.write(name + b"\0")
                    process.stdin.flush()
                    found.append(read_answer(process.stdout, name))
                return found
            self.close()
            return None

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None
