"""Finding the commands in a thread that we have not seen, and checking who gave them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.config.project import Project
from app.db import reading, transaction
from app.github import outbox
from app.github.chores import WriteAnswer, WriteForecast, WriteStatus
from app.github.client import Client
from app.github.commands import Command, from_comment, from_label
from app.github.config import GitHubConfig
from app.github.models import Order
from app.github.polling import cursor_of
from app.github.values import Pull

_NOT_PERMITTED = "Not done: only people with write permission can give commands. Ask a maintainer."
_EDITED = "Not done: the comment was edited, and that can be anyone's work. Post a new one."


class Said(NamedTuple):
    source: str
    login: str
    commands: list[tuple[str, Command]]
    edited: bool = False


def collect(project: Project, client: Client, number: int, pull: Pull | None) -> None:
    """Comments are read from GitHub, so they count in the order in which they were written."""
    assert project.github
    here = select(Order).filter_by(project=project.name, number=number)
    since = cursor_of(project).since
    with reading() as session:
        known = session.scalars(here).all()
    labels = list(_labels(project.github, client, pull, since)) if pull else []
    seen = {order.source for order in known}
    everything = (*labels, *_comments(project.github, client, number, since))
    new = [said for said in everything if said.source not in seen]
    if not new and not any(order.waiting for order in known):
        return
    writers = set(filter(client.can_write, {said.login for said in new}))
    # Someone without permission is told once, so that nobody can use up the allowance of writes.
    told = {order.login for order in known if order.answer == _NOT_PERMITTED}
    with transaction() as session:
        for said in new:
            if said.login in writers:
                _record(session, project, number, said, _EDITED if said.edited else None)
            else:
                _record(
                    session, project, number, said, "" if said.login in told else _NOT_PERMITTED
                )
                told.add(said.login)
        waiting = session.scalars(here.filter_by(waiting=True)).all()
        if pull and pull.state == "open" and any(order.waits_for_merge for order in waiting):
            outbox.add(session, WriteForecast(project=project.name, number=number))
        _drop_removed_labels(session, waiting, {said.source for said in labels})


def _record(
    session: Session, project: Project, number: int, said: Said, refusal: str | None
) -> None:
    where = {"project": project.name, "number": number, "source": said.source}
    for position, (line, command) in enumerate(said.commands):
        what = {"position": position, "login": said.login, "text": line, "command": command}
        session.add(Order(**where, **what, waiting=refusal is None, answer=refusal or ""))
    if refusal:
        outbox.add(session, WriteAnswer.model_validate(where))


def _drop_removed_labels(session: Session, waiting: Sequence[Order], standing: set[str]) -> None:
    for order in waiting:
        if order.source.startswith("label-") and order.source not in standing:
            order.waiting = False
            outbox.add(session, WriteStatus(project=order.project, number=order.number))


def _comments(config: GitHubConfig, client: Client, number: int, since: datetime) -> Iterator[Said]:
    for comment in client.comments(number):
        commands = from_comment(comment.body or "", config)
        if commands and comment.user and comment.created_at >= since:
            edited = comment.updated_at != comment.created_at
            yield Said(f"comment-{comment.id}", comment.user.login, commands, edited)


def _labels(config: GitHubConfig, client: Client, pull: Pull, since: datetime) -> Iterator[Said]:
    """The labels that ask for a backport now, each with whoever last put it on."""
    requests = {label.name: from_label(label.name, config) for label in pull.labels}
    if not any(requests.values()):
        return
    for name, act in {act.label.name: act for act in client.labellings(pull.number)}.items():
        finished_before_us = max(act.created_at, pull.closed_at or since) < since
        if (request := requests.get(name)) and not finished_before_us:
            yield Said(f"label-{act.id}", act.actor.login, [(name, request)])
