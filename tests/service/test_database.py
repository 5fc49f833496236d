"""Migrations and columns, on both databases."""

import itertools
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app import db
from app.backports.models import Fix
from kernels.errors import InputError, UnavailableError
from tests.fixtures.service import import_models

ROOT = Path(__file__).parents[2]
REVISIONS = sorted(path.name[:4] for path in ROOT.glob("migrations/versions/*.py"))


@pytest.fixture
def engine(database_url):
    made = db.connect(database_url)
    yield made
    made.dispose()


def test_migrations_match_the_models(engine):
    import_models()

    db.migrate(engine)

    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), db.Base.metadata) == []


def fill(connection, table, numbers):
    """Add a row with a value in every column. Its references name the first row of their table."""

    def value(column):
        if column.foreign_keys:
            [key] = column.foreign_keys
            return connection.scalar(sa.select(key.column).limit(1))
        if isinstance(column.type, sa.JSON):
            return ["é", next(numbers)]
        kind = column.type.python_type
        examples = {datetime: datetime(2026, 1, 2, tzinfo=UTC), bool: True, bytes: b"\0\xff"}
        return examples.get(kind) or kind(next(numbers))

    connection.execute(table.insert().values({each.name: value(each) for each in table.columns}))


def test_each_migration_keeps_the_rows_that_were_there(engine):
    numbers, stored = itertools.count(1), []
    for revision in [*REVISIONS, "head"]:
        db.migrate(engine, revision)
        with engine.begin() as connection:
            for table, rows in stored:
                assert set(map(repr, rows)) <= set(map(repr, connection.execute(table.select())))
            schema = sa.MetaData()
            schema.reflect(connection, only=lambda name, _: name != "alembic_version")
            for table in schema.sorted_tables:
                if not connection.execute(table.select()).first():
                    fill(connection, table, numbers)
            stored = [(t, connection.execute(t.select()).all()) for t in schema.sorted_tables]
    assert {"fixes", "backports", "jobs"} <= {table.name for table, rows in stored if rows}


def test_any_text_and_time_can_be_stored(idle_service, fork, database_url):
    idle_service.configure(fork.config())
    time = datetime(2026, 3, 1, 9, tzinfo=timezone(timedelta(hours=9)))
    with db.transaction() as session:
        session.add(
            Fix(project="lib", key="k", commits=[], subject="修正\0\udcff", created_at=time)
        )

    with db.reading() as session:
        fix = session.scalars(sa.select(Fix).where(Fix.subject.contains("修正"))).one()
    assert (fix.subject, fix.created_at) == ("修正\\0\\udcff", time)


def test_a_database_that_cannot_be_used_gets_a_message(tmp_path):
    with pytest.raises(InputError, match="must look like postgresql://"):
        db.connect("my database")
    with pytest.raises(InputError, match="PostgreSQL or SQLite, not mysql"):
        db.connect("mysql://localhost/cherrygate")
    (tmp_path / "notes").write_text("This is no database. " * 100)
    for path in (tmp_path / "missing/cherrygate.db", tmp_path / "notes"):
        with pytest.raises(UnavailableError, match="The database cannot be used"):
            db.migrate(db.connect(f"sqlite:///{path}"))


def test_a_database_from_a_newer_release_is_left_alone(engine):
    db.migrate(engine)
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer cherrygate"):
        db.migrate(engine)
