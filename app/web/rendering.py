"""From a template to a response, and the pages for errors."""

import hashlib
import re
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from markupsafe import Markup, escape

from app.access import oauth
from app.api.errors import explain
from app.backports import states
from app.reports.html import environment

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _sentence(text: str) -> Markup:
    """A message as escaped text, in which only `quoted words` are set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_templates = environment("app.web")
_templates.globals |= {
    "states": states,
    "requestable": ("missing", "likely", "reverted", "dismissed"),
}
_templates.filters["sentence"] = _sentence
_templates.filters["digest"] = lambda text: hashlib.sha256(text.encode()).hexdigest()[:16]


def static_files() -> StaticFiles:
    """django-htmx is installed only for its copy of htmx, and is never imported."""
    return StaticFiles(packages=[(p, "static") for p in ("app.web", "app.reports", "django_htmx")])


def render(request: Request, template: str, status: int = 200, **values: object) -> Response:
    """A page that polls sends the version that it shows, and gets 204 until there is another."""

    def link(**changes: object) -> str:
        query = {**request.query_params, **changes}
        kept = urlencode({key: value for key, value in query.items() if value})
        return f"{request.url.path}?{kept}".removesuffix("?")

    user = getattr(request.state, "user", None)
    page = _templates.get_template(template).render(
        values,
        user=user,
        may=lambda role: bool(user and user.role.includes(role)),
        path=request.url.path,
        link=link,
    )
    if (shown := request.headers.get("x-version")) and f'data-version="{shown}"' in page:
        return Response(status_code=HTTPStatus.NO_CONTENT, headers=_HEADERS)
    return HTMLResponse(page, status, _HEADERS)


def wants_page(request: Request) -> bool:
    """htmx accepts any type, so a form that it posts gets the API's error and keeps its text."""
    is_api = request.url.path.startswith("/api/")
    return not is_api and "text/html" in request.headers.get("accept", "")


def error_page(request: Request, error: Exception) -> Response:
    status, message = explain(error)
    if status == HTTPStatus.UNAUTHORIZED:
        if request.method == "GET" and not request.url.path.startswith("/signin"):
            back = f"{request.url.path}?{request.url.query}".removesuffix("?")
            return RedirectResponse(f"/signin?{urlencode({'back': back})}", HTTPStatus.SEE_OTHER)
        return sign_in_page(request, message, status)
    return render(request, "error.html", status, title=HTTPStatus(status).phrase, message=message)


def sign_in_page(
    request: Request, message: str = "", status: int = 200, back: str = "/"
) -> Response:
    return render(
        request, "signin.html", status, message=message, back=back, github=oauth.is_offered()
    )
