"""Chores, commands and gated pull requests on GitHub."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "github_chores",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("chore", sa.Text, nullable=False),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("rank", sa.Integer, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
        sa.Index(None, "lane", "rank", "due_at"),
    )
    op.create_table(
        "github_orders",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("project", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("login", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("command", sa.Text, nullable=False),
        sa.Column("waiting", sa.Boolean, nullable=False, index=True),
        sa.Column("answer", sa.Text, nullable=False),
        sa.Column("fix_id", sa.Integer, sa.ForeignKey("fixes.id"), index=True),
        sa.UniqueConstraint("project", "number", "source", "position"),
    )
    op.create_table(
        "github_shown_pulls",
        sa.Column("backport_id", sa.Integer, sa.ForeignKey("backports.id"), primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("draft", sa.Boolean, nullable=False),
        sa.Column("wanted_draft", sa.Boolean, nullable=False),
        sa.Column("wording", sa.Text, nullable=False),
        sa.Column("passed", sa.Text),
    )
    op.create_table(
        "github_gated_pulls",
        sa.Column("project", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("branch_id", sa.Integer, sa.ForeignKey("branches.id"), nullable=False),
        sa.Column("head", sa.Text, nullable=False, index=True),
        sa.Column("allowed_by", sa.Text),
        sa.Column("problem", sa.Text),
    )
    op.create_table(
        "github_cursors",
        sa.Column("project", sa.Text, primary_key=True),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("polled_at", sa.DateTime(timezone=True), nullable=False),
    )
