"""The part of the commit graph that can say anything about a set of fixes."""

from collections.abc import Iterable, Sequence

from app.git.repository import Repository, ShallowError

_ARGUMENTS = 2000


class Graph:
    """The fixes, the tips, and their ancestors down to the newest one that all fixes share.

    Nothing older can be a pick or a revert of any fix, so it is never read.
    """

    def __init__(
        self, repo: Repository, fixes: Sequence[str], tips: Iterable[str], trunk: str
    ) -> None:
        """`fixes` are newest first, which keeps the search for their ancestor linear. `trunk` is
        the tip of the line that the other tips forked from."""
        self.trunk = trunk
        self.floor = floor = _common_ancestor(repo, fixes)
        names = [*fixes, *tips, trunk]
        if floor:
            names.append(f"^{floor}^@" if floor in fixes else f"^{floor}")
        listing = repo.text(
            "rev-list", "--parents", "--date-order", "--stdin", stdin="\n".join(names).encode()
        )
        rows = (row.split(" ") for row in listing.split("\n"))
        self.parents = {row[0]: row[1:] for row in rows}
        self.age = {commit: age for age, commit in enumerate(self.parents)}
        """Each commit's place, newest first. An ancestor is older than its descendants."""
        self._ancestors: dict[str, set[str]] = {}
        roots = [commit for commit, parents in self.parents.items() if not parents]
        if any(root.parents for root in repo.commits(roots)):
            raise ShallowError("the history between the fixes and the branches")

    def ancestors(self, tip: str) -> set[str]:
        """`tip` and the commits of this graph that it contains."""
        if tip not in self._ancestors:
            reached = {tip}
            for commit, parents in self.parents.items():
                if commit in reached:
                    reached.update(parents)
            self._ancestors[tip] = reached & self.parents.keys()
        return self._ancestors[tip]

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


def _common_ancestor(repo: Repository, commits: Sequence[str]) -> str | None:
    found = commits[0]
    for start in range(1, len(commits), _ARGUMENTS):
        batch = commits[start : start + _ARGUMENTS]
        found = repo.run("merge-base", "--octopus", found, *batch, ok=(0, 1)).decode().strip()
        if not found:
            return None
    return found
