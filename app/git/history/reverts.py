"""Finds the commits that revert or follow up on another, and the reverts that still stand."""

from collections import defaultdict
from collections.abc import Iterable

from app.git.history.graph import Graph
from app.git.history.index import Index


class Mentions:
    """Who names whom, among the commits of a graph."""

    def __init__(self, index: Index, graph: Graph) -> None:
        self._index, self._graph = index, graph
        claims = {commit: index.claims[commit] for commit in graph.parents}
        reverts = {commit: c.reverts for commit, c in claims.items() if c.undoes}
        follows = {commit: c.follows for commit, c in claims.items() if c.follows}
        index.load_hashes(n for names in (*reverts.values(), *follows.values()) for n in names)
        self._reverting = self._by_name(reverts)
        self._following = self._by_name(follows)
        # A revert that names nothing can still be the exact opposite of a commit.
        vague = [commit for commit, names in reverts.items() if not names]
        index.files.load(vague)
        for commit in vague:
            self._reverting[self._paths(commit)].append(commit)
        self._reverts: dict[str, list[str]] = {}

    def load(self, commits: Iterable[str]) -> None:
        """Find the reverts of many commits at once, and the reverts of those."""
        index = self._index
        while new := [commit for commit in commits if commit not in self._reverts]:
            index.files.load(new)
            named = {
                c: self._naming(self._reverting, (*index.names[c], self._paths(c))) for c in new
            }
            index.lines.load(c for commit in new if named[commit] for c in (commit, *named[commit]))
            for commit in new:
                self._reverts[commit] = [r for r in named[commit] if self._undoes(r, commit)]
            commits = {revert for commit in new for revert in self._reverts[commit]}

    def reverts(self, commit: str) -> list[str]:
        """Every revert of a loaded commit, wherever it is and whatever became of it."""
        return self._reverts[commit]

    def standing_reverts(self, commits: Iterable[str], tip: str, after: str | None) -> list[str]:
        """The reverts of any of `commits` that `tip` has, that are newer than `after`, and that
        were not reverted in turn. Newest first."""
        age, contained = self._graph.age, self._graph.ancestors(tip)
        found = {r for c in commits for r in self._reverts[c] if r in contained}
        limit = age[after] if after else len(age)
        standing = (r for r in found if age[r] < limit and not self._is_undone(r, tip))
        return self._graph.in_order(standing)

    def follow_ups(self, commit: str) -> set[str]:
        return self._naming(self._following, self._index.names[commit]) - {commit}

    def _is_undone(self, revert: str, tip: str) -> bool:
        undoings = self.standing_reverts([revert], tip, after=revert)
        return any(not self._index.claims[undoing].partial for undoing in undoings)

    def _by_name(self, named: dict[str, tuple[str, ...]]) -> dict[str, list[str]]:
        table = defaultdict(list)
        for commit, names in named.items():
            for name in map(self._index.expand, names):
                for target in (name, *self._graph.merged_by(name)):
                    table[target].append(commit)
        return table

    @staticmethod
    def _naming(table: dict[str, list[str]], names: Iterable[str]) -> set[str]:
        return {commit for name in names if name in table for commit in table[name]}

    def _paths(self, commit: str) -> str:
        return "\0".join(["", *self._index.files[commit]])

    def _undoes(self, revert: str, commit: str) -> bool:
        """Titles repeat and forks have their own numbers, so the change must bear a claim out."""
        index = self._index
        names = {index.expand(name) for name in index.claims[revert].reverts}
        undone = index.line_set[revert].share_of(index.lines[commit].inverse)
        if not names:
            return undone == 1 and index.lines[revert].size == index.lines[commit].size
        by_hash = commit in names or not names.isdisjoint(index.origins[commit])
        shares_a_file = not index.file_names[revert].isdisjoint(index.file_names[commit])
        return (by_hash or shares_a_file) if undone else (by_hash and shares_a_file)
