"""The table of wheels that CI uploaded."""

from datetime import datetime

from sqlalchemy import Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base, now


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
    """Its name in the artifact store."""
    actor: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
