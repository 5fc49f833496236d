"""Keeps what was worked out for a conflict, when its branch has only moved in other files."""

from dataclasses import replace

from app.git.edits import write_commit
from app.git.history.diffs import read_files
from app.git.merge import Merger
from app.git.objects import Signature
from app.git.repository import Repository
from app.git.results import ConflictKind, Pick
from app.git.sources import read_sources


def carried_over(repo: Repository, earlier: Pick, base: str, committer: Signature) -> Pick | None:
    """An earlier conflict or proposal on a later base. None if it must be worked out again."""
    written = [step.commit for step in earlier.steps if step.commit]
    if not earlier.conflicts or None in repo.objects(written):
        return None
    if not _is_unaffected(repo, earlier, written, base):
        return None
    tip, tree, twins = base, repo.commit(base).tree, dict[str | None, str]()
    with Merger(repo) as merger:
        for commit, parent in read_sources(repo, written) if written else ():
            tree, conflicts = merger.merge(parent, tree, commit.tree)
            if conflicts:
                return None
            tip = write_commit(repo, tree, [tip], commit.author, committer, commit.message)
            twins[commit.sha] = tip
    steps = tuple(replace(step, commit=twins.get(step.commit)) for step in earlier.steps)
    moved = replace(earlier, onto=base, base=base, steps=steps)
    return replace(moved, commit=tip, tree=tree) if earlier.commit else moved


def _is_unaffected(repo: Repository, earlier: Pick, written: list[str], base: str) -> bool:
    if earlier.base == base or not repo.contains(base, earlier.base):
        return False
    commits = [*(step.source for step in earlier.steps), *earlier.prerequisites, *written]
    paths = {each.path for each in earlier.conflicts}.union(*read_files(repo, commits).values())
    # Where a file or a folder is in question, any new file could be the answer.
    only_lines = all(each.kind is ConflictKind.CONTENT for each in earlier.conflicts)
    return not any(
        move.path in paths
        or move.path.endswith(".gitattributes")
        or not (only_lines or (move.old and move.new))
        for move in repo.changes(earlier.base, base)
    )
