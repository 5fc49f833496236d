"""What can be said about one conflicted commit. Only a conflict pays for importing this."""

from collections.abc import Sequence
from functools import cache

from app.git.history.presence import History, State
from app.git.merge import Merge, Merger
from app.git.prerequisites import find_prerequisites
from app.git.proposals.propose import Proposal, propose
from app.git.proposals.siblings import find_copies
from app.git.repository import GitError
from app.git.sources import Source


class ConflictHelp:
    """Serves every target of one pick, so that the search for other copies is made once."""

    def __init__(self, merger: Merger, tips: Sequence[str]) -> None:
        self._merger, self._repo = merger, merger.repo
        self._copies = cache(lambda commit: find_copies(merger.repo, commit, tips))
        self._fork_point = cache(merger.repo.merge_base)

    def is_present(self, source: Source, base: str) -> bool:
        """A fix conflicts with itself where it was adapted, or has been edited since."""
        sha = source.commit.sha
        copies = [copy.sha for copy in self._copies(source.commit)]
        if self._fork_point(sha, base) != sha and not self._any_on(base, source, copies):
            return False
        return History(self._repo, [sha], [base]).presence(base)[sha].state is State.PRESENT

    def propose(self, source: Source, base: str, ours: str, merge: Merge) -> Proposal | None:
        fork = self._fork_point(source.commit.sha, base)
        return propose(self._merger, source, ours, merge, fork, self._copies(source.commit))

    def prerequisites(self, base: str, sources: Sequence[Source]) -> tuple[str, ...]:
        try:
            return tuple(find_prerequisites(self._merger, base, sources))
        except GitError:  # A partial clone may lack blobs that the fix itself does not need.
            return ()

    def _any_on(self, base: str, source: Source, copies: Sequence[str]) -> bool:
        if not copies:
            return False
        since = self._repo.text("rev-list", f"--max-age={source.commit.author.time}", base, "--")
        return not set(copies).isdisjoint(since.split())
