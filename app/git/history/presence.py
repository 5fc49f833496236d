"""Decides whether a branch has a fix, and says how it knows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from app.git.history.content import Contents, Tally
from app.git.history.graph import Graph
from app.git.history.index import Index
from app.git.history.matching import SIMILAR, Candidates, Evidence, Match
from app.git.history.reverts import Mentions
from app.git.repository import Repository

_FEW = 25
_RANK = {evidence: rank for rank, evidence in enumerate(Evidence)}


class State(StrEnum):
    PRESENT = "present"
    LIKELY = "likely"
    MISSING = "missing"
    REVERTED = "reverted"

    @property
    def may_have(self) -> bool:
        return self in (State.PRESENT, State.LIKELY)


class Presence(NamedTuple):
    state: State
    evidence: Evidence | None = None
    commit: str | None = None
    """The branch's commit that carries the fix, or that reverts it."""


MISSING = Presence(State.MISSING)


class History:
    """Answers about `fixes` on `tips`, all full hashes. `upstream` is the tip of the line that
    the fixes come from; without one, the newest fix stands in for it."""

    def __init__(
        self,
        repo: Repository,
        fixes: Sequence[str],
        tips: Sequence[str],
        upstream: str | None = None,
    ) -> None:
        self.index = index = Index(repo)
        self.fixes = list(dict.fromkeys(fixes))
        index.load_summaries(self.fixes)
        newest_first = sorted(self.fixes, key=lambda fix: -index.summary(fix).committed_at)
        self.upstream = upstream
        self.graph = Graph(repo, newest_first, tips, trunk=upstream or newest_first[0])
        index.load_summaries(self.graph.parents)
        index.load_origins(self.fixes)
        self.contents = Contents(index, [*tips, self.graph.trunk])
        self.mentions = Mentions(index, self.graph)
        self._branches: dict[str, _Branch] = {}

    def presence(self, tip: str, fixes: Iterable[str] | None = None) -> dict[str, Presence]:
        """The state of each fix on one of the tips, or on upstream. `fixes` may also be commits
        that came after them upstream."""
        if tip not in self._branches:
            self._branches[tip] = _Branch(self, tip)
        return self._branches[tip].presence(self.fixes if fixes is None else list(fixes))


