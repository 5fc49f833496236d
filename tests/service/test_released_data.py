"""Each file in released/ is a dump of the SQLite database that this version wrote."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select
from sqlalchemy.orm import undefer

from app import db
from app.operations.backup import DATABASE, restore
from tests.fixtures.service import import_models

DUMPS = sorted(Path(__file__).with_name("released").glob("*.sql"))


def is_kept(old, new):
    """A later version may add fields, and nothing else."""
    if isinstance(old, dict):
        return all(key in new and is_kept(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_kept, old, new))
    return old == new


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)
def test_every_row_and_document_opens_whole(dump, idle_service, fork, database_url, tmp_path):
    import_models()
    idle_service.configure(fork.config())
    with db.engine().begin() as connection:
        db.Base.metadata.drop_all(connection)
        connection.exec_driver_sql("DROP TABLE alembic_version")
    backup, documents = tmp_path / "backup", 0
    backup.mkdir()
    with closing(sqlite3.connect(backup / DATABASE)) as old:
        old.executescript(dump.read_text())
        old.row_factory = sqlite3.Row

        restore(backup)

        with db.reading() as session:
            for mapper in db.Base.registry.mappers:
                order = ", ".join(f'"{column.name}"' for column in mapper.primary_key)
                before = old.execute(f"SELECT * FROM {mapper.local_table} ORDER BY {order}")
                query = select(mapper).options(undefer("*")).order_by(*mapper.primary_key)
                for row, loaded in zip(before, session.scalars(query).unique(), strict=True):
                    for name, column in mapper.columns.items():
                        if isinstance(column.type, db.Document) and row[name]:
                            again = column.type.process_bind_param(getattr(loaded, name), None)
                            assert is_kept(json.loads(row[name]), json.loads(again))
                            documents += 1
    assert documents >= 10
