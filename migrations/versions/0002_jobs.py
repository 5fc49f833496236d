"""Jobs, those who wait for them, and workers."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("key", sa.Text, nullable=False, index=True),
        sa.Column("target", sa.Text),
        sa.Column("trusted", sa.Boolean, nullable=False),
        sa.Column("urgent", sa.Boolean, nullable=False),
        sa.Column("state", sa.String(9), nullable=False),
        sa.Column("queue", sa.Text),
        sa.Column("grade", sa.Integer),
        sa.Column("reason", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("worker", sa.Text),
        sa.Column("token_hash", sa.Text),
        sa.Column("created_at", time, nullable=False),
        sa.Column("due_at", time, nullable=False),
        sa.Column("started_at", time),
        sa.Column("ended_at", time),
        sa.Column("used_at", time, nullable=False, index=True),
        sa.Column("log_fields", sa.JSON, nullable=False),
        sa.Column("files", sa.JSON, nullable=False),
        sa.Column("work", sa.Text, nullable=False),
        sa.Column("manifest", sa.Text),
        sa.Column("report", sa.Text),
        sa.Column("log", sa.Text, nullable=False),
        sa.Index("ix_jobs_state_queue", "state", "queue"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "job_waits",
        sa.Column("task", sa.Text, primary_key=True),
        sa.Column("argument", sa.Integer, primary_key=True),
        sa.Column(
            "job_id",
            sa.Integer,
            sa.ForeignKey("jobs.id", name="fk_job_waits_job_id", ondelete="CASCADE"),
            primary_key=True,
            index=True,
        ),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("offer", sa.Text, nullable=False),
        sa.Column("seen_at", time, nullable=False),
    )
