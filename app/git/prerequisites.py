"""Finds the earlier commits that make a conflicted pick clean, by really picking them."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from app.git.history.graph import Graph
from app.git.merge import Merger, Unmerged
from app.git.once import once
from app.git.proposals.lines import decode, line_edits, read_texts, split_lines
from app.git.repository import Repository, ShallowError
from app.git.sources import Source, read_sources
from app.git.weak import weak

_MOST_COMMITS = 8
_MOST_HISTORY = 150
_PATCHES_AT_ONCE = 25
_COMMIT = re.compile(r"^([0-9a-f]{40,64})$", re.MULTILINE)
_CHANGED_LINE = re.compile(r"^[-+](.*)", re.MULTILINE)


class _Failure(NamedTuple):
    source: Source
    conflicts: tuple[Unmerged, ...]


class _Edit(NamedTuple):
    """What one commit did to one file."""

    creates: bool
    lines: set[str]


class Prerequisites:
    """Serves every target of one pick, so that upstream's history is read once."""

    def __init__(self, merger: Merger, graph: Graph, fix: Sequence[str]) -> None:
        """`graph` reaches down to what the fix and all targets share."""
        self._merger, self._repo, self._graph, self._fix = merger, merger.repo, graph, fix
        self._history = once(weak(self._read_history))
        self._edits = once(partial(_read_edits, self._repo))
        self._lines_at_issue = once(partial(_lines_at_issue, self._repo))
        self._changes = once(self._repo.changes)

    def find(self, base: str, sources: Sequence[Source]) -> list[str]:
        """Commits, oldest first, after which `sources` pick cleanly onto `base`. Each is needed.

        The answer is empty if the search finds no such set of a size that anyone would take.
        """
        tree = self._repo.commit(base).tree
        lacking = self._graph.parents.keys() - self._graph.ancestors(base) - set(self._fix)
        chosen: list[Source] = []
        while failure := self._attempt(tree, [*chosen, *sources]):
            too_many = len(chosen) == _MOST_COMMITS or len(failure.conflicts) > _MOST_COMMITS
            if too_many or not (culprit := self._culprit(failure, lacking)):
                return []
            lacking.remove(culprit.commit.sha)
            chosen = sorted([*chosen, culprit], key=lambda each: -self._graph.age[each.commit.sha])
        for source in chosen[::-1]:
            fewer = [other for other in chosen if other != source]
            if not self._attempt(tree, [*fewer, *sources]):
                chosen = fewer
        return [source.commit.sha for source in chosen]

    def _attempt(self, tree: str, sources: Sequence[Source]) -> _Failure | None:
        for source in sources:
            tree, conflicts = self._merger.merge(source.parent, tree, source.commit.tree)
            if conflicts:
                return _Failure(source, conflicts)
        return None

    def _culprit(self, failure: _Failure, lacking: set[str]) -> Source | None:
        """The last commit before the failed one to write a line of its first conflict."""
        conflict, earlier = failure.conflicts[0], self._graph.ancestors(failure.source.commit.sha)
        path = self._upstream_path(failure.source, conflict)
        for sha, edit in self._edits_to(path, earlier & lacking):
            if conflict.ours is None and not edit.creates:
                continue
            wanted = self._lines_at_issue(conflict)
            if not wanted or wanted & edit.lines:
                try:
                    return read_sources(self._repo, [sha])[0]
                except ShallowError:
                    break
        return None

    def _upstream_path(self, source: Source, conflict: Unmerged) -> str:
        """The branch may have the file under another name."""
        if source.parent is None:
            return conflict.path
        changes = self._changes(source.parent, source.commit.sha)
        same = [change.path for change in changes if change.old and change.old == conflict.base]
        return same[0] if same and conflict.path not in same else conflict.path

    def _edits_to(self, path: str, among: set[str]) -> Iterator[tuple[str, _Edit]]:
        """Newest first. The culprit is mostly among the first few, so the rest are not read."""
        history = self._history(path)
        for start in range(0, len(history), _PATCHES_AT_ONCE):
            commits = history[start : start + _PATCHES_AT_ONCE]
            if not among.isdisjoint(commits):
                yield from (pair for pair in self._edits(commits, path) if pair[0] in among)

    def _read_history(self, path: str) -> tuple[str, ...]:
        options = ("--topo-order", "--no-merges", f"--max-count={_MOST_HISTORY}")
        ends = [*self._fix, *([f"^{self._graph.floor}"] if self._graph.floor else [])]
        return tuple(self._repo.text("rev-list", *options, *ends, "--", path).split())


def _read_edits(repo: Repository, commits: Sequence[str], path: str) -> list[tuple[str, _Edit]]:
    asked = "".join(f"{commit}\n" for commit in commits).encode()
    # A clone that lacks an old blob gives the patches up to that one.
    done = repo.call("diff-tree", "--stdin", "-r", "-U0", "--", path, stdin=asked)
    _, *parts = _COMMIT.split(decode(done.stdout))
    return [
        (sha, _Edit("\nnew file mode " in patch, set(map(str.strip, _CHANGED_LINE.findall(patch)))))
        for sha, patch in zip(parts[::2], parts[1::2], strict=True)
    ]


def _lines_at_issue(repo: Repository, conflict: Unmerged) -> set[str]:
    """The lines in which the branch differs from upstream, where the commit edits."""
    stages = conflict.base, conflict.ours, conflict.theirs
    texts = read_texts(repo, *(entry.sha if entry and entry.is_file else "" for entry in stages))
    if None in texts:
        return set()
    base, ours, theirs = (split_lines(text or "") for text in texts)
    mine, fixed = line_edits(base, ours, theirs)
    near = [m for m in mine if any(m.start <= f.end and f.start <= m.end for f in fixed)]
    lines = (line for edit in near for line in (*base[edit.start : edit.end], *edit.new))
    return {line.strip() for line in lines if re.search(r"\w", line)}
