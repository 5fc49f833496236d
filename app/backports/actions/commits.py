"""Questions and news about any commit, whether or not it belongs to a backport."""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import decisions, fixes, journal, targets, verdicts
from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Branch, CheckState, OutsideCheck, Verdict
from app.config.file import config
from app.db import now
from app.errors import ConflictError
from app.github import outbox
from app.tracking import tasks as tracking
from kernels.errors import InputError


def ask_verdict(
    session: Session,
    actor: str,
    project: str | None,
    branch: str,
    commit: str,
    *,
    allowed: bool = False,
) -> Verdict:
    """Gate any commit against a branch's tip, or against its parent if it has landed there.

    For a day it is gated again whenever the tip moves. `allowed` vouches for its code.
    """
    configured = config().project(project)
    head = fixes.read_commits(configured, [commit.strip()])[-1]
    branch_id, *others = targets.find(configured, [branch])
    if others:
        raise InputError(f"{branch} matches several branches. Name one.")
    allowed = allowed or fixes.have_landed(configured, [head.sha])
    journal.lock(session)
    onto = session.get_one(Branch, branch_id)
    has_landed = mirror_of(configured).repo.contains(onto.tip, head.sha)
    if has_landed and not head.parents:
        raise InputError(f"{head.sha[:12]} is a root commit, so there is no base to judge it by.")
    base = head.parents[0] if has_landed else onto.tip
    verdict = verdicts.ensure(session, onto, head.sha, base)
    verdict.follow_until = max(verdict.follow_until or now(), now() + timedelta(days=1))
    verdict.asked_by, verdict.allowed = actor, verdict.allowed or allowed
    tracking.nudge(session, configured.name)
    return verdict


def withdraw_verdict(session: Session, verdict: Verdict) -> None:
    """Nobody asks about its commit any more."""
    journal.lock(session)
    for each in session.scalars(
        select(Verdict).filter_by(branch=verdict.branch, head=verdict.head)
    ):
        each.follow_until = None
    verdicts.supersede_unwanted(session)


def retry_verdict(session: Session, actor: str, verdict: Verdict, *, allow: bool = False) -> None:
    """With `allow`, a maintainer vouches for the code, so that it needs no sandbox."""
    journal.lock(session)
    if not verdicts.has_gaps(verdict):
        raise ConflictError("Only a verdict that left something unproved can be run again.")
    verdict.allowed = verdict.allowed or allow
    for backport in verdicts.backports_of(session, verdict):
        journal.note(session, backport, "allow" if allow else "rerun", "", actor=actor)
    decisions.run_again(session, verdict)


def report_check(
    session: Session,
    actor: str,
    project: str | None,
    commit: str,
    name: str,
    state: CheckState,
    url: str | None = None,
) -> OutsideCheck:
    configured = config().project(project)
    commit = fixes.full_hash(configured, commit)
    journal.lock(session)
    identity = {"project": configured.name, "commit": commit, "name": name.strip()}
    check = session.scalar(select(OutsideCheck).filter_by(**identity)) or OutsideCheck(**identity)
    check.state, check.url, check.actor = state, url, actor
    session.add(check)
    session.flush()
    for backport in session.scalars(select(Backport).filter_by(candidate=commit)).all():
        decisions.decide(session, backport)
    for verdict in session.scalars(
        select(Verdict)
        .join(Branch)
        .where(Branch.project == configured.name, Verdict.head == commit)
    ).all():
        outbox.verdict_changed(session, verdict)
    return check
