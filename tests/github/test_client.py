import time
from datetime import UTC, datetime

import pytest

from app.git.mirror import Mirror, PushRefusedError
from app.github.client import Client
from app.github.config import GitHubConfig
from app.github.connection import OutageError, RateLimitError, RefusedError
from app.github.settings import github_settings
from app.github.values import Button, Check
from kernels.errors import InputError

CONFIG = GitHubConfig(repository="ROCm/triton")


@pytest.fixture
def fork(fake_github):
    fork = fake_github.create_repository("ROCm/triton")
    base = fork.commit({"a": "1\n"})
    fork.commit({"a": "2\n"}, on="fix", parents=[base])
    return fork


@pytest.fixture
def pull(fork):
    return fork.open_pull("fix")


@pytest.fixture
def client(fork):
    return Client(CONFIG)


@pytest.fixture
def with_token(fake_github, monkeypatch):
    monkeypatch.delenv("CHERRYGATE_GITHUB_APP_ID")
    monkeypatch.setenv("CHERRYGATE_GITHUB_TOKEN", fake_github.personal_token)
    return Client(CONFIG)


def check(pull, conclusion, title="Title"):
    button = Button(label="Retry", description="Again", identifier="retry")
    fields = {"conclusion": conclusion, "title": title, "summary": "Text", "buttons": (button,)}
    return Check(name="cherrygate", commit=pull.head_sha, url="http://127.0.0.1/1", **fields)


def test_a_pull_request_goes_from_draft_to_merged(fork, client):
    fork.permissions["rita"] = "read"
    opened = client.open_pull("fix", "main", "Title", "Body", draft=True)
    client.set_draft(opened.number, draft=False)
    client.add_labels(opened.number, ["bug"])
    client.request_reviews(opened.number, ["rita"])
    client.edit_pull(opened.number, title="Better")
    landed = client.merge(opened.number, opened.head.sha, "squash")

    [pull] = client.pulls_from("fix")
    assert (pull.title, pull.draft, pull.state) == ("Better", False, "closed")
    assert pull.merge_commit_sha == landed == fork.sha("main")
    assert [label.name for label in pull.labels] == ["bug"]
    assert [user.login for user in pull.requested_reviewers] == ["rita"]


def test_what_people_did_is_read_back(fork, pull, client):
    pull.label("bug", by="rita")
    pull.review(by="sam")
    fork.report(pull.head_sha, "build", "failure")
    fork.report(pull.head_sha, "build")
    fork.report(pull.head_sha, "docs", "skipped")
    fork.set_status(pull.head_sha, "jenkins", "error")

    assert [(e.actor.login, e.label.name) for e in client.labellings(1)] == [("rita", "bug")]
    assert client.reviewers(1) == {"sam"}
    outcomes = {each.name: each.state for each in client.outcomes(pull.head_sha)}
    assert outcomes == {"build": "success", "docs": "pending", "jenkins": "failure"}


def test_lists_go_past_one_page(pull, client):
    for number in range(205):
        pull.comment(str(number))
    assert len(client.comments_since(datetime(2020, 1, 1, tzinfo=UTC))) == 205


@pytest.mark.parametrize(
    ("role", "allowed"),
    [("admin", True), ("maintain", True), ("write", True), ("triage", False), ("read", False)],
)
def test_write_permission(fork, client, role, allowed):
    fork.permissions["rita"] = role
    assert client.can_write("rita") is allowed


def test_our_comment_is_edited_in_place_and_a_copied_marker_is_not_ours(pull, client):
    theirs = pull.comment("<!-- marker -->\nmine", by="rita")
    for text in ("one", "two", "two"):
        client.put_comment(pull.number, "<!-- marker -->", text)
    assert pull.answers() == ["<!-- marker -->\ntwo"]
    assert theirs.body.endswith("mine")


def test_a_check_run_is_finished_in_place_and_restarted_as_a_new_one(fork, pull, client):
    for conclusion in (None, "success", "success", None):
        client.put_check(check(pull, conclusion))
    assert [run.conclusion for run in fork.check_runs] == ["success", None]


