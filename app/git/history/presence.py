"""Decides whether a branch has a fix, and says how it knows."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from app.git.history.content import Contents
from app.git.history.edits import Tally
from app.git.history.graph import Graph
from app.git.history.index import Index
from app.git.history.matching import SIMILAR, Evidence, Match, Matcher, Matches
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
        index.summaries.load(self.fixes)
        newest_first = sorted(self.fixes, key=lambda fix: -index.summaries[fix].committed_at)
        self.upstream = upstream
        self.graph = Graph(repo, newest_first, tips, trunk=upstream or newest_first[0])
        index.summaries.load(self.graph.parents)
        self.contents = Contents(index)
        self.matcher = Matcher(index, self.graph, self.contents)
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
        self._matcher, self._tip = history.matcher, tip
        self._contained = self._graph.ancestors(tip)
        self._base = self._graph.merge_base(tip)
        self._inherited = self._graph.ancestors(self._base) if self._base else set()

    def presence(self, fixes: list[str]) -> dict[str, Presence]:
        self._mentions.load(fixes)
        absent = [fix for fix in fixes if fix not in self._contained]
        contained = [fix for fix in fixes if fix in self._contained]
        reverted = [
            f for f in contained if not self._contained.isdisjoint(self._mentions.reverts(f))
        ]
        matches = self._picks(absent) | self._relands(reverted)
        self._mentions.load(match.commit for found in matches.values() for match in found)
        doubtful = self._in_doubt([fix for fix in absent if fix not in matches], contained)
        tallies = self._contents.at_tip(self._in_order({*matches, *reverted, *doubtful}), self._tip)
        unproved = [
            fix
            for fix, tally in tallies.items()
            if tally.complete and (fix in matches or fix not in self._contained)
            if not any(map(self._stands, matches.get(fix, ())))
        ]
        tallies |= self._contents.at_tip(unproved, self._tip, exact=True)
        self._prepare([fix for fix, tally in tallies.items() if tally.unmade], matches)
        found = dict.fromkeys(fixes, MISSING)
        found |= {fix: Presence(State.PRESENT, Evidence.ANCESTRY, fix) for fix in contained}
        return found | {f: self._decide(f, matches.get(f, []), t) for f, t in tallies.items()}

    def _picks(self, fixes: list[str]) -> Matches:
        """What the branch shares with the trunk holds no pick of a trunk commit, but it may hold
        the original of a fix from elsewhere."""
        trunk = self._graph.ancestors(self._graph.trunk)
        matches: Matches = {}
        fork_point = self._graph.fork_point(self._tip)
        shared = self._graph.ancestors(fork_point) if fork_point else set()
        for among, group in (
            (self._contained - shared, [fix for fix in fixes if fix in trunk]),
            (self._contained, [fix for fix in fixes if fix not in trunk]),
        ):
            matches |= self._matcher.by_message(group, among)
            self._mentions.load(match.commit for found in matches.values() for match in found)
            unproved = [fix for fix in group if not any(map(self._stands, matches.get(fix, ())))]
            for fix, found in self._matcher.by_lines(unproved, among).items():
                matches[fix] = [*matches.get(fix, ()), *found]
        return matches

    def _in_order(self, commits: set[str]) -> list[str]:
        """Git reads neighbouring commits faster than scattered ones."""
        return sorted(commits, key=self._graph.age.__getitem__)

    def _stands(self, match: Match) -> bool:
        return match.strong and self._contained.isdisjoint(self._mentions.reverts(match.commit))

    def _relands(self, fixes: list[str]) -> Matches:
        """Later work that happens to end at the same text does not answer a revert."""
        matches = self._matcher.by_message(fixes, self._contained)
        tallies = self._contents.at_tip(fixes, self._tip)
        silent = [fix for fix in fixes if fix not in matches and tallies[fix].complete]
        return matches | self._matcher.by_patch(silent, self._contained)

    def _prepare(self, lacking: list[str], matches: Matches) -> None:
        """Read in bulk what `_confirmed` will ask about fixes that the tip lacks in part."""
        if self._base:
            self._contents.at_tip(self._inherited.intersection(lacking), self._base)
        carriers = (
            (f, match.commit) for f in lacking for match in matches.get(f, ()) if match.strong
        )
        files = self._index.files
        self._contents.load((f, commit) for f, commit in carriers if files[f] != files[commit])

    def _in_doubt(self, absent: list[str], contained: list[str]) -> set[str]:
        """The fixes for which the files could contradict ancestry. Reading them for all would
        take several times as long as everything else."""
        index = self._index
        doubtful = {fix for fix in absent if self._has_files(fix, after=True)}
        doubtful.update(fix for fix in contained if self._has_files(fix, after=False))
        doubtful.update(f for f in absent if (c := index.claims[f]).undoes or c.relands)
        doubtful.update(fix for fix in contained if fix not in self._inherited)
        base = self._base or self._graph.floor
        if base and base != self._tip:
            doubtful.update(self._changed_since(base, absent, contained))
        return doubtful if base else doubtful | set(absent)

    def _has_files(self, fix: str, *, after: bool) -> bool:
        """Whether the tip has the fix's files exactly as it left them, or as it found them."""
        entries = self._contents.trees[self._tip].entries
        for path, versions in self._index.files[fix].items():
            if entries.get(path, "") != versions[after]:
                return False
        return True

    def _changed_since(self, base: str, absent: list[str], contained: list[str]) -> list[str]:
        """The fixes that the branch's net change, merges included, may have made or undone."""
        index, span = self._index, f"{self._tip} {base}"
        names, paths = index.file_names[span], index.files[span].keys()
        absent = [fix for fix in absent if index.file_names[fix] <= names]
        contained = [fix for fix in contained if index.files[fix].keys() <= paths]
        if len(absent) + len(contained) <= _FEW or not index.lines[span].patch_id:
            return absent + contained
        index.lines.load(absent + contained)
        share_of = index.line_set[span].share_of
        made = [fix for fix in absent if share_of(index.lines[fix]) >= SIMILAR]
        return made + [fix for fix in contained if share_of(index.lines[fix].inverse) >= SIMILAR]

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
        if reverts and not self._survived(fix, reverts[0], tally):
            matches = [match for match in matches if age[match.commit] < age[reverts[0]]]
        if not matches:
            return self._reverted(reverts, tally)
        best = min(matches, key=lambda m: (not m.strong, _RANK[m.evidence], -age[m.commit]))
        if best.strong:
            return self._confirmed(fix, best, tally)
        if tally.complete:
            return Presence(State.PRESENT, Evidence.CONTENT, best.commit)
        return Presence(State.LIKELY, best.evidence, best.commit)

    def _survived(self, fix: str, revert: str, tally: Tally) -> bool:
        """A message may name a fix and yet take nothing of it away."""
        return tally.complete and self._contents.after(fix, revert).complete

    def _reverted(self, reverts: list[str], tally: Tally) -> Presence:
        worded = all(self._index.claims[revert].partial for revert in reverts)
        partial = worded or (tally.made and not tally.complete)
        evidence = Evidence.PARTIAL_REVERT if partial else Evidence.REVERT
        return Presence(State.REVERTED, evidence, reverts[0])

    def _confirmed(self, fix: str, match: Match, tally: Tally) -> Presence:
        """A strong match holds unless it left edits out, or half of them were undone since.

        Fewer than that is how code evolves.
        """
        present = Presence(State.PRESENT, match.evidence, match.commit)
        if not tally.unmade:
            return present
        if match.commit == fix and self._has_files(fix, after=False):
            return Presence(State.REVERTED, Evidence.UNDONE)
        if match.commit == fix and fix in self._inherited and self._base:
            # Where upstream itself had moved on from an edit, the branch lacks nothing.
            earlier = self._contents.at_tip([fix], self._base)[fix]
            undone = 0 if tally.made else tally.unmade - earlier.unmade
        elif not self._left_out(fix, match.commit):
            undone = tally.unmade
        else:
            return Presence(
                State.LIKELY, Evidence.PART if tally.made else match.evidence, match.commit
            )
        if undone == sum(tally):
            return Presence(State.REVERTED, Evidence.UNDONE)
        return (
            present
            if 2 * undone < sum(tally)
            else Presence(State.LIKELY, Evidence.PART, match.commit)
        )

    def _left_out(self, fix: str, commit: str) -> bool:
        files = self._index.files
        return files[fix] != files[commit] and self._contents.after(fix, commit).unmade > 0
