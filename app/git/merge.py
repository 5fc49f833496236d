"""Git's own three-way merge, with no work tree."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from threading import get_ident
from typing import NamedTuple, Self

from app.git.edits import format_commit
from app.git.objects import SUBMODULE, SYMLINK, Entry, Signature
from app.git.repository import GitError, Repository
from app.git.results import ConflictKind
from kernels.errors import InputError

# Git's defaults, so that a pick gives one answer for every user.
_SETTINGS = (
    "attr.tree=",
    "merge.conflictStyle=merge",
    "merge.default=text",
    "merge.directoryRenames=conflict",
    "merge.renameLimit=7000",
    "merge.renames=true",
    "merge.renormalize=false",
)
# Dated far ahead: git looks for a merge base newest first, and would else walk all history.
_NOBODY = Signature("cherrygate", "cherrygate@localhost", 4_000_000_000)
_ATTRIBUTES_FILE = re.compile(rb"100\d+ blob (\w+)\t((?:.*/)?\.gitattributes)", re.DOTALL)

# What merge-tree calls a conflict, in a wording that git promises to keep. The first match counts.
_KINDS = {
    "file/directory": ConflictKind.FILE_DIRECTORY,
    "rename/rename": ConflictKind.RENAME_RENAME,
    "rename/delete": ConflictKind.RENAME_DELETE,
    "modify/delete": ConflictKind.MODIFY_DELETE,
    "distinct modes": ConflictKind.TYPE,
    "binary": ConflictKind.BINARY,
    "contents": ConflictKind.CONTENT,
    "dir": ConflictKind.FILE_LOCATION,
    "": ConflictKind.CONTENT,
}


class Unmerged(NamedTuple):
    """A conflicted path, and its versions where they exist."""

    path: str
    kind: ConflictKind
    base: Entry | None
    ours: Entry | None
    theirs: Entry | None


class Merge(NamedTuple):
    """Where there are conflicts, `tree` holds conflict markers."""

    tree: str
    conflicts: tuple[Unmerged, ...]


class Merger:
    """Merges in one repository, inside a `with` block. Threads may share it."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._scratch = TemporaryDirectory(prefix="cherrygate-")
        self._folder = Path(self._scratch.name)
        self._work_trees: dict[tuple[tuple[bytes, bytes], ...], Path] = {}
        self._merges: dict[tuple[str | None, str, str], Merge] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def merge(self, base: str | None, ours: str, theirs: str) -> Merge:
        """Carry the change from commit `base` to `theirs` over to `ours`, by its attributes.

        All are full hashes. `ours` and `theirs` are trees; no `base` stands for an empty one.
        """
        if (base, ours, theirs) not in self._merges:
            self._merges[base, ours, theirs] = self._merge(base, ours, theirs)
        return self._merges[base, ours, theirs]

    def _merge(self, base: str | None, ours: str, theirs: str) -> Merge:
        sides = self._children(base, ours, theirs)
        work_tree = self._work_tree(ours)
        done = self.repo.call(
            *("merge-tree", "--write-tree", "-z", "--allow-unrelated-histories", *sides),
            env={"GIT_WORK_TREE": str(work_tree), "GIT_INDEX_FILE": str(self._folder / "index")},
            cwd=work_tree,
            settings=_SETTINGS,
        )
        tree, _, report = os.fsdecode(done.stdout).partition("\0")
        if done.returncode > 1 or not tree:
            raise GitError("merge-tree", done.stderr.decode(errors="replace").strip())
        return Merge(tree, _parse_conflicts(report, sides) if done.returncode else ())

    def _children(self, parent: str | None, *trees: str) -> list[str]:
        """Throw-away commits whose merge base is `parent`. Git 2.39 has no --merge-base."""
        files = [self._folder / f"{get_ident()}-{side}" for side in range(len(trees))]
        for side, tree in enumerate(trees):
            commit = format_commit(tree, [parent] if parent else [], _NOBODY, _NOBODY, f"{side}\n")
            files[side].write_bytes(commit)
        writing = ("hash-object", "-w", "-t", "commit", "--no-filters")
        return self.repo.text(*writing, *map(str, files)).split()

    def _work_tree(self, tree: str) -> Path:
        """A folder with just the attributes files of `tree`: merge-tree reads them from disk."""
        rows = self.repo.run("ls-tree", "-rz", "--full-tree", tree).split(b"\0")
        likely = (row for row in rows if row.endswith(b".gitattributes"))
        files = tuple((m[1], m[2]) for m in map(_ATTRIBUTES_FILE.fullmatch, likely) if m)
        if files not in self._work_trees:
            folder = Path(mkdtemp(dir=self._folder)).resolve()
            blobs = self.repo.objects(sha.decode() for sha, _ in files)
            for (_, name), blob in zip(files, blobs, strict=True):
                path = (folder / os.fsdecode(name)).resolve()
                if blob is None or not path.is_relative_to(folder):
                    raise InputError(f"Cannot read the target's {os.fsdecode(name)!r}.")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(blob.data)
            self._work_trees[files] = folder
        return self._work_trees[files]


def _parse_conflicts(report: str, labels: list[str]) -> tuple[Unmerged, ...]:
    # Git sets a file aside as `path~label` when something else is in its way.
    set_aside = re.compile(rf"~(?:{'|'.join(labels)})(?:_\d+)?$")
    fields = iter(report.split("\0"))
    stages: dict[str, list[Entry | None]] = defaultdict(lambda: [None] * 3)
    while row := next(fields):
        head, path = row.split("\t", 1)
        mode, sha, stage = head.split()
        stages[set_aside.sub("", path)][int(stage) - 1] = Entry(mode, sha)
    types: dict[str, str] = defaultdict(str)
    for paths, name in _messages(fields):
        # A folder whose new place is unclear conflicts with no file to show for it.
        for path in [p for p in paths if set_aside.sub("", p) in stages] or paths[:1]:
            types[set_aside.sub("", path)] += name
    return tuple(
        Unmerged(path, _kind(types[path], *stages[path]), *stages[path])
        for path in sorted({*stages, *types})
    )


def _messages(fields: Iterator[str]) -> Iterator[tuple[list[str], str]]:
    """The paths and type of each conflict message."""
    while (count := next(fields, "")).isdigit():
        *paths, name, _ = (next(fields) for _ in range(int(count) + 2))
        if name.startswith("CONFLICT"):
            yield paths, name


def _kind(types: str, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> ConflictKind:
    kind = next(kind for words, kind in _KINDS.items() if words in types)
    if kind is not ConflictKind.CONTENT or not (ours and theirs):
        return kind
    if ours.mode == SUBMODULE:
        return ConflictKind.SUBMODULE
    if ours.mode == SYMLINK:
        return ConflictKind.SYMLINK
    if ours.sha == theirs.sha:
        return ConflictKind.MODE
    return kind if base else ConflictKind.ADD_ADD
