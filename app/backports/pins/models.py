"""The table of wheels that CI uploaded."""

from datetime import datetime
from pathlib import Path

from sqlalchemy import Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base, now
from app.settings import settings


class Upload(Base):
    __tablename__ = "uploads"
    __table_args__ = (UniqueConstraint("project", "commit"), Index(None, "project", "inputs"))

    id: Mapped[int] = mapped_column(primary_key=True)
    project: Mapped[str]
    commit: Mapped[str]
    inputs: Mapped[str]
    """A digest of the commit's files that need a build. Commits that share it share the wheel."""
    filename: Mapped[str]
    content: Mapped[str]
    """Its SHA-256."""
    actor: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def file(self) -> Path:
        """Apart from the artifacts, which are deleted when no job has used them for a while."""
        return settings().folder("wheels") / self.content
