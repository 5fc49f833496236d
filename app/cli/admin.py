"""`cherrygate admin`: look after an installation's data and background work."""

from pathlib import Path
from typing import Annotated

import typer

from app import db
from app.config.file import config
from app.operations import backup
from app.operations.runtime import collect_garbage_seldom, share_one_heap
from app.queue import running_tasks
from kernels.errors import InputError
from workers.logs import configure_logging
from workers.settings import FleetSettings
from workers.signals import wait_for_signal

command = typer.Typer(no_args_is_help=True)


@command.command()
def migrate() -> None:
    """Bring the database up to this version. `serve` does so too."""
    db.migrate()
    typer.echo("The database is up to date.")


@command.command()
def scheduler() -> None:
    """Run a fleet's tasks and periodic passes, beside `serve`, until stopped."""
    if not FleetSettings.read().broker_url:
        raise InputError("Set CHERRYGATE_BROKER_URL. Without a broker, `serve` runs the tasks.")
    configure_logging()
    config()
    db.migrate()
    share_one_heap()
    with running_tasks():
        collect_garbage_seldom()
        wait_for_signal()


@command.command("backup")
def back_up(folder: Annotated[Path, typer.Argument(help="A folder to create.")]) -> None:
    """Copy the database and the files. The service may be running."""
    typer.echo(f"Backed up {backup.back_up(folder)} rows and the files to {folder}.")


@command.command()
def restore(folder: Annotated[Path, typer.Argument(help="A folder from `backup`.")]) -> None:
    """Fill a new installation, on SQLite or PostgreSQL, from a backup of either."""
    typer.echo(f"Restored {backup.restore(folder)} rows and the files.")
