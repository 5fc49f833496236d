"""Backups: a folder with the database as a SQLite file, whatever it came from, and the home."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, MetaData, Table, exc, func, inspect, select

from app.db import connect, engine, in_utc, migrate
from app.settings import settings
from kernels.errors import InputError, UnavailableError

DATABASE = "cherrygate.db"


def back_up(folder: Path) -> int:
    """Write a backup while the service runs, and return its number of rows."""
    home = settings().folder()
    if folder.exists() or folder.resolve().is_relative_to(home.resolve()):
        raise InputError(f"Name a new folder outside {home} for the backup.")
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as parent:
        draft = Path(parent, "backup")
        draft.mkdir(mode=0o700)
        with _sqlite(draft / DATABASE) as copy:
            rows = _copy_database(engine(), copy)
        # Files come after the rows that name them.
        _copy_files(home, draft)
        draft.rename(folder)
    return rows


def restore(folder: Path) -> int:
    """Fill an empty installation from a backup, and return the number of rows."""
    if not (folder / DATABASE).is_file():
        raise InputError(f"{folder} has no {DATABASE}. Name a folder from `admin backup`.")
    with _database_errors():
        if inspect(engine()).get_table_names():
            raise InputError("The database is in use. Restore into a new one, before `serve`.")
    _copy_files(folder, settings().folder())
    with _sqlite(folder / DATABASE) as copy:
        rows = _copy_database(copy, engine())
    migrate()
    return rows


@contextmanager
def _sqlite(path: Path) -> Iterator[Engine]:
    database = connect(f"sqlite:///{path}")
    try:
        yield database
    finally:
        database.dispose()


@contextmanager
def _database_errors() -> Iterator[None]:
    try:
        yield
    except exc.DBAPIError as error:
        raise UnavailableError(f"The database cannot be used: {error.orig}") from error
    except CommandError as error:
        raise InputError(f"The data is of a newer cherrygate. Upgrade first. ({error})") from error


def _copy_database(source: Engine, destination: Engine) -> int:
    """Copy one moment of the source, in the schema that it has."""
    snapshot = {"isolation_level": "REPEATABLE READ"} if source.name == "postgresql" else {}
    with (
        _database_errors(),
        source.execution_options(reads_only=True, **snapshot).connect() as reader,
    ):
        revision = MigrationContext.configure(reader).get_current_revision()
        if not revision:
            raise InputError("There is no data to copy. Check CHERRYGATE_HOME and _DATABASE_URL.")
        migrate(destination, revision)
        with destination.begin() as writer:
            schema = MetaData()
            schema.reflect(writer, only=lambda name, _: name != "alembic_version")
            return sum(_copy_table(table, reader, writer) for table in schema.sorted_tables)


def _copy_table(table: Table, reader: Connection, writer: Connection) -> int:
    original = Table(table.name, MetaData(), autoload_with=reader)
    query = select(original).order_by(*original.primary_key).execution_options(yield_per=200)
    count = 0
    for rows in reader.execute(query).mappings().partitions():
        copies = [
            {k: in_utc(v) if isinstance(v, datetime) else v for k, v in row.items()} for row in rows
        ]
        writer.execute(table.insert(), copies)
        count += len(rows)
    counter = table.autoincrement_column
    if writer.dialect.name == "postgresql" and counter is not None and count:
        sequence = func.pg_get_serial_sequence(table.name, counter.name)
        writer.execute(select(func.setval(sequence, func.max(counter))))
    return count


def _copy_files(source: Path, destination: Path) -> None:
    """Git's objects come last, so that no ref in the copy is ahead of them."""
    later = []

    def leave_out(folder: str, names: list[str]) -> set[str]:
        passing = {name for name in names if name.startswith(DATABASE) or name.endswith(".lock")}
        if {"objects", "HEAD"} <= set(names):
            later.append(Path(folder, "objects"))
            return passing | {"objects"}
        return passing

    shutil.copytree(source, destination, ignore=leave_out, dirs_exist_ok=True)
    # A graph that was written meanwhile could name commits that the copy lacks.
    no_graph = shutil.ignore_patterns("commit-graph*")
    for objects in later:
        copy = destination / objects.relative_to(source)
        shutil.copytree(objects, copy, ignore=no_graph, dirs_exist_ok=True)
