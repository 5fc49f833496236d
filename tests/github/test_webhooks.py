import asyncio
import json
from urllib.parse import urlencode

import httpx
import pytest

from app.api.app import create_app
from app.github.models import PendingChore
from tests.github.fake.description import MismatchError
from tests.github.hub import section

PUSH = {"repository": {"full_name": "ACME/lib"}, "ref": "refs/heads/main"}


@pytest.fixture
def post(hub):
    """Post a signed delivery to a service that does no work, so that what it stored stays."""
    examples = section("examples", hub.fake.create_repository("Codertocat/Hello-World"))
    hub.service.configure(
        section("lib", hub.fork) + examples.replace("[]", '["Octocoders-linter"]')
    )

    transport = httpx.ASGITransport(create_app())

    def post(event, body, **more):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = hub.fake.sign(event, body).headers | more
        url = "http://127.0.0.1/webhooks/github"
        request = httpx.Request("POST", url, content=body, headers=headers)
        return asyncio.run(transport.handle_async_request(request)).status_code

    return post


@pytest.fixture
def npm_packages(octokit):
    return octokit or pytest.skip("npm is not installed")


def test_a_delivery_is_stored_before_it_is_answered(hub, post):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert post("push", PUSH) == 202
    assert post("push", urlencode({"payload": json.dumps(PUSH)}).encode(), **form) == 202
    assert [(each.chore.kind, each.version) for each in hub.rows(PendingChore)] == [("push", 1)]
    assert hub.fake.requests == []


@pytest.mark.parametrize("signature", ["", "sha256=" + "0" * 64, "é".encode()])
def test_a_wrong_signature_is_refused(hub, post, signature):
    assert post("push", PUSH, **{"X-Hub-Signature-256": signature}) == 401
    assert hub.rows(PendingChore) == []


def test_with_no_secret_it_refuses(hub, post, monkeypatch):
    hub.fake.secret = ""
    monkeypatch.setenv("CHERRYGATE_GITHUB_WEBHOOK_SECRET", "")
    assert post("push", PUSH) == 403


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b"\xff", 400), ([], 204), ({"repository": None}, 204), (PUSH, 204)],
)
def test_a_body_that_is_not_githubs(post, body, status):
    assert post("pull_request", body) == status


def test_every_example_payload_is_accepted_or_ignored(hub, post, npm_packages):
    indexes = list(npm_packages.glob("webhooks-examples/*/index.json"))
    examples = {
        (event["name"], json.dumps(example).encode())
        for index in indexes
        for event in json.loads(index.read_bytes())
        for example in event["examples"]
    }
    assert len(examples) > 300
    assert {post(*example) for example in examples} == {202, 204}
    assert {each.chore.kind for each in hub.rows(PendingChore)} == {"push", "thread", "checks"}


@pytest.mark.usefixtures("npm_packages")
def test_the_description_catches_a_wrong_request_and_a_wrong_fake(github_description):
    pulls = "/repos/{owner}/{repo}/pulls"
    for query, body in [({"state": "merged"}, None), ({"colour": "red"}, None)]:
        with pytest.raises(MismatchError):
            github_description.check_request("GET", pulls, query, body)
    for body in ({"head": "a"}, {"head": "a", "base": "b", "colour": "red"}):
        with pytest.raises(MismatchError):
            github_description.check_request("POST", pulls, {}, body)
    for pull in ({"number": "one"}, {"merged": True}):
        with pytest.raises(MismatchError):
            github_description.response("GET", pulls, 200, [pull])
