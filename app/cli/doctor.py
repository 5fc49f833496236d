"""`cherrygate doctor`: whether the service could do its job, and if not, why."""

import json
from collections.abc import Iterator
from typing import Annotated

import typer

from app.config.file import config
from app.doctor import projects, service
from app.doctor.notes import Note, guarded
from app.settings import settings

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def command(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Check credentials, permissions, remotes, toolchains and workers.

    It fetches each project, and builds nothing. Exit status: 0, or 1 if there is a problem.
    """
    notes = []
    for note in _examine():
        notes.append(note)
        status = typer.style(f"{note.status:8}", fg=_COLOURS[note.status])
        typer.echo(f"{status}{typer.style(note.subject, bold=True)}  {note.text}", err=as_json)
    if as_json:
        typer.echo(json.dumps({"checks": [note._asdict() for note in notes]}, indent=2))
    raise typer.Exit(int(any(note.status == "problem" for note in notes)))


def _examine() -> Iterator[Note]:
    configured = config().projects.values()
    yield Note("ok", "configuration", f"{settings().config} is valid.")
    database = list(guarded("database", service.database()))
    yield from database
    if any(note.status == "problem" for note in database):
        return
    for project in configured:
        yield from projects.examine(project)
    yield from guarded("workers", service.examine())
