"""Cherry-picks. They write objects, and never a ref, the index or the work tree."""

import shlex
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING

from app.git.edits import default_committer, write_commit
from app.git.merge import Merge, Merger, Unmerged
from app.git.messages import pick_message
from app.git.objects import Commit, Signature
from app.git.once import once
from app.git.repository import Repository
from app.git.results import Conflict, ConflictKind, Outcome, Pick, Step
from app.git.sources import Source, read_sources
from kernels.machine import cores

if TYPE_CHECKING:
    from app.git.conflicts import ConflictHelp

_DETAILS = {
    ConflictKind.CONTENT: "the fix and the branch changed the same or neighbouring lines",
    ConflictKind.BINARY: "both changed a file that git does not merge by line",
    ConflictKind.ADD_ADD: "both added the file, with different content",
    ConflictKind.MODIFY_DELETE: "the fix changes a file that the branch does not have",
    ConflictKind.RENAME_DELETE: "one renamed the file, and the other does not have it",
    ConflictKind.RENAME_RENAME: "the fix and the branch give the file different names",
    ConflictKind.FILE_DIRECTORY: "one has a file here, and the other a folder",
    ConflictKind.FILE_LOCATION: "the file is new in a folder that the other side has elsewhere",
    ConflictKind.TYPE: "the two disagree on whether this is a file, a symlink or a submodule",
    ConflictKind.MODE: "both added the file, with different modes",
    ConflictKind.SYMLINK: "the two point the symlink at different targets",
    ConflictKind.SUBMODULE: "the two move the submodule to different commits",
}


def pick(
    repo: Repository,
    commits: Sequence[str],
    onto: Sequence[str],
    *,
    committer: Signature | None = None,
    mainline: int = 1,
    assist: bool = True,
    siblings: Sequence[str] = (),
) -> list[Pick]:
    """Pick `commits`, in order, onto each target. The same `committer` gives the same hashes.

    With `assist`, a conflict gets a proposal and prerequisites where there are any. Earlier
    resolutions are looked for on every branch and tag, and on `siblings`.
    """
    with repo.reading() as repo, Merger(repo) as merger:
        sources = read_sources(repo, commits, mainline)
        bases = repo.commits(onto)
        signature = committer or default_committer(repo)

        @once
        def helper() -> "ConflictHelp":
            from app.git.conflicts import ConflictHelp  # A clean pick starts faster without it.

            return ConflictHelp(merger, sources, [base.sha for base in bases], siblings)

        def pick_onto(name: str, base: Commit) -> Pick:
            return _Series(merger, base, signature).pick(name, sources, helper if assist else None)

        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(pick_onto, onto, bases))


def manual_commands(
    commits: Sequence[str], onto: str, branch: str, *, mainline: int = 1
) -> list[str]:
    """The shell lines that make the same pick by hand."""
    switch = shlex.join(["git", "switch", "--no-track", "--create", branch, onto])
    cherry_pick = shlex.join(["git", "cherry-pick", "-x", "--mainline", str(mainline), *commits])
    return [
        f"{switch} &&",  # If that fails, the pick must not land on whatever is checked out.
        cherry_pick,
        "# Edit each conflicted file, and `git add` or `git rm` it. Then:",
        "git cherry-pick --continue",
    ]


class _Series:
    """The commits written so far on top of one base."""

    def __init__(self, merger: Merger, base: Commit, committer: Signature) -> None:
        self.merger = merger
        self.base = base
        self.committer = committer
        self.tip, self.tree = base.sha, base.tree
        self.steps: list[Step] = []
        self.conflicts: list[Conflict] = []

    def pick(
        self, onto: str, sources: Sequence[Source], helper: "Callable[[], ConflictHelp] | None"
    ) -> Pick:
        for source in sources:
            commit = source.commit
            merge = self.merger.merge(source.parent, self.tree, commit.tree)
            if not merge.conflicts:
                self._add(commit, merge.tree, commit.author, pick_message(commit))
            elif not (helper and self._resolve(helper(), source, merge)):
                self._stop(commit, merge.conflicts)
                break
        result = self._result(onto, sources)
        if not (helper and self.conflicts):
            return result
        present = {step.source for step in self.steps if step.outcome is Outcome.PRESENT}
        needed = [source for source in sources if source.commit.sha not in present]
        return replace(result, prerequisites=helper().prerequisites(self.base.sha, needed))

    def _resolve(self, helper: "ConflictHelp", source: Source, merge: Merge) -> bool:
        commit = source.commit
        if helper.is_present(source, self.base.sha):
            self.steps.append(Step(commit.sha, commit.subject, Outcome.PRESENT))
            return True
        proposal = helper.propose(source, self.base.sha, self.tree, merge)
        if proposal is None:
            return False
        self.conflicts += (
            replace(
                _conflict(commit, u), methods=proposal.methods[u.path], sibling=proposal.sibling
            )
            for u in merge.conflicts
        )
        message = pick_message(commit, sorted({m for ms in proposal.methods.values() for m in ms}))
        self._add(commit, proposal.tree, commit.author, message, Outcome.RESOLVED)
        return True

    def _add(
        self,
        source: Commit,
        tree: str,
        author: Signature,
        message: str,
        outcome: Outcome = Outcome.CLEAN,
    ) -> None:
        if tree == self.tree:
            self.steps.append(Step(source.sha, source.subject, Outcome.PRESENT))
            return
        self.tip = write_commit(self.merger.repo, tree, [self.tip], author, self.committer, message)
        self.tree = tree
        self.steps.append(Step(source.sha, source.subject, outcome, self.tip))

    def _stop(self, source: Commit, unmerged: Sequence[Unmerged]) -> None:
        self.steps.append(Step(source.sha, source.subject, Outcome.CONFLICT))
        self.conflicts += (_conflict(source, each) for each in unmerged)

    def _result(self, onto: str, sources: Sequence[Source]) -> Pick:
        outcomes = {step.outcome for step in self.steps}
        outcome = next(outcome for outcome in reversed(Outcome) if outcome in outcomes)
        left = (Step(commit.sha, commit.subject, None) for commit, _ in sources[len(self.steps) :])
        return Pick(
            onto=onto,
            base=self.base.sha,
            outcome=outcome,
            commit=self.tip if outcome in (Outcome.CLEAN, Outcome.RESOLVED) else None,
            tree=None if outcome is Outcome.CONFLICT else self.tree,
            steps=(*self.steps, *left),
            conflicts=tuple(self.conflicts),
        )


def _conflict(source: Commit, unmerged: Unmerged) -> Conflict:
    detail = _DETAILS[unmerged.kind]
    if unmerged.kind is ConflictKind.MODIFY_DELETE and unmerged.ours:
        detail = "the fix deletes a file that is different on the branch"
    return Conflict(unmerged.path, unmerged.kind, source.sha, detail)
