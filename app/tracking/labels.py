"""The labels of the pull request that an upstream commit came through, squashed or merged."""

from functools import cache, cached_property

from app.git.history.index import Index
from app.git.history.selection import list_commits
from app.git.weak import weak
from app.github.client import Client
from app.github.config import GitHubConfig


class Labels:
    """For the commits after `old`, up to `new`. GitHub is asked once about each pull request."""

    def __init__(self, github: GitHubConfig | None, index: Index, old: str, new: str) -> None:
        self._github, self._index, self._range = github, index, f"{old}..{new}"
        self._of_pull = cache(weak(self._ask))

    def of(self, commit: str) -> set[str]:
        """In lower case."""
        pulls = self._index.claims[self._merges.get(commit, commit)].pulls
        return self._of_pull(int(pulls[-1].removeprefix("#"))) if pulls else set()

    @cached_property
    def _merges(self) -> dict[str, str]:
        repo = self._index.repo
        merges = repo.text("rev-list", "--merges", "--first-parent", self._range, "--").split()
        return {
            each: merge for merge in merges for each in list_commits(repo, merge, [f"{merge}^"])
        }

    def _ask(self, number: int) -> set[str]:
        pull = self._github and Client(self._github).pull(number, self._github.upstream)
        return {label.name.lower() for label in pull.labels} if pull else set()
