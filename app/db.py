"""Connections to SQLite or PostgreSQL, transactions, and the base of every table."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any, ClassVar

from pydantic import TypeAdapter
from sqlalchemy import (
    JSON,
    Connection,
    DateTime,
    Dialect,
    Engine,
    MetaData,
    Text,
    TypeDecorator,
    create_engine,
    event,
    exc,
    make_url,
)
from sqlalchemy.orm import DeclarativeBase, Session

from app.settings import settings
from kernels.errors import InputError, UnavailableError


def now() -> datetime:
    return datetime.now(UTC)


def in_utc(time: datetime) -> datetime:
    """SQLite keeps a time without its zone, and PostgreSQL gives it in the session's."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


class UtcDateTime(TypeDecorator[datetime]):
    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and in_utc(value)


class AnyText(TypeDecorator[str]):
    """Text from outside may hold a NUL, or a path's bytes that are not UTF-8."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)


class Document(TypeDecorator[Any]):
    """A pydantic value or a dataclass, stored as JSON text."""

    impl = Text
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind
        self._adapter = TypeAdapter(kind)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else self._adapter.dump_json(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_json(value)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: AnyText,
        datetime: UtcDateTime,
        list[str]: JSON,
        dict[str, str]: JSON,
        dict[str, float]: JSON,
    }


def connect(url: str) -> Engine:
    try:
        parsed = make_url(url)
        if parsed.drivername in ("postgres", "postgresql"):
            parsed = parsed.set(drivername="postgresql+psycopg")
        sqlite = parsed.get_backend_name() == "sqlite"
        if not sqlite and parsed.get_backend_name() != "postgresql":
            raise InputError(f"The database must be PostgreSQL or SQLite, not {parsed.drivername}.")
        made = create_engine(parsed, pool_size=10, max_overflow=50, pool_pre_ping=not sqlite)
    except (exc.ArgumentError, ValueError) as error:
        raise InputError(
            "The database URL must look like postgresql://USER:PASSWORD@HOST/NAME."
        ) from error
    except ModuleNotFoundError as error:
        raise InputError("PostgreSQL needs its driver. Install cherrygate[postgres].") from error
    if sqlite:
        event.listen(made, "connect", _prepare_sqlite)
        event.listen(made, "begin", _begin_sqlite)
    return made


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads first and asks for the write lock later fails instead of waiting.
    reads_only = connection.get_execution_options().get("reads_only")
    connection.exec_driver_sql("BEGIN" if reads_only else "BEGIN IMMEDIATE")


@cache
def engine() -> Engine:
    return connect(settings().database_url or f"sqlite:///{settings().folder() / 'cherrygate.db'}")


@contextmanager
def transaction() -> Iterator[Session]:
    """Commits at the end. From its first query on it is SQLite's one writer, so keep it short."""
    with Session(engine(), expire_on_commit=False) as session:
        yield session
        session.commit()


def reading() -> Session:
    """A session that never waits for a writer, for use in a `with` statement."""
    return Session(engine().execution_options(reads_only=True))


def migrate(database: Engine | None = None, revision: str = "head") -> None:
    # Alembic is slow to import, and only a starting service needs it.
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    try:
        with (database or engine()).begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
    except CommandError as error:
        raise InputError(f"The database is from a newer cherrygate. Upgrade. {error}") from error
    except exc.DatabaseError as error:
        raise UnavailableError(f"The database cannot be used: {error.orig}") from error