def test_a_plain_token_sets_commit_statuses(fork, pull, with_token):
    for conclusion in (None, "action_required", "failure", "success", "success"):
        with_token.put_check(check(pull, conclusion, title="long " * 50))
    assert [status["state"] for _, status in fork.statuses] == ["pending", "failure", "success"]


def test_a_write_that_got_502_is_not_sent_again(fake_github, pull, client):
    fake_github.fail("POST .*/comments", after=True)
    with pytest.raises(OutageError):
        client.put_comment(pull.number, "<!-- marker -->", "once")
    client.put_comment(pull.number, "<!-- marker -->", "once")
    assert len(pull.answers()) == 1


def test_an_expired_token_is_replaced(fake_github, pull, client):
    client.pull(pull.number)
    fake_github.expire_tokens()
    client.put_comment(pull.number, "<!-- marker -->", "once")
    assert len(pull.answers()) == 1


@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (403, "Slow down", {"Retry-After": 30, "X-RateLimit-Remaining": 0}, 30),
        (403, "API rate limit exceeded", {"X-RateLimit-Remaining": 0}, 900),
        (403, "You have exceeded a secondary rate limit", {}, 60),
        (429, "Slow down", {"Retry-After": 10**9}, 3600),
    ],
)
def test_a_rate_limit_stops_all_requests(fake_github, client, status, message, headers, seconds):
    reset = {"X-RateLimit-Reset": int(time.time()) + 900}
    fake_github.fail("GET .*/pulls", status, message, headers=headers | reset)
    with pytest.raises(RateLimitError) as raised:
        client.open_pulls()
    sent = len(fake_github.requests)
    with pytest.raises(RateLimitError):
        client.permission("rita")
    assert raised.value.seconds == pytest.approx(seconds, abs=20)
    assert len(fake_github.requests) == sent


def test_writes_are_spaced(monkeypatch, pull):
    monkeypatch.setenv("CHERRYGATE_GITHUB_SECONDS_BETWEEN_WRITES", "0.3")
    Client(CONFIG).add_labels(pull.number, ["one"])
    first = time.monotonic()
    Client(CONFIG).add_labels(pull.number, ["two"])
    assert time.monotonic() - first > 0.25


def test_a_missing_permission_is_named(fake_github, pull, client):
    fake_github.permissions["checks"] = "read"
    with pytest.raises(RefusedError, match="Grant the permission checks=write"):
        client.put_check(check(pull, None))


def test_git_pushes_with_the_token(tmp_path, fork, client):
    mirror = Mirror(tmp_path / "mirror", fork.url, env=client.git_environment)
    mirror.fetch("fork")
    mirror.push(fork.sha("fix"), "copy", expected=None)
    assert fork.tips["copy"] == fork.sha("fix")

    fork.required_checks["main"] = ["build"]
    with pytest.raises(PushRefusedError, match="GH006"):
        mirror.push(fork.sha("fix"), "main", expected=fork.sha("main"))


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("APP_ID", "", "there are no credentials"),
        ("APP_ID", "2", "Check CHERRYGATE_GITHUB_APP_ID"),
        ("PRIVATE_KEY_FILE", __file__, "must name the App's .pem file"),
        ("PRIVATE_KEY_FILE", "missing.pem", "must name the App's .pem file"),
        ("URL", "example", "CHERRYGATE_GITHUB_URL"),
    ],
)
def test_bad_credentials_say_what_to_do(monkeypatch, fork, variable, value, advice):
    monkeypatch.setenv(f"CHERRYGATE_GITHUB_{variable}", value)
    with pytest.raises(InputError, match=advice):
        Client(CONFIG).open_pulls()


def test_an_app_that_is_not_installed_says_so(fork, client):
    fork.installed = False
    with pytest.raises(InputError, match="Install the App on ROCm/triton"):
        client.open_pulls()


@pytest.mark.parametrize(
    ("site", "api"),
    [
        ("", "https://api.github.com"),
        ("https://git.example.com/api/v3/ ", "https://git.example.com/api/v3"),
        ("https://example.ghe.com", "https://api.example.ghe.com"),
    ],
)
def test_the_address_of_the_api_follows_from_the_site(monkeypatch, site, api):
    monkeypatch.setenv("CHERRYGATE_GITHUB_URL", site)
    assert github_settings().api_url == api
