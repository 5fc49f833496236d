"""Runs the migrations on the connection that `app.db.migrate` hands over."""

from alembic import context

from app.db import Base

connection = context.config.attributes["connection"]
if connection.dialect.name == "postgresql":
    # Several processes may start at once. SQLite has one writer anyway.
    connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('cherrygate migrations'))")
# The metadata is given for its naming convention.
context.configure(connection=connection, target_metadata=Base.metadata, transactional_ddl=True)
context.run_migrations()
