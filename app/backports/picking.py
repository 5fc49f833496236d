"""The first stage of a backport: wait for what it needs, make a candidate, start its verdicts."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from app.backports import candidates, changes, decisions, fixes, journal, targets, verdicts
from app.backports.candidates import Candidate
from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Branch, Fix
from app.backports.pins.followers import followers
from app.backports.pins.presence import pinned_has
from app.backports.rules import project_of, rules_of
from app.backports.states import ON_BRANCH, State, Trigger
from app.config.file import config
from app.db import reading, transaction
from app.git.repository import Repository
from app.tracking import presence
from kernels.errors import InputError


@dataclass(frozen=True)
class Made:
    """A candidate, with what it was made from."""

    backport_id: int
    version: int
    base: str
    candidate: Candidate
    followers: list[int]
    has_landed: bool


def make(backport_id: int, project: str) -> Made:
    """The slow part, which holds no lock."""
    _await_followers(project)
    with reading() as session:
        backport = session.get_one(Backport, backport_id)
        branch = backport.branch
        with mirror_of(project_of(branch)).repo.reading() as repo:
            candidate = _candidate(repo, backport, branch.tip)
        gated = candidate.state is State.COMPILING
        following = followers(session, project_of(branch), branch.name) if gated else []
        ids = [each.id for each in following if rules_of(each).lowerings]
        builds = gated and bool(ids or rules_of(branch).lowerings)
        has_landed = builds and _is_landed_code(backport, candidate)
        return Made(backport_id, backport.version, branch.tip, candidate, ids, has_landed)


def record(made: Made) -> None:
    """Refused if anything happened to the backport meanwhile, since that started another pick."""
    with transaction() as session:
        journal.lock(session)
        backport = session.get_one(Backport, made.backport_id)
        if (backport.state, backport.version, backport.branch.tip) != (
            State.PICKING,
            made.version,
            made.base,
        ):
            return
        if made.candidate.state is State.MERGED and made.candidate.commit:
            changes.landed(session, journal.SERVICE, backport, made.candidate.commit)
        else:
            _store(session, backport, made)
            _announce(session, backport, made.candidate)


def _await_followers(project: str) -> None:
    """A project that pins this one may not have been fetched yet, and its branches count."""
    for other in config().projects.values():
        if other.lowerings and any(pin.project == project for pin in other.pins):
            with suppress(InputError):
                targets.find(other, [])


def _candidate(repo: Repository, backport: Backport, base: str) -> Candidate:
    theirs = _pushed_work(repo, backport, base)
    last = theirs or (backport.candidate if backport.patch else None)
    if last and repo.contains(base, last):
        return Candidate(State.MERGED, commit=last)
    if unmet := list(unmet_needs(repo, backport, base)):
        return Candidate(State.BLOCKED, f"It needs {'; '.join(unmet)}.")
    if theirs:
        return replace(candidates.from_person(repo, theirs, base), pick=backport.pick)
    siblings = [each.candidate for each in backport.fix.backports if each.origin == "person"]
    if not siblings and (kept := candidates.from_earlier_pick(repo, backport, base)):
        return kept
    candidate = candidates.from_fix(repo, backport, base, list(filter(None, siblings)))
    # A fix that the branch took and then built on no longer merges as nothing.
    if candidate.origin in ("proposal", "conflict") and backport.fix.kind == "pick":
        found = presence.on_tip(project_of(backport.branch), backport.fix, base)
        if found.state == "present":
            return Candidate(State.PRESENT, f"The branch has it already ({found.evidence}).")
    return candidate


def _pushed_work(repo: Repository, backport: Backport, base: str) -> str | None:
    """A person's head. One that changes nothing, such as the branch's own tip, is not the fix."""
    head = backport.pushed_head
    if not head or head in backport.written:
        return None
    # Once it has been merged, only the base that it was gated on shows what it changed.
    gated = backport.patch and backport.candidate and repo.contains(backport.candidate, head)
    start = repo.merge_base(head, backport.base if gated and backport.base else base)
    return head if not start or repo.changes(start, head) else None


def unmet_needs(repo: Repository, backport: Backport, base: str) -> Iterator[str]:
    project = project_of(backport.branch)
    for needed in backport.fix.needs:
        name = f"{needed.project} fix {needed.id}"
        if any(pin.project == needed.project for pin in project.pins):
            if not pinned_has(project, base, needed):
                yield f"{name}, and goes in with the pin bump that brings it"
        elif needed.project == project.name:
            if not _is_on(repo, needed, backport.branch, base):
                yield f"{name} on this branch first"
        elif not _has_landed_everywhere(needed):
            yield f"{name} to land first"


def _is_on(repo: Repository, fix: Fix, branch: Branch, tip: str) -> bool:
    return any(
        each.state in ON_BRANCH and (not each.landed or repo.contains(tip, each.landed))
        for each in fix.backports
        if each.branch is branch
    )


def _has_landed_everywhere(fix: Fix) -> bool:
    states = {each.state for each in fix.backports} - {State.CANCELLED}
    return bool(states) and states <= ON_BRANCH


def _is_landed_code(backport: Backport, candidate: Candidate) -> bool:
    """Whether all of it comes from commits that upstream or a release branch has taken."""
    commits = [*backport.prerequisites, *backport.fix.commits]
    if candidate.origin == "person":
        return False
    if backport.fix.kind == "bump":
        commits = [
            commit
            for each in backport.carries
            if each.branch is backport.branch
            for commit in each.fix.commits
        ]
    return fixes.have_landed(project_of(backport.branch), commits)


def _store(session: Session, backport: Backport, made: Made) -> None:
    candidate, branch = made.candidate, backport.branch
    backport.base, backport.candidate = made.base, candidate.commit
    backport.origin, backport.patch, backport.pick = (
        candidate.origin,
        candidate.patch,
        candidate.pick,
    )
    backport.verdict, backport.followers = None, []
    if candidate.commit and candidate.origin != "person":
        backport.written = list(dict.fromkeys([*backport.written, candidate.commit]))
    if candidate.commit and candidate.state is State.COMPILING:
        trial = {branch.project: (made.base, candidate.commit)}
        following = [session.get_one(Branch, each) for each in made.followers]
        own = verdicts.ensure(session, branch, candidate.commit, made.base)
        tried = [verdicts.ensure(session, b, b.tip, b.tip, trial=trial) for b in following]
        backport.verdict, backport.followers = own, tried
        for verdict in (own, *tried):
            verdict.allowed = verdict.allowed or made.has_landed


def _announce(session: Session, backport: Backport, candidate: Candidate) -> None:
    journal.move(session, backport, Trigger.PICK, candidate.reason, to=candidate.state)
    decisions.decide(session, backport)
    if candidate.state is not State.COMPILING:
        changes.follow_pins(session, backport.branch.project)
    if candidate.state is State.PRESENT:
        changes.unblock(session, backport.fix)
        for bump in backport.bumps:
            if bump.landed and bump.branch is backport.branch:
                changes.landed(session, journal.SERVICE, backport, bump.landed)
    if candidate.origin == "person" and candidate.state is State.COMPILING:
        stuck = [each for each in backport.fix.backports if each.origin == "conflict"]
        changes.restart(session, stuck, f"It was resolved on {backport.branch.name}.")