class _Branch:
    """Messages and patches say which commits carry or revert a fix. The files at the tip have
    the last word."""

    def __init__(self, history: History, tip: str) -> None:
        self._index, self._graph = history.index, history.graph
        self._contents, self._mentions = history.contents, history.mentions
        self._tip = tip
        self._contained = self._graph.ancestors(tip)
        self._fork_point = self._graph.fork_point(tip)
        self._shared = self._graph.ancestors(self._fork_point) if self._fork_point else set()

    def presence(self, fixes: list[str]) -> dict[str, Presence]:
        self._mentions.load(fixes)
        matches = self._matches(fixes)
        self._mentions.load(match.commit for found in matches.values() for match in found)
        doubtful = {*matches, *self._in_doubt([fix for fix in fixes if fix not in matches])}
        tallies = self._contents.tallies(doubtful, self._tip)
        if self._fork_point:
            lacking = [fix for fix in doubtful & self._shared if tallies[fix].unmade]
            self._contents.tallies(lacking, self._fork_point)
        return {
            fix: self._decide(fix, matches.get(fix, []), tallies[fix])
            if fix in doubtful
            else Presence(State.PRESENT, Evidence.ANCESTRY, fix)
            if fix in self._contained
            else MISSING
            for fix in fixes
        }

    @cached_property
    def _own(self) -> Candidates:
        return self._candidates(self._contained - self._shared)

    @cached_property
    def _all(self) -> Candidates:
        return self._candidates(self._contained)

    def _candidates(self, commits: set[str]) -> Candidates:
        return Candidates(self._index, self._graph, self._contents, commits)

    def _matches(self, fixes: list[str]) -> dict[str, list[Match]]:
        """What the branch shares with the trunk holds no pick of a trunk commit, but it may hold
        a re-land, or the original of a fix from elsewhere."""
        trunk = self._graph.ancestors(self._graph.trunk)
        absent = [fix for fix in fixes if fix not in self._contained]
        reverted = [
            fix
            for fix in fixes
            if fix in self._contained
            and not self._contained.isdisjoint(self._mentions.reverts(fix))
        ]
        matches: dict[str, list[Match]] = defaultdict(list, {fix: [] for fix in reverted})
        matches |= self._own.search([fix for fix in absent if fix in trunk], by_lines=True)
        matches |= self._all.search([fix for fix in absent if fix not in trunk], by_lines=True)
        matches |= self._all.search(reverted, by_lines=False)
        return dict(matches)

    def _in_doubt(self, fixes: list[str]) -> set[str]:
        """The fixes for which the files could contradict ancestry. Reading them for all would
        take several times as long as everything else."""
        index = self._index
        absent = [fix for fix in fixes if fix not in self._contained]
        contained = [fix for fix in fixes if fix in self._contained]
        doubtful = {fix for fix in absent if self._has_files(fix, after=True)}
        doubtful.update(fix for fix in contained if self._has_files(fix, after=False))
        doubtful.update(f for f in absent if (c := index.claims(f)).undoes or c.relands)
        doubtful.update(fix for fix in contained if fix not in self._shared)
        base = self._fork_point or self._graph.floor
        if base and base != self._tip:
            doubtful.update(self._changed_since(base, absent, contained))
        return doubtful if base else doubtful | set(absent)

    def _has_files(self, fix: str, *, after: bool) -> bool:
        """Whether the tip has the fix's files exactly as it left them, or as it found them."""
        entries = self._contents.tree(self._tip).entries
        for path, versions in self._index.files(fix).items():
            if entries.get(path, "") != versions[after]:
                return False
        return True

    def _changed_since(self, base: str, absent: list[str], contained: list[str]) -> list[str]:
        """The fixes that the branch's net change, merges included, may have made or undone."""
        index, span = self._index, f"{self._tip} {base}"
        names, paths = index.file_names(span), index.files(span).keys()
        absent = [fix for fix in absent if index.file_names(fix) <= names]
        contained = [fix for fix in contained if not paths.isdisjoint(index.files(fix))]
        if len(absent) + len(contained) <= _FEW or not index.lines(span).patch_id:
            return absent + contained
        index.load_lines(absent + contained)
        share_of = index.line_set(span).share_of
        made = [fix for fix in absent if share_of(index.lines(fix)) >= SIMILAR]
        return made + [fix for fix in contained if share_of(index.lines(fix).inverse)]

    def _decide(self, fix: str, matches: list[Match], tally: Tally) -> Presence:
        age = self._graph.age
        if fix in self._contained:
            matches = [*matches, Match(fix, Evidence.ANCESTRY, True)]
        if not tally.made and tally.unmade:
            matches = [match for match in matches if match.evidence != Evidence.LINES]
        if not matches:
            return Presence(State.PRESENT, Evidence.CONTENT) if tally.complete else MISSING
        carriers = sorted((match.commit for match in matches), key=age.__getitem__)
        reverts = self._mentions.standing_reverts([fix, *carriers], self._tip, after=carriers[-1])
        if reverts:
            matches = [match for match in matches if age[match.commit] < age[reverts[0]]]
        if not matches:
            return self._reverted(reverts, tally)
        best = min(matches, key=lambda m: (not m.strong, _RANK[m.evidence], -age[m.commit]))
        if best.strong:
            return self._confirmed(fix, best, tally)
        if tally.complete:
            return Presence(State.PRESENT, Evidence.CONTENT, best.commit)
        return Presence(State.LIKELY, best.evidence, best.commit)

    def _reverted(self, reverts: list[str], tally: Tally) -> Presence:
        if tally.complete:
            return Presence(State.PRESENT, Evidence.CONTENT)
        partial = tally.made or all(self._index.claims(revert).partial for revert in reverts)
        return Presence(
            State.REVERTED, Evidence.PARTIAL_REVERT if partial else Evidence.REVERT, reverts[0]
        )

    def _confirmed(self, fix: str, match: Match, tally: Tally) -> Presence:
        """A strong match holds unless some of the code still reads, or reads again, as before."""
        present = Presence(State.PRESENT, match.evidence, match.commit)
        if not tally.unmade:
            return present
        if match.commit == fix and self._has_files(fix, after=False):
            return Presence(State.REVERTED, Evidence.UNDONE)
        # Where upstream itself moved on from an edit, the branch lacks nothing.
        inherited = match.commit == fix and fix in self._shared
        start = self._fork_point if inherited and self._fork_point else match.commit
        earlier = self._contents.tally(fix, start)
        if inherited and tally.unmade <= earlier.unmade:
            return present
        if not tally.made and tally.unmade > earlier.unmade:
            return Presence(State.REVERTED, Evidence.UNDONE)
        return Presence(State.LIKELY, Evidence.PART if tally.made else match.evidence, match.commit)
