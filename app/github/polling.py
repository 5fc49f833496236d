"""Asking GitHub what changed, which makes up for every webhook that never came."""

import random
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import actions
from app.backports.models import Backport, Branch, OutsideCheck
from app.backports.states import OPEN
from app.config.file import config
from app.config.project import Project
from app.db import now, reading, transaction
from app.github import outbox
from app.github.chores import BranchPushed, ChecksChanged, Poll, ThreadChanged
from app.github.client import Client
from app.github.commands import from_comment, from_label
from app.github.events import awaited_checks
from app.github.models import Cursor, GatedPull, Order
from app.github.settings import github_settings
from app.github.values import Pull
from app.github.visitors import needs_gate
from app.tracking.tasks import nudge

# GitHub's clock is not ours, and its lists lag behind its writes.
_OVERLAP = timedelta(minutes=2)
# Checks have no list of changes. Asking about every head each time would spend the rate limit.
_MOST_CHECKED = 20


def cursor_of(project: Project) -> Cursor:
    with reading() as session:
        if cursor := session.get(Cursor, project.name):
            return cursor
    start = now() - _OVERLAP
    with transaction() as session:
        return session.merge(Cursor(project=project.name, since=start, polled_at=start))


def schedule() -> None:
    overdue = now() - timedelta(seconds=github_settings().poll_seconds)
    with transaction() as session:
        for project in config().projects.values():
            cursor = session.get(Cursor, project.name)
            if project.github and (not cursor or cursor.polled_at <= overdue):
                outbox.add(session, Poll(project=project.name))


def poll(project: Project, client: Client, _: Poll) -> None:
    assert project.github
    github, started = project.github, now()
    since = cursor_of(project).polled_at - _OVERLAP
    with reading() as session:
        orders = session.scalars(select(Order).filter_by(project=project.name, waiting=True)).all()
    awaited = {order.number for order in orders}
    # Nothing here says when a pull request that an order names lands elsewhere.
    numbers = {order.number for order in orders if not order.waits_for_merge}
    numbers |= {
        comment.number
        for comment in client.comments_since(since)
        if from_comment(comment.body or "", github)
    }
    numbers |= {
        pull.number
        for pull in client.pulls_since(since)
        if project.tracks(pull.base.ref)
        or pull.number in awaited
        or any(from_label(label.name, github) for label in pull.labels)
    }
    into_releases = [pull for pull in client.open_pulls() if project.tracks(pull.base.ref)]
    heads = sorted({pull.head.sha for pull in into_releases if awaited_checks(project)})
    with reading() as session:
        numbers |= _unsettled(session, project, into_releases)
    with transaction() as session:
        for number in sorted(numbers):
            outbox.add(session, ThreadChanged(project=project.name, number=number))
        for commit in random.sample(heads, min(len(heads), _MOST_CHECKED)):
            outbox.add(session, ChecksChanged(project=project.name, commit=commit))
        session.get_one(Cursor, project.name).polled_at = started


def _unsettled(session: Session, project: Project, into_releases: list[Pull]) -> set[int]:
    """Pull requests into release branches that are not as we know them."""
    gated = session.scalars(select(GatedPull).filter_by(project=project.name)).all()
    ours = select(Backport.pull_number, Backport.pushed_head).join(Backport.branch)
    ours = ours.where(Branch.project == project.name, Backport.state.in_(OPEN))
    known = {(pull.number, pull.head) for pull in gated}
    known |= {(number, head) for number, head in session.execute(ours) if number and head}
    heads = {(pull.number, pull.head.sha) for pull in into_releases}
    return {
        *(number for number, _ in known ^ heads),
        *(pull.number for pull in gated if needs_gate(session, pull)),
    }


def read_branches(project: Project, _: Client, __: BranchPushed) -> None:
    with transaction() as session:
        nudge(session, project.name)


def read_checks(project: Project, client: Client, event: ChecksChanged) -> None:
    outcomes = [o for o in client.outcomes(event.commit) if o.name in awaited_checks(project)]
    with reading() as session:
        checks = select(OutsideCheck).filter_by(project=project.name, commit=event.commit)
        known = {check.name: check.state for check in session.scalars(checks)}
    # Where two systems use one name, the worse word counts.
    outcomes.sort(key=lambda outcome: ["success", "pending", "failure"].index(outcome.state))
    with transaction() as session:
        for name, each in {outcome.name: outcome for outcome in outcomes}.items():
            if known.get(name) != each.state:
                actions.report_check(
                    session, "github", project.name, event.commit, name, each.state, each.url
                )
