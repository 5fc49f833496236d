"""Presence, sequels and trackers."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "presences",
        sa.Column("fix_id", sa.Integer, sa.ForeignKey("fixes.id"), primary_key=True),
        sa.Column("branch_id", sa.Integer, sa.ForeignKey("branches.id"), primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("evidence", sa.Text),
        sa.Column("commit", sa.Text),
        sa.Column("gap", sa.Boolean, nullable=False),
        sa.Column("dismissed_by", sa.Text),
        sa.Column("dismissed_reason", sa.Text),
        sa.Column("dismissed_at", sa.DateTime(timezone=True)),
        sa.Index("ix_presences_branch_id_state_fix_id", "branch_id", "state", "fix_id"),
        sa.Index("ix_presences_state_fix_id", "state", "fix_id"),
    )
    op.create_index(
        "ix_presences_branch_id_fix_id",
        "presences",
        ["branch_id", "fix_id"],
        sqlite_where=sa.text("gap = 1"),
        postgresql_where=sa.text("gap"),
    )
    dismissed = sa.text("dismissed_at IS NOT NULL")
    op.create_index(
        "ix_presences_dismissed",
        "presences",
        ["fix_id"],
        sqlite_where=dismissed,
        postgresql_where=dismissed,
    )
    op.create_table(
        "sequels",
        sa.Column("fix_id", sa.Integer, sa.ForeignKey("fixes.id"), primary_key=True),
        sa.Column("sequel_id", sa.Integer, sa.ForeignKey("fixes.id"), primary_key=True, index=True),
        sa.Column("kind", sa.Text, nullable=False),
    )
    op.create_table(
        "trackers",
        sa.Column("project", sa.Text, primary_key=True),
        sa.Column("polled_at", sa.DateTime(timezone=True)),
        sa.Column("fetch_problem", sa.Text),
        sa.Column("survey_problem", sa.Text),
        sa.Column("watched", sa.Text),
        sa.Column("rules", sa.Text, nullable=False),
        sa.Column("upstream", sa.Text),
        sa.Column("tips", sa.JSON, nullable=False),
        sa.Column("last_fix_id", sa.Integer, nullable=False),
    )
