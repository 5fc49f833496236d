"""The table of tokens. It holds each secret's hash, never the secret."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from sqlalchemy import Enum
from sqlalchemy.orm import Mapped, mapped_column

from app.access.roles import Role
from app.db import Base, now


class Kind(StrEnum):
    API = "api"
    LINK = "link"
    """Good for one exchange against a `browser` token, and for nothing else."""
    BROWSER = "browser"


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[Kind] = mapped_column(Enum(Kind, native_enum=False, length=20))
    name: Mapped[str]
    role: Mapped[Role] = mapped_column(Enum(Role, native_enum=False, length=20))
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]

    @property
    def actor(self) -> str:
        """Its name in the event log. A token cannot pose as a GitHub login."""
        return f"token:{self.name}" if self.kind == Kind.API else self.name

    @property
    def status(self) -> Literal["active", "expired", "revoked"]:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= now() else "active"
