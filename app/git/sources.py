"""The commits of a fix, each as a change from one tree to another."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from app.git.objects import Commit
from app.git.repository import Repository, ShallowError
from kernels.errors import InputError


class Source(NamedTuple):
    """A commit, and the parent that its change is measured from. A root commit has none."""

    commit: Commit
    parent: str | None


def read_sources(repo: Repository, revisions: Iterable[str], mainline: int = 1) -> list[Source]:
    """In the order given, once each. `A..B` is B's first-parent line after A, oldest first."""
    commits = dict.fromkeys(repo.commits(_expand(repo, revisions)))
    if not commits:
        raise InputError("There is nothing to pick. Name at least one commit.")
    sources = [Source(commit, _parent(commit, mainline)) for commit in commits]
    children = {source.parent: source.commit.sha for source in sources if source.parent}
    for child, parent in zip(children.values(), repo.objects(children), strict=True):
        if parent is None:
            raise ShallowError(f"the parent of {child[:12]}, so that commit's change is unknown")
    return sources


def _expand(repo: Repository, revisions: Iterable[str]) -> Iterator[str]:
    for revision in revisions:
        start, dots, end = revision.partition("..")
        if not dots:
            yield revision
            continue
        old, new = repo.commits([start or "HEAD", end or "HEAD"])
        line = repo.text("rev-list", "--reverse", "--first-parent", new.sha, f"^{old.sha}", "--")
        if not line:
            raise InputError(f"The range {revision} is empty. Write it as OLDER..NEWER.")
        yield from line.split()


def _parent(commit: Commit, mainline: int) -> str | None:
    if len(commit.parents) < 2:
        return commit.parents[0] if commit.parents else None
    if mainline > len(commit.parents):
        raise InputError(f"The merge {commit.sha[:12]} has only {len(commit.parents)} parents.")
    return commit.parents[mainline - 1]
