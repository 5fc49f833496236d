"""Resolves every conflicted file of one merge, or none."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from app.git.edits import write_blob, write_tree
from app.git.merge import Merge, Unmerged
from app.git.objects import Entry
from app.git.proposals.align import Edit, apply, overlaps
from app.git.proposals.imports import merge_imports
from app.git.proposals.lines import encode, line_edits, read_texts, split_lines, with_line_ends_of
from app.git.proposals.methods import Method, UnresolvedError
from app.git.proposals.moved import likely_files, relocate
from app.git.proposals.text import Stray, TextMerge
from app.git.repository import Repository
from app.git.results import ConflictKind
from app.git.sources import Source

# A conflicted file is one guess, and so is each place in it where the edits overlap. The chances
# of a wrong guess add up, and so does the work of reviewing them.
_MOST_GUESSES = 3


class Resolution(NamedTuple):
    tree: str
    methods: dict[str, list[Method]]
    """For each conflicted path."""


def resolve_files(repo: Repository, source: Source, merge: Merge, fork: str | None) -> Resolution:
    """`fork` is the commit where the branch left upstream. Raises UnresolvedError."""
    if not merge.conflicts:
        return Resolution(merge.tree, {})
    return _Resolver(repo, source, merge, fork).resolve()


class _Resolver:
    def __init__(self, repo: Repository, source: Source, merge: Merge, fork: str | None) -> None:
        self.repo, self.source, self.merge, self.fork = repo, source, merge, fork
        self.methods: dict[str, list[Method]] = defaultdict(list)
        self.files: dict[str, list[str] | None] = {}
        self.strays: list[tuple[str, Sequence[str], list[Stray]]] = []
        self.guesses = 0
        self.lines_left_out = 0

    def resolve(self) -> Resolution:
        conflicts = self.merge.conflicts
        self._guess(sum(c.kind is not ConflictKind.FILE_LOCATION for c in conflicts))
        for conflict in conflicts:
            self._resolve_file(conflict)
        for path, base, strays in self.strays:
            self._place(path, base, strays)
        if self.lines_left_out and 2 * self.lines_left_out > self._lines_in_fix():
            raise UnresolvedError
        modes = {
            p: entry.mode for p, entry in self.repo.entries(self.merge.tree, self.files).items()
        }
        entries = {
            path: None
            if lines is None
            else Entry(modes[path], write_blob(self.repo, encode(lines)))
            for path, lines in self.files.items()
        }
        methods = {c.path: self.methods[c.path] or [Method.NEIGHBOURS] for c in conflicts}
        return Resolution(write_tree(self.repo, self.merge.tree, entries), methods)

    def _guess(self, count: int) -> None:
        self.guesses += count
        if self.guesses > _MOST_GUESSES:
            raise UnresolvedError

    def _resolve_file(self, conflict: Unmerged) -> None:
        path, kind = conflict.path, conflict.kind
        stages = conflict.base, conflict.ours, conflict.theirs
        if kind is ConflictKind.FILE_LOCATION and any(stages) and not all(stages[1:]):
            self.methods[path].append(Method.MOVED_FOLDER)  # Git has put the file there already.
            return
        if kind not in (ConflictKind.CONTENT, ConflictKind.MODIFY_DELETE):
            raise UnresolvedError
        names = (entry.sha if entry and entry.is_file else "" for entry in stages)
        base, ours, theirs, fork = read_texts(
            self.repo, *names, f"{self.fork}:{path}" if self.fork else ""
        )
        if base is None or [text is None for text in (ours, theirs)] != [not e for e in stages[1:]]:
            raise UnresolvedError
        if ours is not None and theirs is not None:
            self._merge_text(path, base, ours, theirs, fork or "")
        elif theirs is not None and theirs != base:
            self.files[path] = None
            never_had_it = self.fork is not None and fork is None
            [edits] = line_edits(lines := split_lines(base), split_lines(theirs))
            self.strays.append((path, lines, [Stray(edit, never_had_it) for edit in edits]))
        elif ours is not None and ours == fork:
            self.files[path] = None
            self.methods[path].append(Method.OLDER_FORM)
        else:
            raise UnresolvedError

    def _merge_text(self, path: str, base: str, ours: str, theirs: str, fork: str) -> None:
        base, theirs = with_line_ends_of(ours, base, theirs)
        ending = ours if base.endswith("\n") == theirs.endswith("\n") else theirs
        versions = base, ours, theirs
        if path.endswith((".py", ".pyi")) and (tidied := merge_imports(*versions)) != versions:
            versions = tidied
            self.methods[path].append(Method.IMPORTS)
        old, mine, fixed = (split_lines(v if v[-1:] in "\n" else f"{v}\n") for v in versions)
        merged = TextMerge(old, mine, fixed, split_lines(fork))
        self._guess(len(merged.methods))
        self.methods[path] += merged.methods
        text = "".join(merged.lines)
        self.files[path] = split_lines(text if ending[-1:] in "\n" else text.removesuffix("\n"))
        self.strays.append((path, old, merged.strays))

    def _place(self, path: str, base: Sequence[str], strays: list[Stray]) -> None:
        """Follow stray edits to where their lines are now, or leave them out where that is safe."""
        edits = [stray.edit for stray in strays]
        moves = {path: self._moves(base, edits, path, None)}
        edits = [edit for edit in edits if edit not in moves[path]]
        for other in likely_files(self.repo, self.merge.tree, path, base, edits):
            [upstream] = read_texts(self.repo, f"{self.source.parent}:{other}")
            moves[other] = self._moves(base, edits, other, split_lines(upstream or ""))
        placed = [edit for found in moves.values() for edit in found]
        left = [stray for stray in strays if stray.edit not in placed]
        if len(placed) > len(set(placed)) or not all(stray.optional for stray in left):
            raise UnresolvedError
        for target, found in moves.items():
            if found:
                self._move(path, target, sorted(found.values()))
        # To remove lines that the branch lacks is to leave nothing out.
        if dropped := [edit for edit, _ in left if edit.new or self.files[path] is None]:
            self._guess(0 if self.files[path] is None else 1)
            self.methods[path].append(Method.LEFT_OUT)
            self.lines_left_out += sum(edit.end - edit.start + len(edit.new) for edit in dropped)

    def _lines(self, path: str) -> list[str]:
        if path in self.files:
            return self.files[path] or []
        return split_lines(read_texts(self.repo, f"{self.merge.tree}:{path}")[0] or "")

    def _moves(
        self, base: Sequence[str], edits: list[Edit], target: str, upstream: Sequence[str] | None
    ) -> dict[Edit, Edit]:
        lines = self._lines(target)
        return {edit: moved for edit in edits if (moved := relocate(base, edit, lines, upstream))}

    def _move(self, path: str, target: str, edits: list[Edit]) -> None:
        if len(overlaps(edits, [])) < len(edits):
            raise UnresolvedError
        self._guess(1)
        self.files[target] = apply(self._lines(target), edits)
        self.methods[path].append(Method.MOVED_CODE)

    def _lines_in_fix(self) -> int:
        commit, parent = self.source
        stat = self.repo.text("diff-tree", "-r", "-M", "--numstat", str(parent), commit.sha, "--")
        return sum(int(n) for row in stat.split("\n") for n in row.split("\t")[:2] if n.isdigit())
