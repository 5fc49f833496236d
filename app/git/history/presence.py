"""Decides whether a branch has a fix, and says how it knows."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from app.git.history.branch import Branch, Sources
from app.git.history.content import Contents
from app.git.history.edits import Tally
from app.git.history.graph import Graph
from app.git.history.index import Index
from app.git.history.matching import Evidence, Match, Matcher
from app.git.history.reverts import Mentions
from app.git.history.store import Table
from app.git.repository import Repository, ShallowError
from kernels.cache import digest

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

_Row = tuple[str, str, str | None, str | None]


def _unpack(rows: list[_Row]) -> dict[str, Presence]:
    return {
        fix: Presence(State(state), Evidence(evidence) if evidence else None, commit)
        for fix, state, evidence, commit in rows
    }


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
        index.summaries.load(self.fixes)
        newest_first = sorted(self.fixes, key=lambda fix: -index.summaries[fix].committed_at)
        self.upstream = upstream
        self.graph = Graph(repo, newest_first, tips, trunk=upstream or newest_first[0])
        if self.graph.is_cut:
            raise ShallowError("the history between the fixes and the branches")
        index.summaries.load(self.graph.parents)
        self._origins = sorted(index.load_origins(self.graph.parents))
        self.mentions = Mentions(index, self.graph)
        self._contents = Contents(index)

    def presence(self, tip: str, fixes: Iterable[str] | None = None) -> dict[str, Presence]:
        """The state of each fix on one of the tips, or on upstream. `fixes` may also be commits
        that came after them upstream."""
        asked = self.fixes if fixes is None else list(fixes)
        found = dict.fromkeys(asked, MISSING)
        for fix in self.graph.ancestors(tip).intersection(asked):
            found[fix] = Presence(State.PRESENT, Evidence.ANCESTRY, fix)
        # A branch that has not moved is not examined again, unless more origins were fetched.
        key = digest(tip, self.graph.trunk, self.graph.floor, asked, self._origins)
        return found | Table("answers", lambda _: {key: self._examine(tip, asked)}, _unpack)[key]

    def picks(self, tip: str) -> list[str]:
        """The fixes that a commit of the tip's own carries. Far quicker than all of `presence`."""
        self.index.files.load(self.fixes)
        found = self.presence(tip, sorted(Branch(self._sources, tip).picks(self.fixes)))
        return [fix for fix, each in found.items() if each.state is State.PRESENT and each.commit]

    @cached_property
    def _sources(self) -> Sources:
        matcher = Matcher(self.index, self.graph, self._contents)
        return Sources(self.index, self.graph, self._contents, matcher, self.mentions)

    def _examine(self, tip: str, fixes: list[str]) -> list[_Row]:
        branch = Branch(self._sources, tip)
        decided = {f: self._decide(branch, f, *seen) for f, seen in branch.examine(fixes).items()}
        return [
            (f, str(p.state), p.evidence and str(p.evidence), p.commit) for f, p in decided.items()
        ]

    def _decide(self, branch: Branch, fix: str, matches: list[Match], tally: Tally) -> Presence:
        """Messages and patches say which commits carry or revert a fix. The files at the tip can
        confirm a weak match, and refute a strong one."""
        if fix in branch.contained:
            matches = [*matches, Match(fix, Evidence.ANCESTRY, strong=True)]
        if not tally.made and tally.unmade:
            matches = [match for match in matches if match.evidence != Evidence.LINES]
        if not matches:
            return Presence(State.PRESENT, Evidence.CONTENT) if tally.complete else MISSING
        age = self.graph.age
        carriers = self.graph.in_order(match.commit for match in matches)
        reverts = self.mentions.standing_reverts([fix, *carriers], branch.tip, after=carriers[-1])
        # A message may name a fix and yet take nothing of it away.
        if reverts and not (tally.complete and self._contents.after(fix, reverts[0]).complete):
            matches = [match for match in matches if age[match.commit] < age[reverts[0]]]
        if not matches:
            worded = all(self.index.claims[revert].partial for revert in reverts)
            partial = worded or (tally.made and not tally.complete)
            evidence = Evidence.PARTIAL_REVERT if partial else Evidence.REVERT
            return Presence(State.REVERTED, evidence, reverts[0])
        best = min(matches, key=lambda m: (not m.strong, _RANK[m.evidence], -age[m.commit]))
        if best.strong:
            return self._confirm(branch, fix, best, tally)
        if tally.complete:
            return Presence(State.PRESENT, Evidence.CONTENT, best.commit)
        return Presence(State.LIKELY, best.evidence, best.commit)

    def _confirm(self, branch: Branch, fix: str, match: Match, tally: Tally) -> Presence:
        """A strong match holds unless some of the code still reads, or reads again, as before."""
        present = Presence(State.PRESENT, match.evidence, match.commit)
        untouched = not tally.made and branch.has_files(fix, after=False)
        if not tally.unmade and not untouched:
            return present
        files, undone = self.index.files, tally.unmade
        if branch.base and match.commit == fix and fix in branch.inherited:
            # Where upstream itself had moved on from an edit, the branch lacks nothing.
            earlier = self._contents.at_tip([fix], branch.base)[fix]
            untouched = untouched and bool(tally.unmade or earlier.made)
            undone = 0 if tally.made else undone - earlier.unmade
        elif files[fix] != files[match.commit] and self._contents.after(fix, match.commit).unmade:
            evidence = Evidence.PART if tally.made else match.evidence
            return Presence(State.LIKELY, evidence, match.commit)
        if untouched or undone == sum(tally):
            return Presence(State.REVERTED, Evidence.UNDONE)
        if undone > 0:
            return Presence(State.LIKELY, Evidence.PART, match.commit)
        return present
