"""Gathers what one branch's commits and files say about many fixes, in as few reads as it can."""

from dataclasses import dataclass

from app.git.history.content import Contents
from app.git.history.edits import Tally
from app.git.history.graph import Graph
from app.git.history.index import Index
from app.git.history.matching import SIMILAR, Match, Matcher, Matches
from app.git.history.reverts import Mentions

_FEW = 25


@dataclass(frozen=True)
class Sources:
    index: Index
    graph: Graph
    contents: Contents
    matcher: Matcher
    mentions: Mentions


class Branch:
    def __init__(self, sources: Sources, tip: str) -> None:
        self._index, self._graph, self._contents = sources.index, sources.graph, sources.contents
        self._matcher, self._mentions = sources.matcher, sources.mentions
        self.tip = tip
        self.contained = self._graph.ancestors(tip)
        self.base = self._graph.merge_base(tip, self._graph.trunk)
        self.inherited = self._graph.ancestors(self.base) if self.base else set()

    def examine(self, fixes: list[str]) -> dict[str, tuple[list[Match], Tally]]:
        """The matches and the tally at the tip, for each fix that ancestry does not settle."""
        self._mentions.load(fixes)
        absent = [fix for fix in fixes if fix not in self.contained]
        contained = [fix for fix in fixes if fix in self.contained]
        reverted = list(filter(self._has_revert, contained))
        matches = self.picks(fixes) | self._relands(reverted)
        self._mentions.load(match.commit for found in matches.values() for match in found)
        doubtful = self._in_doubt([fix for fix in absent if fix not in matches], contained)
        unsettled = self._graph.in_order({*matches, *reverted, *doubtful})
        tallies = self._contents.at_tip(unsettled, self.tip)
        resting_on_files = [
            fix
            for fix in unsettled
            if tallies[fix].complete and (fix in matches or fix not in self.contained)
            if not self._is_proved(fix, matches)
        ]
        tallies |= self._contents.at_tip(resting_on_files, self.tip, exact=True)
        self._read_earlier([fix for fix in unsettled if tallies[fix].unmade], matches)
        return {fix: (matches.get(fix, []), tallies[fix]) for fix in unsettled}

    def has_files(self, fix: str, *, after: bool) -> bool:
        """Whether the tip has the fix's files exactly as it left them, or as it found them."""
        entries, files = self._contents.trees[self.tip].entries, self._index.files[fix]
        for path, versions in files.items():
            if entries.get(path, "") != versions[after]:
                return False
        return bool(files)

    def _has_revert(self, commit: str) -> bool:
        return not self.contained.isdisjoint(self._mentions.reverts(commit))

    def _is_proved(self, fix: str, matches: Matches) -> bool:
        return any(m.strong and not self._has_revert(m.commit) for m in matches.get(fix, ()))

    def picks(self, fixes: list[str]) -> Matches:
        """What the branch shares with the trunk holds no pick of a trunk commit, but it may hold
        the original of a fix from elsewhere."""
        fixes = [fix for fix in fixes if fix not in self.contained]
        trunk = self._graph.ancestors(self._graph.trunk)
        fork_point = self._graph.fork_point(self.tip)
        shared = self._graph.ancestors(fork_point) if fork_point else set()
        matches: Matches = {}
        for among, group in (
            (self.contained - shared, [fix for fix in fixes if fix in trunk]),
            (self.contained, [fix for fix in fixes if fix not in trunk]),
        ):
            matches |= self._matcher.by_message(group, among)
            self._mentions.load(match.commit for found in matches.values() for match in found)
            unproved = [fix for fix in group if not self._is_proved(fix, matches)]
            for fix, found in self._matcher.by_lines(unproved, among).items():
                matches[fix] = [*matches.get(fix, ()), *found]
        return matches

    def _relands(self, fixes: list[str]) -> Matches:
        """Later work that happens to end at the same text does not answer a revert."""
        matches = self._matcher.by_message(fixes, self.contained)
        tallies = self._contents.at_tip(fixes, self.tip)
        silent = [fix for fix in fixes if fix not in matches and tallies[fix].complete]
        return matches | self._matcher.by_patch(silent, self.contained)

    def _in_doubt(self, absent: list[str], contained: list[str]) -> set[str]:
        """The fixes for which the files could contradict ancestry. Reading them for all would
        take several times as long as everything else."""
        claims = self._index.claims
        doubtful = {fix for fix in absent if self.has_files(fix, after=True)}
        doubtful.update(fix for fix in absent if claims[fix].undoes or claims[fix].relands)
        doubtful.update(fix for fix in contained if self.has_files(fix, after=False))
        doubtful.update(fix for fix in contained if fix not in self.inherited)
        base = self.base or self._graph.floor
        if base and base != self.tip:
            doubtful.update(self._changed_since(base, absent, contained))
        return doubtful if base else doubtful.union(absent)

    def _changed_since(self, base: str, absent: list[str], contained: list[str]) -> list[str]:
        """The fixes that the branch's net change, merges included, may have made or undone."""
        index, span = self._index, f"{self.tip} {base}"
        names, paths = index.file_names[span], index.files[span].keys()
        absent = [fix for fix in absent if index.file_names[fix] <= names]
        contained = [fix for fix in contained if index.files[fix].keys() <= paths]
        if len(absent) + len(contained) <= _FEW or not index.lines[span].patch_id:
            return absent + contained
        index.lines.load(absent + contained)
        share_of = index.line_set[span].share_of
        made = [fix for fix in absent if share_of(index.lines[fix]) >= SIMILAR]
        return made + [fix for fix in contained if share_of(index.lines[fix].inverse) >= SIMILAR]

    def _read_earlier(self, lacking: list[str], matches: Matches) -> None:
        """Where the tip lacks edits, the decision will ask whether the branch ever had them."""
        if self.base:
            self._contents.at_tip(self.inherited.intersection(lacking), self.base)
        files = self._index.files
        self._contents.load(
            (fix, match.commit)
            for fix in lacking
            for match in matches.get(fix, ())
            if match.strong and files[fix] != files[match.commit]
        )
