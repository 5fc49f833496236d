"""The three ways in (a printed link, GitHub, a token) and the way out."""

import re
import secrets
from datetime import timedelta
from http import HTTPStatus
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from app.access import oauth, signin
from app.access.models import Kind
from app.access.tokens import UnauthorizedError, recognise
from app.db import reading, transaction
from app.web.auth import COOKIE, User, keep, same_origin
from app.web.rendering import sign_in_page

router = APIRouter()

_ATTEMPT = "cherrygate_signin"


def _enter(secret: str, lifetime: timedelta, back: str) -> Response:
    is_ours = re.fullmatch(r"/(?![/\\])[!-~]*", back)
    response = RedirectResponse(back if is_ours else "/", HTTPStatus.SEE_OTHER)
    keep(response, COOKIE, secret, lifetime)
    return response


@router.get("/signin")
def by_link(request: Request, code: str = "", back: str = "/") -> Response:
    if not code:
        return sign_in_page(request, back=back)
    with transaction() as session:
        return _enter(signin.redeem(session, code), signin.BROWSER_LIFETIME, back)


@router.post("/signin", dependencies=[Depends(same_origin)])
def by_token(token: Annotated[str, Form()], back: Annotated[str, Form()] = "/") -> Response:
    """The cookie holds the token itself, so revoking the token signs the browser out."""
    with reading() as session:
        recognise(session, token, Kind.API)
    return _enter(token.strip(), signin.BROWSER_LIFETIME, back)


@router.get("/signin/github")
def go_to_github(back: str = "/") -> Response:
    url, state, verifier = oauth.begin()
    response = RedirectResponse(url, HTTPStatus.SEE_OTHER)
    keep(response, _ATTEMPT, f"{state}:{verifier}:{quote(back, safe='')}", timedelta(minutes=10))
    return response


@router.get(oauth.CALLBACK)
def back_from_github(request: Request, code: str = "", state: str = "") -> Response:
    attempt = re.fullmatch(r"(\w+):([\w-]+):(.*)", request.cookies.get(_ATTEMPT, ""))
    if not (attempt and code and secrets.compare_digest(attempt[1].encode(), state.encode())):
        raise UnauthorizedError("The sign-in was declined, took too long or began elsewhere.")
    login = oauth.identify(code, verifier=attempt[2])
    role = oauth.role_of(login)
    with transaction() as session:
        secret = signin.sign_in(session, login, role, oauth.LIFETIME)
    response = _enter(secret, oauth.LIFETIME, unquote(attempt[3]))
    response.delete_cookie(_ATTEMPT)
    return response


@router.post("/signout", dependencies=[Depends(same_origin)])
def leave(user: User) -> Response:
    with transaction() as session:
        signin.sign_out(session, user)
    response = RedirectResponse("/signin", HTTPStatus.SEE_OTHER)
    response.delete_cookie(COOKIE)
    return response
