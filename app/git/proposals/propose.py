"""Tries each way to resolve a conflicted pick, the best founded first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.git.merge import Merge, Merger
from app.git.messages import PROPOSAL_TRAILER
from app.git.objects import Commit
from app.git.patches import conflict_markers
from app.git.proposals.files import resolve_files
from app.git.proposals.lines import read_texts
from app.git.proposals.methods import Method, UnresolvedError
from app.git.proposals.syntax import missing_names, still_parses
from app.git.repository import GitError, Repository, ShallowError
from app.git.sources import Source, read_sources

_MOST_SIBLINGS = 6


class Proposal(NamedTuple):
    tree: str
    methods: dict[str, tuple[str, ...]]
    """For each conflicted path."""
    sibling: str | None
    """The commit whose resolution it follows."""


def propose(
    merger: Merger,
    source: Source,
    ours: str,
    merge: Merge,
    fork: str | None,
    copies: Sequence[Commit],
) -> Proposal | None:
    """A resolution of `merge`, which is `source` picked onto the tree `ours`.

    `fork` is the commit where the branch left upstream. `copies` are picks of it elsewhere.
    """
    repo = merger.repo
    for start, attempt in _starting_points(merger, source, ours, merge, copies):
        try:
            resolved = resolve_files(repo, start, attempt, fork)
        except UnresolvedError:
            continue
        if resolved.tree == ours or not _is_sound(repo, start, ours, merge.tree, resolved.tree):
            continue
        sibling = None if start is source else start.commit.sha
        first = [Method.SIBLING] if sibling else []
        paths = [conflict.path for conflict in merge.conflicts]
        # A sibling's version may conflict in files where upstream's does not.
        elsewhere = [m for path, ms in resolved.methods.items() if path not in paths for m in ms]
        methods = {
            path: tuple(dict.fromkeys(map(str, [*first, *resolved.methods.get(path, elsewhere)])))
            for path in paths
        }
        return Proposal(resolved.tree, methods, sibling)
    return None


def _starting_points(
    merger: Merger, source: Source, ours: str, merge: Merge, copies: Sequence[Commit]
) -> Iterator[tuple[Source, Merge]]:
    """A person's version of the fix that merges cleanly, and then those that need resolving."""
    conflicted = [(source, merge)]
    # An earlier proposal is a guess like any other, and no evidence.
    for copy in [c for c in copies if PROPOSAL_TRAILER not in c.message][:_MOST_SIBLINGS]:
        try:
            [sibling] = read_sources(merger.repo, [copy.sha])
            attempt = merger.merge(sibling.parent, ours, copy.tree)
        except (ShallowError, GitError):  # The clone lacks the copy's parent or its blobs.
            continue
        if attempt.conflicts:
            conflicted.append((sibling, attempt))
        else:
            yield sibling, attempt
    yield from sorted(conflicted, key=lambda pair: len(pair[1].conflicts))[:2]


def _is_sound(repo: Repository, source: Source, ours: str, merged: str, proposed: str) -> bool:
    """Whether each file in which the proposal departs from git's merge could still be built."""
    for change in repo.changes(merged, proposed):
        trees = proposed, ours, source.commit.tree, source.parent
        text, before, theirs, base = read_texts(repo, *(f"{tree}:{change.path}" for tree in trees))
        if text is None or before is None:
            continue
        if not still_parses(change.path, text, before, theirs or before):
            return False
        if missing_names(change.path, text, before, base or ""):
            return False
    return not conflict_markers(repo, ours, proposed)
