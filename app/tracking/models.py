"""The tables of presence, sequels, and how far each project has been followed."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index, func, text
from sqlalchemy.orm import Mapped, column_property, mapped_column

from app.db import Base

_DISMISSED = text("dismissed_at IS NOT NULL")


class Presence(Base):
    """One cell of the matrix. The words of `state` and `evidence` are `app.git.history`'s."""

    __tablename__ = "presences"
    __table_args__ = (
        Index(None, "branch_id", "state", "fix_id"),
        Index(None, "state", "fix_id"),
        Index(
            None, "branch_id", "fix_id", sqlite_where=text("gap = 1"), postgresql_where=text("gap")
        ),
        Index(
            "ix_presences_dismissed", "fix_id", sqlite_where=_DISMISSED, postgresql_where=_DISMISSED
        ),
    )

    fix_id: Mapped[int] = mapped_column(ForeignKey("fixes.id"), primary_key=True)
    branch_id: Mapped[int] = mapped_column(ForeignKey("branches.id"), primary_key=True)
    state: Mapped[str]
    evidence: Mapped[str | None]
    commit: Mapped[str | None]
    gap: Mapped[bool] = mapped_column(default=False)
    """An older branch has the fix, and this one lacks it."""
    dismissed_by: Mapped[str | None]
    dismissed_reason: Mapped[str | None]
    dismissed_at: Mapped[datetime | None]


class Sequel(Base):
    """A later fix that reverts, re-lands or follows up on another."""

    __tablename__ = "sequels"

    fix_id: Mapped[int] = mapped_column(ForeignKey("fixes.id"), primary_key=True)
    sequel_id: Mapped[int] = mapped_column(ForeignKey("fixes.id"), primary_key=True, index=True)
    kind: Mapped[str]


class Tracker(Base):
    """What the last passes over a project saw, so that the next does only what is new."""

    __tablename__ = "trackers"

    project: Mapped[str] = mapped_column(primary_key=True)
    polled_at: Mapped[datetime | None]
    fetch_problem: Mapped[str | None] = mapped_column()
    survey_problem: Mapped[str | None] = mapped_column()
    watched: Mapped[str | None]
    """The upstream commit up to which the watch rules have been applied."""
    rules: Mapped[str] = mapped_column(default="")
    """A digest of those rules."""
    upstream: Mapped[str | None]
    tips: Mapped[dict[str, str]] = mapped_column(default=dict)
    last_fix_id: Mapped[int] = mapped_column(default=0)
    """Presence and sequels are up to date for these three."""
    problem: Mapped[str | None] = column_property(func.coalesce(fetch_problem, survey_problem))
    """Why the last passes failed."""
