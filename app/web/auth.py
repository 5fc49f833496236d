"""Who is at the browser, and the refusal of forms that another site submits."""

from datetime import timedelta
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request, Response

from app.access.models import Kind, Token
from app.access.roles import Role
from app.access.tokens import ForbiddenError, UnauthorizedError, recognise, require
from app.db import reading
from app.settings import settings

COOKIE = "cherrygate"


def keep(response: Response, name: str, value: str, lifetime: timedelta) -> None:
    response.set_cookie(
        name,
        value,
        max_age=int(lifetime.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=settings().public_url.startswith("https:"),
    )


def same_origin(request: Request) -> None:
    """Browsers name the origin of every form they post, and a page cannot forge it.

    The cookie's SameSite is not enough alone: it lets other ports and subdomains through.
    """
    ours = urlsplit(settings().public_url)
    if request.headers.get("origin") not in (
        f"{ours.scheme}://{ours.netloc}",
        f"{request.url.scheme}://{request.url.netloc}",
    ):
        raise ForbiddenError(
            "This form was not sent from the dashboard. Behind a proxy, set CHERRYGATE_PUBLIC_URL."
        )


def signed_in(request: Request) -> Token:
    if COOKIE not in request.cookies:
        raise UnauthorizedError("You are not signed in. Open the dashboard and sign in.")
    with reading() as session:
        try:
            token = recognise(session, request.cookies[COOKIE], Kind.BROWSER, Kind.API)
        except UnauthorizedError:
            raise UnauthorizedError("You were signed out. Sign in again.") from None
    request.state.user = token
    return token


User = Annotated[Token, Depends(signed_in)]


def _ci(user: User) -> str:
    require(user, Role.CI)
    return user.actor


def _maintainer(user: User) -> str:
    require(user, Role.MAINTAINER)
    return user.actor


Ci = Annotated[str, Depends(_ci)]
Maintainer = Annotated[str, Depends(_maintainer)]
