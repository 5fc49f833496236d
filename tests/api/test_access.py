"""Who may call what. The routes are read from the application, so a new one is covered."""

import re
from unittest.mock import ANY

import pytest
from fastapi.routing import iter_route_contexts

from app.api.app import create_app
from tests.api import crowd
from tests.fixtures.service import Service

ROLES = ["viewer", "ci", "maintainer"]
PUBLIC = {
    "GET /openapi.json",
    "GET /healthz",
    "GET /readyz",
    "GET /signin",
    "POST /signin",
    "GET /signin/github",
    "GET /signin/github/callback",
}
CI = {
    "POST /fixes",
    "POST /cells",
    "POST /cells/request",
    "POST /verdicts",
    "POST /verdicts/1/retry",
    "PUT /projects/1/commits/1/checks/1",
    "PUT /projects/1/commits/1/wheels/1",
}


def least_role(method, path):
    """Reading is for viewers, and any write that is not listed for CI is for maintainers."""
    if method == "GET" or path == "/signout":
        return "viewer"
    return "ci" if f"{method} {path.removeprefix('/api/v1')}" in CI else "maintainer"


def routes():
    for route in iter_route_contexts(create_app().routes):
        for method in sorted((route.methods or set()) - {"HEAD"}):
            if f"{method} {route.path}" not in PUBLIC:
                yield method, re.sub(r"\{.*?\}", "1", route.path)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("access")) as service:
        service.configure(crowd.CONFIG, {"CHERRYGATE_GITHUB_WEBHOOK_SECRET": "secret"})
        with crowd.client(service) as client:
            client.headers.pop("Authorization")
            client.cookies.clear()
            client.tokens = {role: service.token(role) for role in ROLES}
            yield client


def call(site, method, path, token=None, **headers):
    """Credentials go both as a header and as a cookie, so that one call fits any route."""
    given = {"Authorization": f"Bearer {token}", "Cookie": f"cherrygate={token}"} if token else {}
    origin = {"Origin": str(site.base_url).rstrip("/")}
    merged = {name: value for name, value in (given | origin | headers).items() if value}
    return site.request(method, path, headers=merged)


def test_every_route_refuses_a_missing_token_and_too_weak_a_role(site):
    checked = list(routes())
    assert len(checked) > 60
    for method, path in checked:
        refusal = call(site, method, path)
        assert (refusal.status_code, refusal.json()["error"]["code"]) == (401, "unauthorized"), path
        tokens = ["cg_unknown", *site.tokens.values()]
        unknown, *statuses = (call(site, method, path, token).status_code for token in tokens)
        if path.startswith(("/worker/", "/webhooks/")):
            # These have secrets of their own. 410 answers a token that holds no job.
            assert {unknown, *statuses} <= {401, 403, 410}, path
        else:
            weaker = ROLES.index(least_role(method, path))
            assert [unknown, *statuses[:weaker]] == [401, *[403] * weaker], (method, path)
            assert all(s < 500 and s not in (401, 403) for s in statuses[weaker:]), (method, path)


def test_the_description_names_each_least_role(site):
    for path, methods in site.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            role = least_role(method.upper(), re.sub(r"\{.*?\}", "1", path))
            assert operation["security"] == [{"token": [role]}]


@pytest.mark.parametrize("origin", [None, "null", "https://other.example", "http://127.0.0.1:1"])
def test_no_form_is_taken_from_another_site(site, origin):
    elsewhere = ("/api/", "/worker/", "/webhooks/")
    forms = [p for method, p in routes() if method == "POST" and not p.startswith(elsewhere)]
    assert "/backports/1/approve" in forms
    for path in [*forms, "/signin"]:
        response = call(site, "POST", path, site.tokens["maintainer"], Origin=origin)
        assert response.status_code == 403, path


def test_the_api_does_not_take_a_cookie(site):
    response = call(site, "GET", "/api/v1/fixes", site.tokens["maintainer"], Authorization=None)
    assert response.status_code == 401


@pytest.mark.parametrize(
    ("method", "path", "status", "code"),
    [
        ("GET", "/api/v1/nothing", 404, "not_found"),
        ("GET", "/api/v1/fixes/7", 404, "not_found"),
        ("GET", "/api/v1/fixes/99999999999999999999", 422, "invalid"),
        ("GET", "/api/v1/fixes?cursor=x", 422, "invalid"),
        ("DELETE", "/api/v1/fixes", 405, "method_not_allowed"),
    ],
)
def test_errors_have_one_shape(site, method, path, status, code):
    response = call(site, method, path, site.tokens["viewer"], Accept="text/html")
    assert response.status_code == status
    assert response.json() == {"error": {"code": code, "message": ANY}}
