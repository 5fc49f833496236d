"""The first stage of a backport: wait for what it needs, make a candidate, start its verdicts."""

from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import candidates, changes, decisions, fixes, journal, verdicts
from app.backports.candidates import Candidate
from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Branch, Fix
from app.backports.pins.followers import followers
from app.backports.pins.presence import pinned_has
from app.backports.rules import project_of, rules_of
from app.backports.states import ON_BRANCH, State, Trigger
from app.db import reading, transaction
from app.git.repository import Repository
from app.tracking import presence


def pick(backport_id: int) -> None:
    with reading() as session:
        seen = session.get_one(Backport, backport_id)
        if seen.state is not State.PICKING:
            return
        base = seen.branch.tip
        candidate = _make(seen, base)
        gated = candidate.state is State.COMPILING
        landed = gated and _is_landed_code(seen, candidate)
        following = followers(session, project_of(seen.branch), seen.branch.name) if gated else []
        following_ids = [each.id for each in following if rules_of(each).lowerings]
    with transaction() as session:
        journal.lock(session)
        backport = session.get_one(Backport, backport_id)
        if (backport.version, backport.branch.tip) != (seen.version, base):
            journal.advance(session, backport)
        elif candidate.state is State.MERGED:
            changes.landed(session, journal.SERVICE, backport, candidate.commit or base)
        else:
            _record(session, backport, candidate, following_ids, landed)


def _make(backport: Backport, base: str) -> Candidate:
    repo = mirror_of(project_of(backport.branch)).repo
    head = backport.pushed_head
    theirs = head if head not in backport.written else None
    last = theirs or (backport.candidate if backport.origin != "conflict" else None)
    if last and backport.candidate and repo.is_ancestor(last, base):
        return Candidate(State.MERGED, commit=last)
    if unmet := list(unmet_needs(repo, backport, base)):
        return Candidate(State.BLOCKED, f"It needs {'; '.join(unmet)}.")
    if theirs:
        return replace(candidates.from_person(repo, theirs, base), pick=backport.pick)
    siblings = [each.candidate for each in backport.fix.backports if each.origin == "person"]
    candidate = candidates.from_fix(repo, backport, base, list(filter(None, siblings)))
    # A fix that the branch took and then built on no longer merges as nothing.
    if candidate.origin in ("proposal", "conflict") and backport.fix.kind == "pick":
        found = presence.on_tip(project_of(backport.branch), backport.fix, base)
        if found.state == "present":
            return Candidate(State.PRESENT, f"The branch has it already ({found.evidence}).")
    return candidate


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
        each.state in ON_BRANCH and (not each.landed or repo.is_ancestor(each.landed, tip))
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


def _record(
    session: Session, backport: Backport, candidate: Candidate, following: list[int], landed: bool
) -> None:
    base = backport.base = backport.branch.tip
    backport.candidate, backport.origin = candidate.commit, candidate.origin
    backport.patch, backport.pick = candidate.patch, candidate.pick
    backport.verdict, backport.followers = None, []
    if candidate.commit and candidate.origin != "person":
        backport.written = list(dict.fromkeys([*backport.written, candidate.commit]))
    if candidate.commit and candidate.state is State.COMPILING:
        trial = {backport.branch.project: (base, candidate.commit)}
        branches = session.scalars(select(Branch).where(Branch.id.in_(following))).all()
        own = verdicts.ensure(session, backport.branch, candidate.commit, base)
        tried = [verdicts.ensure(session, b, b.tip, b.tip, trial=trial) for b in branches]
        backport.verdict, backport.followers = own, tried
        for verdict in (own, *tried):
            verdict.allowed = verdict.allowed or landed
    journal.move(session, backport, Trigger.PICK, candidate.reason, to=candidate.state)
    decisions.decide(session, backport)
    if candidate.state is State.PRESENT:
        changes.unblock(session, backport.fix)
        for bump in backport.bumps:
            if bump.landed and bump.branch is backport.branch:
                changes.landed(session, journal.SERVICE, backport, bump.landed)
    if candidate.state is not State.COMPILING:
        changes.follow_pins(session, backport.branch.project)
