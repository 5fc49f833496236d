"""The part of the commit graph that can say anything about a set of fixes."""

from collections.abc import Iterable, Sequence

from app.git.repository import Repository

_ARGUMENTS = 2000


class Graph:
    """The fixes, the tips, and their ancestors down to the newest one that all fixes share.

    Nothing older can be a pick or a revert of any fix, so it is never read.
    """

    def __init__(
        self, repo: Repository, fixes: Sequence[str], tips: Sequence[str], trunk: str
    ) -> None:
        """`fixes` are newest first. `trunk` is the tip of the line that the tips forked from."""
        self.trunk = trunk
        # Git takes quadratic time for the common ancestor of many commits, so it is given only
        # those that a first walk, down to the oldest fix, leaves with no fix beneath them.
        self.parents = _walk(repo, [*fixes, *tips, trunk, f"^{fixes[-1]}^@"])
        self.floor = floor = _common_ancestor(repo, self._lowest(fixes))
        if floor != fixes[-1]:
            edge = {*fixes, *tips, trunk}.union(*self.parents.values()).difference(self.parents)
            limit = [] if floor is None else [f"^{floor}^@" if floor in fixes else f"^{floor}"]
            self.parents |= _walk(repo, [*edge, *limit])
        self.age = {commit: age for age, commit in enumerate(self.parents)}
        """Each commit's place, newest first. An ancestor is older than its descendants."""
        self._ancestors: dict[str, set[str]] = {}
        roots = [commit for commit, parents in self.parents.items() if not parents]
        self.is_cut = any(root.parents for root in repo.commits(roots))
        """The clone is shallow, and lacks a part of it."""

    def ancestors(self, tip: str) -> set[str]:
        """`tip` and the commits of this graph that it contains."""
        if tip not in self._ancestors:
            reached = {tip}
            for commit, parents in self.parents.items():
                if commit in reached:
                    reached.update(parents)
            self._ancestors[tip] = reached & self.parents.keys()
        return self._ancestors[tip]

    def in_order(self, commits: Iterable[str]) -> list[str]:
        """Newest first. Git also reads neighbouring commits faster than scattered ones."""
        return sorted(commits, key=self.age.__getitem__)

    def may_carry(self, commit: str, fix: str) -> bool:
        """A commit that the fix itself descends from is no pick of it, however alike they are."""
        trunk = self.ancestors(self.trunk)
        if fix in trunk and commit not in trunk:
            return True
        limit = self.age[commit]
        seen, pending = {fix}, [fix]
        while pending and commit not in seen:
            parents = self.parents[pending.pop()]
            fresh = [p for p in parents if p not in seen and self.age.get(p, limit + 1) <= limit]
            seen.update(fresh)
            pending += fresh
        return commit not in seen

    def fork_point(self, tip: str) -> str | None:
        """The newest commit of the trunk's own line that `tip` contains.

        Unlike the merge base, it stays put when the branch is merged back into the trunk.
        """
        contained = self.ancestors(tip)
        commit = self.trunk
        while commit not in contained:
            if not self.parents.get(commit):
                return None
            commit = self.parents[commit][0]
        return commit

    def merge_base(self, one: str, other: str) -> str | None:
        """None where it is the floor, or lies beneath that."""
        shared = self.ancestors(one) & self.ancestors(other)
        return min(shared, key=self.age.__getitem__, default=None)

    def merged_by(self, commit: str) -> list[str]:
        """The commits that a merge brought in. Naming the merge names them all."""
        first, *others = self.parents.get(commit) or [""]
        side, main = set(others), {first}
        merged = []
        while side := {c for c in side - main if c in self.age}:
            newest = min((c for c in side | main if c in self.age), key=self.age.__getitem__)
            line = main if newest in main else side
            if line is side:
                merged.append(newest)
            line.remove(newest)
            line.update(self.parents[newest])
        return merged

    def _lowest(self, fixes: Sequence[str]) -> list[str]:
        wanted, covered = set(fixes), set()
        at_or_above: set[str] = set()
        for commit, parents in reversed(self.parents.items()):
            if not at_or_above.isdisjoint(parents):
                covered.add(commit)
            if commit in covered or commit in wanted:
                at_or_above.add(commit)
        return [fix for fix in fixes if fix not in covered]


def _walk(repo: Repository, names: list[str]) -> dict[str, list[str]]:
    asked = "".join(f"{name}\n" for name in names).encode()
    listing = repo.text("rev-list", "--parents", "--date-order", "--stdin", stdin=asked)
    return {row[0]: row[1:] for row in map(str.split, listing.splitlines())}


def _common_ancestor(repo: Repository, commits: Sequence[str]) -> str | None:
    found = commits[0]
    for start in range(1, len(commits), _ARGUMENTS):
        batch = commits[start : start + _ARGUMENTS]
        found = repo.run("merge-base", "--octopus", found, *batch, ok=(0, 1)).decode().strip()
        if not found:
            return None
    return found
