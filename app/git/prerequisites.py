"""Finds the earlier commits that make a conflicted pick clean, by really picking them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from app.git.merge import Merger, Unmerged
from app.git.proposals.lines import decode, line_edits, read_texts, split_lines
from app.git.repository import Repository, ShallowError
from app.git.sources import Source, read_sources

_MOST_COMMITS = 8
_MOST_HISTORY = 150
_COMMIT = re.compile(r"^([0-9a-f]{40,64})$", re.MULTILINE)
_CHANGED_LINE = re.compile(r"^[-+](.*)", re.MULTILINE)


class _Failure(NamedTuple):
    source: Source
    conflicts: tuple[Unmerged, ...]


def find_prerequisites(merger: Merger, base: str, sources: Sequence[Source]) -> list[str]:
    """Commits, oldest first, after which `sources` pick cleanly onto `base`. Each is needed.

    The answer is empty if the search finds no such set of a size that anyone would take.
    """
    search = _Search(merger, base, sources)
    chosen: list[Source] = []
    while failure := search.attempt(chosen):
        too_many = len(chosen) == _MOST_COMMITS or len(failure.conflicts) > _MOST_COMMITS
        if too_many or not (culprit := search.culprit(failure, chosen)):
            return []
        chosen = search.oldest_first([*chosen, culprit])
    for source in chosen[::-1]:
        fewer = [other for other in chosen if other != source]
        if not search.attempt(fewer):
            chosen = fewer
    return [source.commit.sha for source in chosen]


class _Search:
    def __init__(self, merger: Merger, base: str, sources: Sequence[Source]) -> None:
        self._merger, self._repo, self._sources = merger, merger.repo, sources
        self._base = merger.repo.commit(base)
        self._patches: dict[str, dict[str, str]] = {}
        """For each path that has conflicted, what each commit did to it."""
        self._age: dict[str, int] = {}
        """The commits to those paths that the branch lacks. The newest is 0."""

    def attempt(self, earlier: Sequence[Source]) -> _Failure | None:
        tree = self._base.tree
        for source in (*earlier, *self._sources):
            tree, conflicts = self._merger.merge(source.parent, tree, source.commit.tree)
            if conflicts:
                return _Failure(source, conflicts)
        return None

    def culprit(self, failure: _Failure, chosen: Sequence[Source]) -> Source | None:
        """The last commit before the failed one to write a line of its first conflict."""
        conflict = failure.conflicts[0]
        patches = self._patches_to(self._upstream_path(failure.source, conflict))
        wanted = _lines_at_issue(self._repo, conflict)
        taken = {source.commit.sha for source in (*chosen, *self._sources)}
        failed = self._age.get(failure.source.commit.sha, -1)
        for sha, patch in patches.items():
            if sha in taken or self._age.get(sha, -1) <= failed:
                continue
            if conflict.ours is None and "\nnew file mode " not in patch:
                continue
            if not wanted or wanted.intersection(map(str.strip, _CHANGED_LINE.findall(patch))):
                try:
                    return read_sources(self._repo, [sha])[0]
                except ShallowError:
                    break
        return None

    def oldest_first(self, sources: Iterable[Source]) -> list[Source]:
        return sorted(sources, key=lambda s: -self._age.get(s.commit.sha, _MOST_HISTORY))

    def _upstream_path(self, source: Source, conflict: Unmerged) -> str:
        """The branch may have the file under another name."""
        if source.parent is None:
            return conflict.path
        changes = self._repo.changes(source.parent, source.commit.sha)
        same = [change.path for change in changes if change.old and change.old == conflict.base]
        return same[0] if same and conflict.path not in same else conflict.path

    def _patches_to(self, path: str) -> dict[str, str]:
        if path not in self._patches:
            # One walk over all the paths, so that commits to different files can be ordered.
            history = self._repo.run(
                *("rev-list", "--topo-order", "--no-merges", f"--max-count={_MOST_HISTORY}"),
                *(source.commit.sha for source in self._sources),
                *(f"^{self._base.sha}", "--", *self._patches, path),
            )
            self._age = {sha: age for age, sha in enumerate(history.decode().split())}
            # A clone that lacks an old blob gives the patches up to that one.
            done = self._repo.call("diff-tree", "--stdin", "-r", "-U0", "--", path, stdin=history)
            _, *parts = _COMMIT.split(decode(done.stdout))
            self._patches[path] = dict(zip(parts[::2], parts[1::2], strict=True))
        return self._patches[path]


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
