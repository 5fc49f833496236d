"""Creating, recognising and revoking tokens."""

import hashlib
import re
import secrets
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.access.models import Kind, Token
from app.access.roles import Role
from app.db import now
from app.errors import ConflictError, NotFoundError
from kernels.errors import InputError


class UnauthorizedError(InputError):
    """The caller is not known."""


class ForbiddenError(InputError):
    """The caller is known, and may not do this."""


def _digest(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def issue(session: Session, kind: Kind, name: str, role: Role, lifetime: timedelta | None) -> str:
    """Store a new token and return its secret, which cannot be had again."""
    secret = f"cg_{secrets.token_urlsafe(32)}"
    expiry = None if lifetime is None else now() + lifetime
    session.add(Token(digest=_digest(secret), kind=kind, name=name, role=role, expires_at=expiry))
    return secret


def create_token(
    session: Session, name: str, role: str = Role.MAINTAINER, lifetime: timedelta | None = None
) -> str:
    """A token for the API. A name may be used again, so that an old token and its heir overlap."""
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise InputError(
            "A token's name has up to 64 letters, digits, dots, dashes or underscores."
        )
    return issue(session, Kind.API, name, Role(role), lifetime)


def recognise(session: Session, secret: str, *kinds: Kind) -> Token:
    token = session.scalar(
        select(Token).where(Token.digest == _digest(secret.strip()), Token.kind.in_(kinds))
    )
    if token is None or token.status != "active":
        raise UnauthorizedError(
            f"The token is {token.status if token else 'unknown'}. "
            "Make one with `cherrygate token create` on the service's machine."
        )
    return token


def require(token: Token, role: str) -> None:
    if not token.role.includes(role):
        raise ForbiddenError(f"This needs the role {role}, and {token.actor} has {token.role}.")


def listed(session: Session) -> list[Token]:
    """Every API token, and the browsers that are signed in now."""
    found = session.scalars(select(Token).where(Token.kind != Kind.LINK).order_by(Token.id))
    return [token for token in found if token.kind == Kind.API or token.status == "active"]


def revoke(session: Session, name_or_id: str) -> Token:
    found = [token for token in listed(session) if name_or_id in (token.name, str(token.id))]
    active = [token for token in found if token.status == "active"]
    if not found:
        raise NotFoundError(f"There is no token {name_or_id!r}. See `cherrygate token list`.")
    if len(active) > 1:
        ids = ", ".join(str(token.id) for token in active)
        raise ConflictError(f"{name_or_id!r} names several tokens. Give one of their ids: {ids}.")
    token = (active or found)[-1]
    token.revoked_at = token.revoked_at or now()
    return token
