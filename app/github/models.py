"""The tables of chores, of what people asked for on GitHub, and of gated pull requests."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.backports.models import Branch
from app.db import Base, Document, now
from app.github.chores import Chore
from app.github.commands import Command, Request


class PendingChore(Base):
    __tablename__ = "github_chores"
    __table_args__ = (Index(None, "lane", "rank", "due_at"),)

    key: Mapped[str] = mapped_column(primary_key=True)
    chore: Mapped[Chore] = mapped_column(Document(Chore))
    lane: Mapped[str]
    rank: Mapped[int]
    version: Mapped[int] = mapped_column(default=0)
    """Counts repeats, so that one that comes while the chore is being done is not lost."""
    due_at: Mapped[datetime] = mapped_column(default=now)
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]


class Order(Base):
    """One command that one person gave, and what came of it."""

    __tablename__ = "github_orders"
    __table_args__ = (UniqueConstraint("project", "number", "source", "position"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project: Mapped[str]
    number: Mapped[int]
    source: Mapped[str]
    """The comment, labelling or button press, as in `comment-17`."""
    position: Mapped[int]
    login: Mapped[str]
    text: Mapped[str]
    command: Mapped[Command] = mapped_column(Document(Command))
    waiting: Mapped[bool] = mapped_column(default=True, index=True)
    answer: Mapped[str] = mapped_column(default="")
    """Markdown. It stays empty where the status comment says enough."""
    fix_id: Mapped[int | None] = mapped_column(ForeignKey("fixes.id"), index=True)

    @property
    def waits_for_merge(self) -> bool:
        """Whether it asks for a backport of its own pull request, which has not landed."""
        return self.waiting and isinstance(self.command, Request) and not self.command.fixes


class ShownPull(Base):
    """A backport's pull request as we last knew it. Where GitHub differs, a person changed it."""

    __tablename__ = "github_shown_pulls"

    backport_id: Mapped[int] = mapped_column(ForeignKey("backports.id"), primary_key=True)
    state: Mapped[str]
    draft: Mapped[bool]
    wanted_draft: Mapped[bool]
    """What we last made it. A draft that we did not want is a person's hold on auto-merge."""
    wording: Mapped[str]
    """A digest of its title and body."""
    passed: Mapped[str | None]
    """The head on which the gate's check is green."""


class GatedPull(Base):
    """An open pull request into a release branch that is no backport's."""

    __tablename__ = "github_gated_pulls"

    project: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    branch_id: Mapped[int] = mapped_column(ForeignKey("branches.id"))
    head: Mapped[str] = mapped_column(index=True)
    allowed_by: Mapped[str | None]
    """Its author if they may write, or else the maintainer who allowed this very head."""
    problem: Mapped[str | None]
    """Why the gate could not start."""

    branch: Mapped[Branch] = relationship(lazy="joined")


class Cursor(Base):
    __tablename__ = "github_cursors"

    project: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[datetime]
    """Anything older was said before cherrygate came, to someone else."""
    polled_at: Mapped[datetime]
