"""Looks for a fix in a commit's files, whatever any message says."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from app.git.history.edits import FileEdit, Tally, edit_states
from app.git.history.index import Index
from app.git.history.store import Memo, Table
from app.git.weak import weak

_UNREADABLE = Tally(unclear=1)


class Tree:
    """Files as `mode hash` by path."""

    def __init__(self, entries: dict[str, str]) -> None:
        self.entries = entries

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
    def __init__(self, index: Index) -> None:
        self._index = index
        self.trees = Memo(weak(self._list))
        self._at_tip = Table("at_tip", weak(self._count_at_tip), Tally._make, unknown=_UNREADABLE)
        self._after = Table("after", weak(self._count_after), Tally._make, unknown=_UNREADABLE)
        self._asked: dict[str, tuple[str, Tree]] = {}

    def at_tip(self, fixes: Iterable[str], tip: str, *, exact: bool = False) -> dict[str, Tally]:
        """Only a fix's own files go into its key, so that the answer outlives the next push."""
        keys = {}
        for fix in fixes:
            tree = self.trees[tip]
            entries = [tree.entries.get(tree.locate(path), "") for path in self._index.files[fix]]
            digest = hashlib.sha256(",".join(entries).encode()).hexdigest()[:32]
            key = keys[fix] = f"{fix} {digest} {'exact' if exact else 'quick'}"
            self._asked[key] = fix, tree
        self._at_tip.load(keys.values())
        return {fix: self._at_tip[key] for fix, key in keys.items()}

    def after(self, fix: str, commit: str) -> Tally:
        """The exact tally just after a commit that touches the fix's files."""
        return self._after[f"{fix} {commit}"]

    def load(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Prepare `after` for many pairs."""
        self._after.load(map(" ".join, pairs))

    def _list(self, tip: str) -> Tree:
        listed = self._index.repo.entries(tip).items()
        return Tree({path: f"{mode} {sha}" for path, (mode, sha) in listed})

    def _count_at_tip(self, keys: list[str]) -> dict[str, tuple[int, ...]]:
        return self._count({key: self._asked[key] for key in keys}, keys[0].endswith("exact"))

    def _count_after(self, keys: list[str]) -> dict[str, tuple[int, ...]]:
        pairs = [(fix, commit) for fix, commit in map(str.split, keys)]
        asked = zip(keys, pairs, self._trees_after(pairs), strict=True)
        return self._count({key: (fix, tree) for key, (fix, _), tree in asked}, exact=True)

    def _trees_after(self, pairs: list[tuple[str, str]]) -> list[Tree]:
        """What each commit changed and the fix's other files: whole trees are slow to list."""
        files = self._index.files
        trees = [Tree({p: new for p, (_, new) in files[c].items() if new}) for _, c in pairs]
        others = [
            (tree, path, f"{commit}:{path}", (old or new)[:6])
            for tree, (fix, commit) in zip(trees, pairs, strict=True)
            for path, (old, new) in files[fix].items()
            if path not in files[commit]
        ]
        blobs = self._index.repo.objects(name for _, _, name, _ in others)
        for (tree, path, _, mode), blob in zip(others, blobs, strict=True):
            if blob:
                tree.entries[path] = f"{mode} {blob.sha}"
        return trees

    def _count(self, asked: dict[str, tuple[str, Tree]], exact: bool) -> dict[str, tuple[int, ...]]:
        index = self._index
        patches = index.patches.read(fix for fix, _ in asked.values())
        places = [
            (key, fix, tree, path)
            for key, (fix, tree) in asked.items()
            if fix in patches
            for path in index.files[fix]
        ]
        edits = []
        for (_, fix, tree, path), place in zip(places, self._locate(places), strict=True):
            old, new = index.files[fix][path]
            here = tree.entries.get(place, "")
            # A deleted file may only have been renamed.
            here = old if not here and not new and old in tree.values else here
            edits.append(FileEdit(old, new, here, patches[fix].hunks(old, new)))
        states: dict[str, list[bool | None]] = {k: [] for k in asked if asked[k][0] in patches}
        for (key, *_), found in zip(places, edit_states(index.repo, edits, exact), strict=True):
            states[key] += found
        return {k: (s.count(True), s.count(False), s.count(None)) for k, s in states.items()}

    def _locate(self, places: list[tuple[str, str, Tree, str]]) -> list[str]:
        """Where each tree keeps a fix's file. A namesake that the fix has beside it is not it."""
        guesses = [(fix, path, tree.locate(path)) for _, fix, tree, path in places]
        moved = [f"{fix}:{other}" for fix, path, other in guesses if other != path]
        beside = dict(zip(moved, self._index.repo.objects(moved), strict=True))
        return [
            path if other in self._index.files[fix] or beside.get(f"{fix}:{other}") else other
            for fix, path, other in guesses
        ]
