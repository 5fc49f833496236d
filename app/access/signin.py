"""Signing a browser in by the link that `serve` prints, and out again."""

from datetime import timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.access.models import Kind, Token
from app.access.roles import Role
from app.access.tokens import UnauthorizedError, issue, recognise
from app.db import now

LINK_LIFETIME = timedelta(hours=1)
BROWSER_LIFETIME = timedelta(days=30)


def sign_in_path(session: Session) -> str:
    """A path that signs one browser in as the maintainer `admin`."""
    return f"/signin?code={issue(session, Kind.LINK, 'admin', Role.MAINTAINER, LINK_LIFETIME)}"


def redeem(session: Session, code: str) -> str:
    """Use up a link, and give the secret for the browser's cookie."""
    refusal = UnauthorizedError(
        "This link was used already or has expired. Get another with `cherrygate token link`."
    )
    try:
        link = recognise(session, code, Kind.LINK)
    except UnauthorizedError:
        raise refusal from None
    if not session.scalar(delete(Token).where(Token.id == link.id).returning(Token.id)):
        raise refusal
    return sign_in(session, link.name, link.role, BROWSER_LIFETIME)


def sign_in(session: Session, name: str, role: Role, lifetime: timedelta) -> str:
    session.execute(delete(Token).where(Token.kind != Kind.API, Token.expires_at < now()))
    return issue(session, Kind.BROWSER, name, role, lifetime)


def sign_out(session: Session, token: Token) -> None:
    """A browser that was signed in with an API token leaves that token as it is."""
    session.execute(delete(Token).where(Token.id == token.id, Token.kind == Kind.BROWSER))
