"""Finds the commits of a branch that may be picks of a fix."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import chain
from typing import NamedTuple

from app.git.history.content import Contents
from app.git.history.graph import Graph
from app.git.history.index import Index, LineSet
from app.git.history.store import Memo
from app.git.history.wording import by_hash
from app.git.weak import weak

SIMILAR = 0.6
"""The share of a fix's changed lines that another change must have to be taken for it."""

_DISTINCT_LINES = 4
_DISTINCT_WORDS = 3
_COMMON = 8
"""A title that more commits share tells nothing about any of them."""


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


Matches = dict[str, list[Match]]


class Matcher:
    """Each search takes fixes, and the commits among which to look for their picks."""

    def __init__(self, index: Index, graph: Graph, contents: Contents) -> None:
        self._index, self._graph, self._contents = index, graph, contents
        self._claimed = Memo(weak(self._claims_to_carry))
        self._holders = defaultdict(list)
        for commit in graph.parents:
            names, claims = index.names[commit], index.claims[commit]
            if claims.origins or claims.relands or claims.listed:
                names = tuple({*names, *claims.listed, *self._claimed[commit]})
            for name in names:
                self._holders[name].append(commit)

    def by_message(self, fixes: list[str], among: set[str]) -> Matches:
        """The commits whose message, author or time recalls a fix."""
        pairs: set[tuple[str, str]] = set()
        for fix in fixes:
            for name in self._index.names[fix]:
                holders = self._holders[name]
                if len(holders) > 1 and len(found := among.intersection(holders)) <= _COMMON:
                    pairs.update((fix, commit) for commit in found if commit != fix)
        return self._judge(pairs)

    def by_lines(self, fixes: list[str], among: set[str]) -> Matches:
        """The commits that change what a fix changes. It reads the paths of them all."""
        return self._judge(self._changed_like(fixes, among)) if fixes and among else {}

    def by_patch(self, fixes: list[str], among: set[str]) -> Matches:
        """Of those, only the commits that make exactly the same change."""
        if not fixes:
            return {}
        files = self._index.files
        wanted = defaultdict(list)
        for fix in fixes:
            wanted[tuple(files[fix])].append(fix)
        pairs = [(f, c) for c in self._plain(among) for f in wanted.get(tuple(files[c]), ())]
        self._index.lines.load(commit for pair in pairs for commit in pair)
        return self._judge(pair for pair in pairs if self._index.same_patch(*pair))

    def _plain(self, commits: set[str]) -> list[str]:
        """Merges are left out: they repeat the changes of the commits that they bring."""
        plain = [commit for commit in commits if len(self._graph.parents[commit]) < 2]
        self._index.files.load(self._graph.in_order(c for c in plain if c not in self._index.files))
        return plain

    def _judge(self, asked: Iterable[tuple[str, str]]) -> Matches:
        pairs = [(fix, commit) for fix, commit in asked if self._graph.may_carry(commit, fix)]
        files = self._index.files
        self._index.files.load(commit for pair in pairs for commit in pair)
        self._index.lines.load(
            c for f, other in pairs if files[f] != files[other] for c in (f, other)
        )
        proofs = {pair: self._proof(*pair) for pair in pairs}
        alike = [pair for pair in pairs if not proofs[pair] and self._is_alike(*pair)]
        self._contents.load(alike)
        proofs |= {pair: self._proof_by_content(*pair) for pair in alike}
        matches = defaultdict(list)
        for (fix, commit), proof in proofs.items():
            if evidence := proof or self._sign(fix, commit):
                matches[fix].append(Match(commit, evidence, strong=bool(proof)))
        return dict(matches)

    def _claims_to_carry(self, commit: str) -> set[str]:
        """The names of all that `commit` says it carries."""
        relands = map(self._index.expand, self._index.claims[commit].relands)
        names = {*self._index.origins[commit], *relands}
        return names.union(*map(self._graph.merged_by, names))

    def _quotes(self, commit: str, fix: str) -> bool:
        """Whether origin lines lead from one to the other, or from both to a third."""
        theirs = self._claimed[commit] | {commit}
        # A fix with several origins may be a squash, of which `commit` is but one part.
        direct = self._index.claims[fix].origins
        shared = self._index.origins[fix] if len(direct) == 1 else set()
        return fix in theirs or any(map(by_hash, shared & theirs))

    def _changed_like(self, fixes: list[str], among: set[str]) -> Iterator[tuple[str, str]]:
        index = self._index
        by_file = defaultdict(list)
        for commit in self._plain(among):
            for name in index.file_names[commit]:
                by_file[name].append(commit)
        near = {}
        for fix in fixes:
            names = index.file_names[fix]
            known = [by_file[name] for name in names if name in by_file]
            if known and 2 * len(known) >= len(names):
                counts = Counter(chain.from_iterable(known)).items()
                near[fix] = [commit for commit, count in counts if 2 * count >= len(names)]
        others = set().union(*near.values())
        index.lines.load(self._graph.in_order({fix for fix in near if near[fix]} | others))
        changed = LineSet(*(index.lines[commit] for commit in others))
        for fix, commits in near.items():
            if commits and (
                not index.lines[fix].size or changed.share_of(index.lines[fix]) >= SIMILAR
            ):
                yield from ((fix, commit) for commit in commits if self._is_alike(fix, commit))

    def _is_alike(self, fix: str, commit: str) -> bool:
        share = self._index.line_set[commit].share_of(self._index.lines[fix])
        return share >= SIMILAR or self._index.same_patch(fix, commit)

    def _proof(self, fix: str, commit: str) -> Evidence | None:
        """A claim counts only if the change has something to do with the fix."""
        index = self._index
        same_patch = index.same_patch(fix, commit)
        related = same_patch or self._share_a_file(fix, commit) or not index.files[fix]
        if self._quotes(commit, fix) and (related or self._is_alike(fix, commit)):
            return Evidence.ORIGIN
        claims = index.claims[fix]
        same_title = self._has_name(commit, claims.title)
        if same_patch and same_title and self._is_distinct(fix, commit):
            return Evidence.PATCH
        # A fork numbers its own pull requests, so a number alone says nothing. And one pull
        # request can land twice, so a commit that names its origin is a pick of that alone.
        claimed = self._claimed[commit]
        from_another = any(map(index.known_hash, index.claims[commit].origins))
        for pull in claims.pulls if related and not from_another else ():
            if pull in claimed or (same_title and self._has_name(commit, pull)):
                return Evidence.PULL
        return None

    def _proof_by_content(self, fix: str, commit: str) -> Evidence | None:
        """The same lines may go to another place. A short patch must be seen in the right one."""
        tally = self._contents.after(fix, commit)
        if not self._index.same_patch(fix, commit):
            return Evidence.CONTENT if tally.complete else None
        titled = self._has_name(commit, self._index.claims[fix].title)
        believed = (titled or self._is_distinct(fix, commit)) and not tally.unmade
        return Evidence.PATCH if tally.complete or believed else None

    def _is_distinct(self, fix: str, commit: str) -> bool:
        """Whether an equal patch can hardly have gone to another place."""
        index = self._index
        return index.files[fix] == index.files[commit] or index.lines[fix].size >= _DISTINCT_LINES

    def _sign(self, fix: str, commit: str) -> Evidence | None:
        index = self._index
        ours, theirs = index.summaries[fix], index.summaries[commit]
        lines = index.lines[fix]
        share = index.line_set[commit].share_of(lines)
        related = self._share_a_file(fix, commit)
        title = ours.claims.title
        distinct = related or title.count(" ") + 1 >= _DISTINCT_WORDS
        signs = {
            Evidence.ORIGIN: not self._claimed[commit].isdisjoint({fix, *index.origins[fix]})
            or commit in index.origins[fix],
            Evidence.SUBJECT: distinct and self._has_name(commit, title),
            Evidence.PULL: share > 0 and any(self._has_name(commit, p) for p in ours.claims.pulls),
            # Scripts make different commits within one second, but they commit them then, too.
            Evidence.AUTHOR: related
            and (ours.author, ours.authored_at) == (theirs.author, theirs.authored_at)
            and ours.committed_at != theirs.committed_at,
            Evidence.LINES: share >= SIMILAR and lines.size >= _DISTINCT_LINES,
        }
        return next((sign for sign, seen in signs.items() if seen), None)

    def _has_name(self, commit: str, name: str) -> bool:
        claims = self._index.claims[commit]
        return name == claims.title or name in claims.pulls or name in claims.listed

    def _share_a_file(self, fix: str, commit: str) -> bool:
        return not self._index.file_names[fix].isdisjoint(self._index.file_names[commit])
