"""Finds the commits of a branch that may be picks of a fix."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from app.git.history.content import Contents
from app.git.history.graph import Graph
from app.git.history.index import Index, LineSet

SIMILAR = 0.6
"""The share of a fix's changed lines that another change must have to be taken for it."""

_DISTINCT_LINES = 4
_DISTINCT_WORDS = 3


class Evidence(StrEnum):
    """How a state is known. The signs of a pick come first, from strong to weak."""

    ANCESTRY = "ancestry"
    ORIGIN = "origin line"
    PATCH = "patch identity"
    PULL = "pull request"
    CONTENT = "content"
    SUBJECT = "subject"
    AUTHOR = "author and time"
    LINES = "similar lines"
    PART = "partly there"
    REVERT = "revert"
    PARTIAL_REVERT = "partial revert"
    UNDONE = "undone"


class Match(NamedTuple):
    commit: str
    evidence: Evidence
    strong: bool


class Candidates:
    """Commits among which picks are sought."""

    def __init__(
        self, index: Index, graph: Graph, contents: Contents, commits: Collection[str]
    ) -> None:
        self._index, self._graph, self._contents = index, graph, contents
        self._commits = commits

    def search(self, fixes: list[str], *, by_lines: bool) -> dict[str, list[Match]]:
        """The matches of those `fixes` that have any. `by_lines` also finds picks whose message
        gives nothing away, at the cost of reading the paths of every candidate."""
        index = self._index
        if not fixes or not self._commits:
            return {}
        found = {fix: named for fix in fixes if (named := self._named_like(fix))}
        index.load_files(c for fix, commits in found.items() for c in (fix, *commits))
        if by_lines:
            unclaimed = [f for f in fixes if not any(self._quotes(c, f) for c in found.get(f, ()))]
            for fix, commits in self._changed_like(unclaimed):
                found.setdefault(fix, set()).update(commits)
        pairs = [(fix, c) for fix in found for c in found[fix] if self._graph.may_carry(c, fix)]
        index.load_lines(c for fix, commit in pairs for c in (fix, commit))
        matches = defaultdict(list)
        for fix, commit in pairs:
            if match := self._proof(fix, commit) or self._sign(fix, commit):
                matches[fix].append(match)
        return matches

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        self._index.load_origins(self._commits)
        table = defaultdict(list)
        for commit in self._commits:
            claims = self._index.claims(commit)
            claimed = self._claimed(commit)
            for name in (*self._names(commit), *claims.listed, *claimed):
                table[name].append(commit)
        return table

    def _named_like(self, fix: str) -> set[str]:
        table = self._by_name
        return {commit for name in self._names(fix) for commit in table.get(name, ())}

    def _names(self, commit: str) -> tuple[str, ...]:
        summary = self._index.summary(commit)
        return (*self._index.names(commit), f"@{summary.authored_at} {summary.author}")

    def _claimed(self, commit: str) -> set[str]:
        """The names of all that `commit` says it carries."""
        relands = map(self._index.expand, self._index.claims(commit).relands)
        names = {*self._index.origins(commit), *relands}
        return names.union(*map(self._graph.merged_by, names))

    def _quotes(self, commit: str, fix: str) -> bool:
        """Whether origin lines lead from one to the other, or from both to a third."""
        theirs = self._claimed(commit) | {commit}
        # A fix with several origins may be a squash, of which `commit` is but one part.
        direct = self._index.claims(fix).origins
        shared = self._index.origins(fix) if len(direct) == 1 else set()
        return fix in theirs or any(name[0] not in '#"' for name in shared & theirs)

    def _changed_like(self, fixes: list[str]) -> Iterator[tuple[str, list[str]]]:
        index = self._index
        if not fixes:
            return
        # A merge repeats the changes of the commits that it brings.
        plain = [commit for commit in self._commits if len(self._graph.parents[commit]) < 2]
        index.load_files([*plain, *fixes])
        by_file = defaultdict(list)
        for commit in plain:
            for name in index.file_names(commit):
                by_file[name].append(commit)
        near = {f: names for f in fixes if _most_of(names := index.file_names(f), by_file.keys())}
        others = {
            commit for name in set().union(*near.values()) for commit in by_file.get(name, ())
        }
        index.load_lines([*near, *others])
        changed = LineSet(*map(index.lines, others))
        for fix, names in near.items():
            lines = index.lines(fix)
            if lines.size and changed.share_of(lines) < SIMILAR:
                continue
            counts = Counter(commit for name in names for commit in by_file.get(name, ()))
            yield fix, [commit for commit, count in counts.items() if 2 * count >= len(names)]

    def _proof(self, fix: str, commit: str) -> Match | None:
        index = self._index
        ours, theirs = index.lines(fix), index.lines(commit)
        share = index.line_set(commit).share_of(ours)
        related = share > 0 or self._share_a_file(fix, commit) or not index.files(fix)
        claims = index.claims(fix)
        if related and self._quotes(commit, fix):
            return Match(commit, Evidence.ORIGIN, True)
        same_title = self._has_name(commit, claims.title)
        same_patch = ours.patch_id and ours.patch_id == theirs.patch_id
        if same_patch and (same_title or self._is_in(fix, commit, or_unclear=True)):
            return Match(commit, Evidence.PATCH, True)
        # A fork numbers its own pull requests, so a number alone says nothing.
        claimed = self._claimed(commit)
        if related and any(
            pull in claimed or (same_title and self._has_name(commit, pull))
            for pull in claims.pulls
        ):
            return Match(commit, Evidence.PULL, True)
        if share >= SIMILAR and self._is_in(fix, commit):
            return Match(commit, Evidence.CONTENT, True)
        return None

    def _sign(self, fix: str, commit: str) -> Match | None:
        index = self._index
        ours, theirs = index.summary(fix), index.summary(commit)
        lines = index.lines(fix)
        share = index.line_set(commit).share_of(lines)
        related = self._share_a_file(fix, commit)
        title = ours.claims.title
        distinct = related or title.count(" ") + 1 >= _DISTINCT_WORDS
        signs = {
            Evidence.ORIGIN: not self._claimed(commit).isdisjoint({fix, *index.origins(fix)})
            or commit in index.origins(fix),
            Evidence.SUBJECT: distinct and self._has_name(commit, title),
            Evidence.PULL: share > 0 and any(self._has_name(commit, p) for p in ours.claims.pulls),
            # Scripts make different commits within one second, but they commit them then, too.
            Evidence.AUTHOR: related
            and (ours.author, ours.authored_at) == (theirs.author, theirs.authored_at)
            and ours.committed_at != theirs.committed_at,
            Evidence.LINES: share >= SIMILAR and lines.size >= _DISTINCT_LINES,
        }
        return next((Match(commit, sign, False) for sign, seen in signs.items() if seen), None)

    def _is_in(self, fix: str, commit: str, *, or_unclear: bool = False) -> bool:
        """`or_unclear` settles for changed surroundings, if the fix is too long to be a fluke."""
        tally = self._contents.tally(fix, commit)
        distinct = self._index.lines(fix).size >= _DISTINCT_LINES
        return tally.complete or (or_unclear and distinct and not tally.unmade)

    def _has_name(self, commit: str, name: str) -> bool:
        claims = self._index.claims(commit)
        return name == claims.title or name in claims.pulls or name in claims.listed

    def _share_a_file(self, fix: str, commit: str) -> bool:
        return not self._index.file_names(fix).isdisjoint(self._index.file_names(commit))


def _most_of(names: set[str], known: Collection[str]) -> bool:
    return bool(names) and 2 * sum(name in known for name in names) >= len(names)
