"""Signing in over HTTP, as a browser does, with the fake GitHub."""

import httpx
import pytest

from tests.github.hub import section


@pytest.fixture
def site(serve, fake_github):
    fork = fake_github.create_repository("acme/lib")
    fork.commit({"a.txt": "a"})
    fork.branch("release/1.0")
    fork.permissions |= {"writer": "write", "reader": "read", "stranger": "none"}
    service = serve(section("lib", fork))
    with httpx.Client(
        base_url=service.url,
        headers={"Accept": "text/html", "Origin": service.url},
        follow_redirects=True,
        trust_env=False,
    ) as browser:
        browser.service = service
        yield browser


def test_a_role_follows_from_the_rights_on_github(site, fake_github):
    assert "/signin/github?back=/workers" in site.get("/workers").text
    for login, role in (("writer", "maintainer"), ("reader", "viewer")):
        fake_github.visitor = login
        page = site.get("/signin/github?back=/workers")
        assert page.url.path == "/workers"
        assert f"{login} · {role}" in page.text
    assert "Request…" not in site.get("/").text

    site.cookies.clear()
    fake_github.visitor = "stranger"
    page = site.get("/signin/github")
    assert page.status_code == 403
    assert "stranger may not read acme/lib" in page.text
    assert "cherrygate" not in site.cookies


def test_a_callback_counts_only_in_the_browser_that_began_it(site):
    to_github = site.get("/signin/github", follow_redirects=False).headers["location"]
    callback = site.get(to_github, follow_redirects=False).headers["location"]
    site.get("/signin/github", follow_redirects=False)
    assert site.get(callback).status_code == 401
    site.cookies.clear()
    assert site.get(callback).status_code == 401


def test_signing_out_ends_the_session_on_the_server(site):
    site.get("/signin/github")
    cookie = {"Cookie": f"cherrygate={site.cookies['cherrygate']}"}
    assert site.get("/", headers=cookie).url.path == "/"
    site.post("/signout")
    assert site.get("/", headers=cookie, follow_redirects=False).status_code == 303


def test_a_token_signs_in_and_never_leads_to_another_site(site):
    assert site.post("/signin", data={"token": "cg_wrong"}).status_code == 401
    for back in ("//other.example", "/\\other.example", "https://other.example"):
        form = {"token": f" {site.service.token('viewer')} ", "back": back}
        response = site.post("/signin", data=form, follow_redirects=False)
        assert response.headers["location"] == "/"
    assert "HttpOnly" in response.headers["set-cookie"]
    assert "token:viewer" in site.get("/").text
