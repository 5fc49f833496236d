"""Polling, and the nudge that webhooks and requests give."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from filelock import FileLock
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import journal
from app.backports.mirrors import mirror_of
from app.config.file import config
from app.db import now, reading, transaction
from app.queue import periodic, resting, send, send_after_commit, task
from app.settings import settings
from app.tracking import refresh
from app.tracking import survey as surveying
from app.tracking.models import Tracker
from kernels.errors import CherrygateError

log = logging.getLogger(__name__)


def nudge(session: Session, project_name: str) -> None:
    """Have the project fetched as soon as this transaction commits."""
    send_after_commit(session, follow, project_name)


@task
@resting
def follow(project_name: str) -> None:
    _note(project_name, polled_at=now())
    with _noting(project_name, "fetch_problem"):
        refresh.refresh(config().project(project_name))


@task
@resting
def survey(project_name: str) -> None:
    project = config().project(project_name)
    _note(project_name)
    # Two service processes would write over each other's newer answers.
    with (
        FileLock(settings().folder("locks") / project_name),
        _noting(project_name, "survey_problem"),
    ):
        surveying.survey(project)
        mirror_of(project).tidy()


@periodic(24 * 3600)
def follow_all() -> None:
    """At start, the configuration may have changed, however recent the last poll was."""
    for name in config().projects:
        send(follow, name)


@periodic()
def poll() -> None:
    with reading() as session:
        polled = dict(session.execute(select(Tracker.project, Tracker.polled_at)).all())
    for name, project in config().projects.items():
        last = polled.get(name)
        if not last or now() - last >= timedelta(seconds=project.tracking.poll_seconds):
            send(follow, name)


@contextmanager
def _noting(project_name: str, column: str) -> Iterator[None]:
    """A failure is shown on the dashboard until the same step succeeds. Polling tries again."""
    problem = None
    try:
        yield
    except CherrygateError as error:
        log.warning("%s", error)
        problem = str(error)
    _note(project_name, **{column: problem})


def _note(project_name: str, **values: object) -> None:
    with transaction() as session:
        journal.lock(session)
        session.merge(Tracker(project=project_name, **values))
