"""What can be said about one conflicted commit. Only a conflict pays for importing this."""

from collections.abc import Sequence

from app.git.history.graph import Graph
from app.git.history.presence import History, State
from app.git.merge import Merge, Merger
from app.git.once import once
from app.git.prerequisites import Prerequisites
from app.git.proposals.propose import Proposal, propose
from app.git.proposals.siblings import find_copies
from app.git.repository import GitError
from app.git.sources import Source


class ConflictHelp:
    """Serves every target of one pick, so that the search for other copies is made once."""

    def __init__(
        self, merger: Merger, fix: Sequence[Source], bases: Sequence[str], siblings: Sequence[str]
    ) -> None:
        self._merger, self._repo = merger, merger.repo
        commits = [source.commit.sha for source in fix]
        self._graph = Graph(merger.repo, [*commits[::-1], *bases], [], trunk=commits[-1])
        self._prerequisites = Prerequisites(merger, self._graph, commits)
        tips = [*bases, *(commit.sha for commit in merger.repo.commits(siblings))]
        self._copies = once(lambda commit: find_copies(merger.repo, commit, tips))

    def is_present(self, source: Source, base: str) -> bool:
        """A fix conflicts with itself where it was adapted, or has been edited since."""
        sha = source.commit.sha
        copies = [copy.sha for copy in self._copies(source.commit)]
        if self._graph.ancestors(base).isdisjoint([sha, *copies]):
            return False
        return History(self._repo, [sha], [base]).presence(base)[sha].state is State.PRESENT

    def propose(self, source: Source, base: str, ours: str, merge: Merge) -> Proposal | None:
        fork = self._graph.merge_base(source.commit.sha, base) or self._graph.floor
        return propose(self._merger, source, ours, merge, fork, self._copies(source.commit))

    def prerequisites(self, base: str, sources: Sequence[Source]) -> tuple[str, ...]:
        try:
            return tuple(self._prerequisites.find(base, sources))
        except GitError:  # A partial clone may lack blobs that the fix itself does not need.
            return ()
