"""Reads what many commits changed, each against its first parent, in one git process.

In place of a commit, `NEW OLD` stands for all that changed between two commits.
"""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from app.git.repository import GitError, Repository

Files = dict[str, tuple[str, str]]
"""For each changed path, `mode hash` before and after; empty where there was no file."""

_KEPT_BYTES = 100 << 20
_DIFF = ("diff-tree", "--stdin", "-r", "--root", "--always", "--no-renames")
_OPTIONS = ("--diff-merges=first-parent", "--ignore-submodules=none")
_PATCH = ("-p", "-U1", "--full-index", "--diff-algorithm=myers", "--no-indent-heuristic")
_COMMIT = re.compile(rb"\n[0-9a-f]{40,64}(?=\n)")
_BLOBS = re.compile(rb"\nindex (\w+)\.\.(\w+)")
_SPANS = re.compile(rb"-(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?")
_ADDED = re.compile(rb"\n\+(.*)")
_REMOVED = re.compile(rb"\n-(.*)")
_BEFORE = re.compile(rb"\n[ -](.*)")
_AFTER = re.compile(rb"\n[ +](.*)")


class Hunk(NamedTuple):
    """One edit with a line of context on each side, as git prints it after `@@ `."""

    text: bytes

    @property
    def added(self) -> list[bytes]:
        return _ADDED.findall(self.text)

    @property
    def removed(self) -> list[bytes]:
        return _REMOVED.findall(self.text)

    @property
    def before(self) -> list[bytes]:
        return _BEFORE.findall(self.text)

    @property
    def after(self) -> list[bytes]:
        return _AFTER.findall(self.text)

    @property
    def spans(self) -> tuple[range, range]:
        """Its line numbers, counted from 1, in the old file and in the new."""
        header = _SPANS.match(self.text)
        assert header
        old, old_count, new, new_count = map(int, header.groups(b"1"))
        return range(old, old + old_count), range(new, new + new_count)


class Patch(NamedTuple):
    """A commit's hunks, under the hashes of the two blobs that they lie between."""

    by_blobs: dict[tuple[str, str], list[Hunk]]

    def hunks(self, old: str, new: str) -> list[Hunk]:
        """The hunks between two values of `Files`. Binary files and mode changes have none."""
        return self.by_blobs.get((old[7:], new[7:]), [])


def read_files(repo: Repository, commits: list[str]) -> dict[str, Files]:
    output = os.fsdecode(repo.run(*_DIFF, *_OPTIONS, "-z", stdin=_lines(commits)))
    fields = iter(output.split("\0")[:-1])
    changed: dict[str, Files] = {}
    files: Files = {}
    asked = iter(commits)
    for field in fields:
        if field[0] != ":":
            files = changed[next(asked)] = {}
            continue
        old_mode, new_mode, old, new, status = field[1:].split(" ")
        files[next(fields)] = (
            "" if status == "A" else f"{old_mode} {old}",
            "" if status == "D" else f"{new_mode} {new}",
        )
    return changed


class Patches:
    """Keeps the first patches that it reads, since each branch asks for the same ones."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._kept: dict[str, bytes] = {}
        self._room = _KEPT_BYTES

    def read(self, commits: Iterable[str]) -> dict[str, Patch]:
        """Commits whose blobs the repository lacks are left out."""
        texts = {commit: self._kept.get(commit) for commit in commits}
        if unread := [commit for commit, text in texts.items() if text is None]:
            read = _read_patches(self._repo, unread)
            texts |= read
            self._room -= sum(map(len, read.values()))
            if self._room > 0:
                self._kept |= read
        return {commit: _patch(text) for commit, text in texts.items() if text is not None}


def _read_patches(repo: Repository, commits: list[str]) -> dict[str, bytes]:
    try:
        output = repo.run(*_DIFF, *_OPTIONS, *_PATCH, stdin=_lines(commits))
    except GitError as error:
        if "unable to read" not in error.stderr:
            raise
        half = len(commits) // 2
        if not half:
            return {}
        return _read_patches(repo, commits[:half]) | _read_patches(repo, commits[half:])
    _, *texts = _COMMIT.split(b"\n" + output)
    return dict(zip(commits, texts, strict=True))


def _patch(text: bytes) -> Patch:
    by_blobs = {}
    for section in text.split(b"\ndiff --git "):
        header, *hunks = section.split(b"\n@@ ")
        if blobs := _BLOBS.search(header):
            old, new = (sha.decode() if sha.strip(b"0") else "" for sha in blobs.groups())
            by_blobs[old, new] = [Hunk(hunk) for hunk in hunks]
    return Patch(by_blobs)


def _lines(commits: list[str]) -> bytes:
    return "".join(f"{commit}\n" for commit in commits).encode()
