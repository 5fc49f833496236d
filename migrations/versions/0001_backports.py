"""Branches, fixes, backports, verdicts and what people decided about them."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "branches",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("project", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("tip", sa.Text, nullable=False),
        sa.Column("rank", sa.Integer, nullable=False),
        sa.Column("active", sa.Boolean, nullable=False),
        sa.Column("rules", sa.Text, nullable=False),
        sa.UniqueConstraint("project", "name"),
    )
    op.create_table(
        "fixes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("project", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("kind", sa.String(20), nullable=False),
        sa.Column("commits", sa.JSON, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("committed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("source_url", sa.Text),
        sa.Column("ticket", sa.Text, index=True),
        sa.Column("repairs", sa.JSON, nullable=False),
        sa.Column("reverted_by", sa.Text),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("project", "key"),
        sa.Index(None, "project", "id"),
    )
    op.create_table(
        "outside_checks",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("project", sa.Text, nullable=False),
        sa.Column("commit", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("state", sa.String(20), nullable=False),
        sa.Column("url", sa.Text),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("project", "commit", "name"),
    )
    op.create_table(
        "needs",
        sa.Column("fix_id", sa.Integer, sa.ForeignKey("fixes.id"), primary_key=True),
        sa.Column("needed_id", sa.Integer, sa.ForeignKey("fixes.id"), primary_key=True, index=True),
    )
    op.create_table(
        "overrides",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("branch_id", sa.Integer, sa.ForeignKey("branches.id"), nullable=False),
        sa.Column("commit", sa.Text, nullable=False),
        sa.Column("check", sa.Text),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Index(None, "branch_id", "commit"),
    )
    op.create_table(
        "verdicts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("branch_id", sa.Integer, sa.ForeignKey("branches.id"), nullable=False),
        sa.Column("head", sa.Text, nullable=False),
        sa.Column("candidate", sa.Text, nullable=False),
        sa.Column("base", sa.Text),
        sa.Column("contracts", sa.Text, nullable=False),
        sa.Column("pins", sa.JSON, nullable=False),
        sa.Column("trial_pins", sa.JSON, nullable=False),
        sa.Column("base_trial_pins", sa.JSON, nullable=False),
        sa.Column("asked_by", sa.Text),
        sa.Column("follow_until", sa.DateTime(timezone=True)),
        sa.Column("allowed", sa.Boolean, nullable=False),
        sa.Column("stage", sa.String(20), nullable=False, index=True),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("outcome", sa.String(20)),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("fingerprints", sa.Text),
        sa.Column("report", sa.Text),
        sa.Column("edits", sa.JSON, nullable=False),
        sa.Column("pin_problems", sa.JSON, nullable=False),
        sa.Column("work", sa.Text),
        sa.Column("timings", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Index(None, "branch_id", "base"),
        sa.Index(None, "branch_id", "head"),
    )
    op.create_table(
        "waivers",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "branch_id", sa.Integer, sa.ForeignKey("branches.id"), nullable=False, index=True
        ),
        sa.Column("fix_id", sa.Integer, sa.ForeignKey("fixes.id"), index=True),
        sa.Column("commit", sa.Text, index=True),
        sa.Column("lowering", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("count", sa.BigInteger, nullable=False),
        sa.Column("severity", sa.Double, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "backports",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("fix_id", sa.Integer, sa.ForeignKey("fixes.id"), nullable=False),
        sa.Column("branch_id", sa.Integer, sa.ForeignKey("branches.id"), nullable=False),
        sa.Column("state", sa.String(20), nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("requested_by", sa.Text, nullable=False),
        sa.Column("rejected_by", sa.Text),
        sa.Column("prerequisites", sa.JSON, nullable=False),
        sa.Column("base", sa.Text),
        sa.Column("candidate", sa.Text, index=True),
        sa.Column("origin", sa.String(20)),
        sa.Column("patch", sa.Text),
        sa.Column("pick", sa.Text),
        sa.Column("verdict_id", sa.Integer, sa.ForeignKey("verdicts.id"), index=True),
        sa.Column("holds", sa.JSON, nullable=False),
        sa.Column("overridden", sa.Boolean, nullable=False),
        sa.Column("head_branch", sa.Text, nullable=False, index=True),
        sa.Column("pushed_head", sa.Text),
        sa.Column("written", sa.JSON, nullable=False),
        sa.Column("landed", sa.Text),
        sa.Column("pull_number", sa.Integer),
        sa.Column("pull_url", sa.Text),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("stalled_at", sa.DateTime(timezone=True)),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("fix_id", "branch_id"),
        sa.Index(None, "branch_id", "state"),
        sa.Index(None, "state", "fix_id"),
    )
    op.create_table(
        "approvals",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "backport_id", sa.Integer, sa.ForeignKey("backports.id"), nullable=False, index=True
        ),
        sa.Column("verdict_id", sa.Integer, sa.ForeignKey("verdicts.id"), nullable=False),
        sa.Column("patch", sa.Text, nullable=False),
        sa.Column("holds", sa.JSON, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "carries",
        sa.Column("bump_id", sa.Integer, sa.ForeignKey("backports.id"), primary_key=True),
        sa.Column(
            "carried_id", sa.Integer, sa.ForeignKey("backports.id"), primary_key=True, index=True
        ),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "backport_id", sa.Integer, sa.ForeignKey("backports.id"), nullable=False, index=True
        ),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("state", sa.String(20), nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("candidate", sa.Text),
        sa.Column("verdict_id", sa.Integer, sa.ForeignKey("verdicts.id")),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "followers",
        sa.Column("backport_id", sa.Integer, sa.ForeignKey("backports.id"), primary_key=True),
        sa.Column(
            "verdict_id", sa.Integer, sa.ForeignKey("verdicts.id"), primary_key=True, index=True
        ),
    )
