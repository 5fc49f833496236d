"""Looks for a fix in a commit's files, whatever any message says."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from app.git.history.diffs import Hunk, read_patches
from app.git.history.index import Index
from app.git.history.store import Table
from app.git.objects import SUBMODULE
from app.git.repository import Repository


class Tally(NamedTuple):
    """A fix's edits, counted by how the place of each reads in some commit."""

    made: int = 0
    """As the fix left it."""
    unmade: int = 0
    """As the fix found it."""
    unclear: int = 0
    """Neither way: the code is different there, or gone."""

    @property
    def complete(self) -> bool:
        return self.made > 0 and not self.unmade and not self.unclear


class Tree:
    """A commit's files, listed on first use."""

    def __init__(self, repo: Repository, commit: str) -> None:
        self._repo = repo
        self.commit = commit

    @cached_property
    def entries(self) -> dict[str, str]:
        return {p: f"{e.mode} {e.sha}" for p, e in self._repo.entries(self.commit).items()}

    @cached_property
    def values(self) -> set[str]:
        return set(self.entries.values())

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self.entries:
            paths[path.rpartition("/")[2]].append(path)
        return paths

    def locate(self, path: str) -> str:
        """`path`, or else the file of that name whose folders are most like its own."""
        if path in self.entries:
            return path
        others = self._by_name.get(path.rpartition("/")[2], [path])
        folders = set(path.split("/"))
        return min(others, key=lambda other: len(folders.symmetric_difference(other.split("/"))))


class Contents:
    def __init__(self, index: Index, tips: Iterable[str]) -> None:
        self._index = index
        self._tips = set(tips)
        self._trees: dict[str, Tree] = {}
        self._tallies = Table("tallies", Tally._make)

    def tree(self, commit: str) -> Tree:
        """Only the trees of tips are kept: there can be thousands of others."""
        tree = self._trees.get(commit) or Tree(self._index.repo, commit)
        if commit in self._tips:
            self._trees[commit] = tree
        return tree

    def tally(self, fix: str, commit: str) -> Tally:
        return self.tallies([fix], commit)[fix]

    def tallies(self, fixes: Iterable[str], commit: str) -> dict[str, Tally]:
        tree = self.tree(commit)
        keys = {self._key(fix, tree): fix for fix in fixes}

        def compute(batch: list[str]) -> dict[str, tuple[int, ...]]:
            counted = _Reader(self._index, tree).count([keys[key] for key in batch])
            return {key: tuple(counted[keys[key]]) for key in batch if keys[key] in counted}

        self._tallies.load(keys, compute)
        return {fix: self._tallies.values.get(key, Tally(unclear=1)) for key, fix in keys.items()}

    def _key(self, fix: str, tree: Tree) -> str:
        """At a tip, only the fix's files count, so that an answer outlives the next push."""
        if tree.commit not in self._tips:
            return fix + tree.commit
        entries = (tree.entries.get(tree.locate(path), "") for path in self._index.files(fix))
        return fix + hashlib.sha256(",".join(entries).encode()).hexdigest()[:32]


class _Edit(NamedTuple):
    """One file of a fix, as `mode hash` before it, after it, and in the tree that is asked."""

    fix: str
    old: str
    new: str
    here: str
    hunks: list[Hunk]


class _Reader:
    """Counts one batch of fixes in one tree."""

    def __init__(self, index: Index, tree: Tree) -> None:
        self._index = index
        self._tree = tree
        self._texts = {"": _framed(b"")}

    def count(self, fixes: list[str]) -> dict[str, Tally]:
        patches = read_patches(self._index.repo, fixes)
        moved = self._moved(patches)
        edits = [
            _Edit(fix, old, new, self._entry(moved.get((fix, path), path)), patch.hunks(old, new))
            for fix, patch in patches.items()
            for path, (old, new) in self._index.files(fix).items()
        ]
        edited = [e for e in edits if e.hunks and e.new and e.here not in (e.old, e.new, "")]
        self._read(entry for edit in edited for entry in (edit.old, edit.new, edit.here))
        states: dict[str, list[bool | None]] = {fix: [] for fix in patches}
        for edit in edits:
            states[edit.fix] += self._states(edit)
        return {f: Tally(s.count(True), s.count(False), s.count(None)) for f, s in states.items()}

    def _entry(self, path: str) -> str:
        return self._tree.entries.get(path, "")

    def _moved(self, fixes: Iterable[str]) -> dict[tuple[str, str], str]:
        """Where the tree keeps files that it lacks. A namesake that the fix also has is not it."""
        guesses = {
            (fix, path): other
            for fix in fixes
            for path in self._index.files(fix)
            if (other := self._tree.locate(path)) != path and other not in self._index.files(fix)
        }
        beside = self._index.repo.objects(f"{fix}:{other}" for (fix, _), other in guesses.items())
        return {key: guesses[key] for key, found in zip(guesses, beside, strict=True) if not found}

    def _read(self, entries: Iterable[str]) -> None:
        wanted = [entry for entry in set(entries) if entry and not entry.startswith(SUBMODULE)]
        for entry, blob in zip(
            wanted, self._index.repo.objects(e[7:] for e in wanted), strict=True
        ):
            if blob:
                self._texts[entry] = _framed(blob.data)

    def _states(self, edit: _Edit) -> Iterator[bool | None]:
        """True for each edit that is made, False for one that is not, None if unclear."""
        _, old, new, here, hunks = edit
        if not here:
            # A new file may have been dropped on purpose, and a deleted one only renamed.
            yield True if not new and old not in self._tree.values else None
        elif here in (old, new):
            yield from [here == new] * max(1, len(hunks))
        elif not new:
            yield False
        else:
            if old and old[:6] != new[:6]:
                yield here[:6] == new[:6]
            if old[7:] == new[7:]:
                return
            if hunks and {old, new, here} <= self._texts.keys():
                before, after = _Text(self._texts[old]), _Text(self._texts[new])
                yield from (_state(hunk, before, after, self._texts[here]) for hunk in hunks)
            else:
                yield None


class _Text:
    def __init__(self, framed: bytes) -> None:
        self.framed = framed
        self._lines = framed.split(b"\n")[1:-1]

    def passage(self, span: range, margin: int) -> bytes:
        lines = self._lines[max(0, span.start - margin) : span.stop + margin]
        return b"\n".join([b"", *lines, b""])


def _framed(data: bytes) -> bytes:
    """Give a file a first and a last line, so that its ends serve as context like any other."""
    return b"\n\0start\n" + data + (b"\0end\n" if data[-1:] in b"\n" else b"\n\0cut\n")


def _state(hunk: Hunk, before: _Text, after: _Text, text: bytes) -> bool | None:
    """Files repeat themselves, so the context grows until it tells this place from all others."""
    old_span, new_span = hunk.spans
    if not old_span:
        return after.passage(new_span, 0) in text or None
    made = None
    for margin in (0, 1, 2, 4, 8, 16, 32, 64):
        old, new = before.passage(old_span, margin), after.passage(new_span, margin)
        if old not in text and new not in text:
            break
        if before.framed.count(old) > 1 or after.framed.count(new) > 1:
            continue
        if old in text and old not in after.framed:
            return False
        if new in text and new not in before.framed:
            made = True
        if old not in after.framed and new not in before.framed:
            break
    return made
