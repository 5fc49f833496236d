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
from app.config.project import Project
from app.db import now, reading, transaction
from app.queue import periodic, send, send_after_commit, task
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
def follow(project_name: str) -> None:
    with _recording_problems(project_name, "follow") as project:
        refresh.refresh(project)


@task
def survey(project_name: str) -> None:
    with _recording_problems(project_name, "survey") as project:
        surveying.survey(project)
        mirror_of(project).tidy()
        with transaction() as session:
            session.get_one(Tracker, project_name).problem = None


@periodic()
def poll() -> None:
    with reading() as session:
        polled = dict(session.execute(select(Tracker.project, Tracker.polled_at)).tuples().all())
    for name, project in config().projects.items():
        last = polled.get(name)
        if not last or now() - last >= timedelta(seconds=project.tracking.poll_seconds):
            send(follow, name)


@contextmanager
def _recording_problems(project_name: str, step: str) -> Iterator[Project]:
    project = config().project(project_name)
    with FileLock(settings().folder("locks") / f"{project_name}.{step}"):
        with transaction() as session:
            journal.lock(session)
            tracker = session.get(Tracker, project_name) or Tracker(project=project_name)
            if step == "follow":
                tracker.polled_at = now()
            session.add(tracker)
        try:
            yield project
        except CherrygateError as error:
            log.warning("%s", error)
            with transaction() as session:
                session.get_one(Tracker, project_name).problem = str(error)
