"""The local branch that holds a pick."""

import itertools
import re
from dataclasses import replace

from app.git.repository import Repository
from app.git.results import Pick


def branch_name(pick: Pick) -> str:
    """With no slash in it, so that no other branch can be in its way."""
    target = re.sub(r"(?:[^\w.]|\.{2,})+", "-", pick.onto.removeprefix("refs/heads/"))[:80]
    return f"backport-{pick.steps[-1].source[:10]}-{target.removesuffix('.lock')}".rstrip(".-")


def create_branch(repo: Repository, pick: Pick) -> tuple[str, Pick]:
    """Put a candidate on a new branch. No branch is ever moved.

    Where an earlier run left the same pick, the answer is that branch, and its commits.
    """
    stem = branch_name(pick)
    taken = repo.refs("refs/heads/backport-*")
    for number in itertools.count(1):
        name = stem if number == 1 else f"{stem}-{number}"
        tip = taken.get(f"refs/heads/{name}")
        if tip is None:
            repo.update_refs({f"refs/heads/{name}": pick.commit}, only_new=True)
            break
        if earlier := _same_pick(repo, pick, tip):
            return name, earlier
    return name, pick


def _same_pick(repo: Repository, pick: Pick, tip: str) -> Pick | None:
    written = [step.commit for step in pick.steps if step.commit]
    found = repo.text("rev-list", "--reverse", f"-{len(written)}", tip, "--").split()
    ours, theirs = repo.commits(written), repo.commits(found)
    if theirs[0].parents != (pick.base,):
        return None
    if [(c.tree, c.message) for c in ours] != [(c.tree, c.message) for c in theirs]:
        return None
    twins: dict[str | None, str] = dict(zip(written, found, strict=True))
    steps = tuple(replace(step, commit=twins.get(step.commit)) for step in pick.steps)
    return replace(pick, commit=tip, steps=steps)
