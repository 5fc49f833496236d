"""Makes a backport's candidate, from its fix or from what a person pushed. Git only."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.backports.models import Backport, Origin
from app.backports.states import State
from app.db import storable
from app.git.edits import write_commit
from app.git.merge import Merger
from app.git.objects import Commit, Signature
from app.git.patches import conflict_markers
from app.git.pick import pick
from app.git.repick import carried_over
from app.git.repository import Repository
from app.git.results import Outcome, Pick
from app.operations.limits import MAX_DIFF_BYTES, MIB
from kernels.cache import digest
from kernels.errors import InputError
from kernels.wording import some

# What differs between two copies of one patch: blob hashes, and line numbers.
_PLACE = re.compile(rb"^(?:index \w+\.\.\w+|@@ -[\d,]+ \+[\d,]+ @@)", re.MULTILINE)


@dataclass(frozen=True)
class Candidate:
    """The state to enter, and the commit if there is one."""

    state: State
    reason: str = ""
    commit: str | None = None
    origin: Origin | None = None
    patch: str | None = None
    pick: Pick | None = None


def from_fix(repo: Repository, backport: Backport, base: str, siblings: Sequence[str]) -> Candidate:
    commits = [*backport.prerequisites, *backport.fix.commits]
    tip, start = repo.commit(base), base
    # A bump's own commits are written on the tip, and need no pick.
    while backport.fix.kind == "bump" and commits and repo.commit(commits[0]).parents == (start,):
        start = commits.pop(0)
    if not commits:
        return _checked(repo, base, start, "clean", None)
    committer = _committer(int(backport.created_at.timestamp()), tip)
    (picked,) = pick(repo, commits, [start], committer=committer, siblings=siblings)
    conflicts = tuple(replace(each, path=storable(each.path)) for each in picked.conflicts)
    return _from_pick(repo, tip, replace(picked, conflicts=conflicts), committer)


def from_earlier_pick(repo: Repository, backport: Backport, base: str) -> Candidate | None:
    """Its conflict or proposal, if the branch's move since then can have no bearing on that."""
    earlier, commits = backport.pick, [*backport.prerequisites, *backport.fix.commits]
    if not earlier or [step.source for step in earlier.steps] != commits:
        return None
    tip = repo.commit(base)
    committer = _committer(int(backport.created_at.timestamp()), tip)
    picked = carried_over(repo, earlier, base, committer)
    return _from_pick(repo, tip, picked, committer) if picked else None


def _from_pick(repo: Repository, tip: Commit, picked: Pick, committer: Signature) -> Candidate:
    base = tip.sha
    if picked.outcome is Outcome.PRESENT:
        if picked.base != base:
            return _checked(repo, base, picked.base, "clean", picked)
        return Candidate(State.PRESENT, "The branch has this change already.", pick=picked)
    if picked.commit:
        origin: Origin = "clean" if picked.outcome is Outcome.CLEAN else "proposal"
        return _checked(repo, base, picked.commit, origin, picked)
    # An empty commit lets a draft be opened, and puts no markers into the branch's history.
    message = f"Make room for the resolution of {picked.steps[-1].source[:12]}\n"
    draft = write_commit(repo, tip.tree, [base], committer, committer, message)
    return Candidate(State.CONFLICT, _explain(picked), draft, "conflict", pick=picked)


def from_person(repo: Repository, head: str, base: str) -> Candidate:
    commit, conflicts = brought_up_to(repo, head, base)
    if conflicts:
        reason = f"What was pushed conflicts with the branch in {some(conflicts)}. Rebase it."
        return Candidate(State.CONFLICT, reason, head, "person")
    if not repo.changes(base, commit):
        return Candidate(State.PRESENT, "The branch has all that was pushed to the head branch.")
    return _checked(repo, base, commit, "person", None)


def brought_up_to(repo: Repository, head: str, base: str) -> tuple[str, list[str]]:
    """A commit that holds both, or else `head` and the paths that conflict."""
    ours, theirs = repo.commits([base, head])
    if base in theirs.parents or (common := repo.merge_base(head, base)) == base:
        return head, []
    with Merger(repo) as merger:
        merged = merger.merge(common, ours.tree, theirs.tree)
    if merged.conflicts:
        return head, [conflict.path for conflict in merged.conflicts]
    committer = _committer(theirs.committer.time, ours)
    message = f"Merge the release branch at {base[:12]}\n"
    return write_commit(repo, merged.tree, [head, base], committer, committer, message), []


def _checked(
    repo: Repository, base: str, commit: str, origin: Origin, picked: Pick | None
) -> Candidate:
    diff = repo.run("diff-tree", "-r", "--binary", "--ignore-submodules=none", base, commit, "--")
    if len(diff) > MAX_DIFF_BYTES:
        raise InputError(f"The diff is over the limit of {MAX_DIFF_BYTES // MIB} MiB.")
    if markers := conflict_markers(repo, base, commit):
        reason = f"Conflict markers are left in {some(markers)}. Push a commit without them."
        return Candidate(State.CONFLICT, reason, commit, origin, pick=picked)
    patch = digest(_PLACE.sub(b"", diff).decode("latin-1"))
    return Candidate(State.COMPILING, "", commit, origin, patch, picked)


def _explain(picked: Pick) -> str:
    paths = some(f"{each.path} ({each.kind})" for each in picked.conflicts if not each.methods)
    reason = f"It conflicts in {paths}. Push a resolution to the head branch"
    if picked.prerequisites:
        earlier = some(commit[:12] for commit in picked.prerequisites)
        return f"{reason}, or retry with the prerequisites that make it clean: {earlier}."
    return f"{reason}."


def _committer(time: int, parent: Commit) -> Signature:
    """It does not read the clock, so that doing the same again gives the same hash."""
    return Signature("cherrygate", "cherrygate@localhost", max(time, parent.committer.time))
