"""Whether a pin brings a fix. Only the pinned commit's history can say, never its version."""

from app.backports.mirrors import mirror_of
from app.backports.models import Fix
from app.backports.pins.reading import pinned_commit, read_pin
from app.config.file import config
from app.config.project import Project
from app.git.history.presence import History, State
from kernels.errors import InputError


def pinned_has(project: Project, commit: str, fix: Fix) -> bool:
    """Whether `commit` pins the fix's project at a commit that has it. A broken pin does not."""
    repo = mirror_of(project).repo
    pins = [pin for pin in project.pins if pin.project == fix.project]
    try:
        pinned = [pinned_commit(pin, at) for pin in pins if (at := read_pin(repo, commit, pin))]
    except InputError:
        return False
    return bool(pinned) and all(contains(each, fix) for each in pinned)


def contains(commit: str, fix: Fix) -> bool:
    """Whether a commit of the fix's own project has the fix, and has not reverted it."""
    repo = mirror_of(config().project(fix.project)).repo
    # What a person adapted may look nothing like the fix, but it is known to have landed.
    landed = [b.landed for b in fix.backports if b.landed and repo.contains(commit, b.landed)]
    found = History(repo, [*fix.commits, *landed], [commit]).presence(commit)
    return any(found[each].state.may_have for each in landed) or all(
        found[each].state is State.PRESENT for each in fix.commits
    )
