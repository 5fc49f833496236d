"""GitHub and the network at their worst."""

import base64
import logging
import os
import shutil

import pytest

from app.github.models import PendingChore
from tests.github.hub import NEW, OLD

QUICK_REPAIR = {"CHERRYGATE_REPAIR_SECONDS": "0.3", "CHERRYGATE_GITHUB_POLL_SECONDS": "0.3"}
SQUASH = 'merge_method = "squash"'


def test_a_502_after_each_kind_of_write_doubles_nothing(hub):
    hub.start(policy='checks = ["build"]\nauto_merge = true', env=QUICK_REPAIR, github=SQUASH)
    for write in ("receive-pack", "pulls", "comments", "check-runs", "merge"):
        hub.fake.fail(f"(POST|PUT) .*{write}", after=True)
    source = hub.merged()
    pull = hub.backport_of(source)
    hub.fork.report(pull.head_sha, "build")
    hub.until(lambda: hub.states() == {NEW: "merged"})
    hub.settle()

    assert (hub.pulls(NEW), len(source.answers())) == ([pull], 1)
    assert [run.conclusion for run in hub.fork.check_runs if run.name == "cherrygate"] == [
        "success"
    ]


def test_a_rate_limit_is_waited_out(hub):
    hub.start()
    message = "You have exceeded a secondary rate limit"
    hub.fake.fail("POST .*/pulls", 403, message, headers={"Retry-After": 1})
    source = hub.merged()
    source.comment(f"/backport {NEW}")
    hub.until(lambda: "POST /api/v3/repos/acme/lib/pulls" in hub.fake.requests)
    hub.until(lambda: [chore for chore in hub.rows(PendingChore) if chore.error])
    hub.settle()
    assert len(hub.pulls(NEW)) == len(source.answers()) == 1


def test_an_expired_token_is_replaced_for_the_api_and_for_git(hub):
    hub.start()
    hub.fake.expire_tokens()
    assert hub.backport_of(hub.merged()).check().conclusion == "success"


def test_repeated_and_reordered_webhooks(hub):
    hub.start()
    hub.delivery = {"repeat": 3, "shuffle": True}
    source = hub.propose()
    source.label(f"backport {OLD}")
    source.merge()
    source.comment(f"/backport {NEW}")
    source.comment(f"/cherrygate cancel {NEW}")
    late = list(hub.fake.deliveries)
    hub.settle()
    hub.fake.deliveries += late
    hub.settle()

    assert hub.states() == {OLD: "approved", NEW: "cancelled"}
    assert len(hub.pulls(OLD)) == 1
    assert len(source.answers()) == 2


def test_with_every_webhook_lost_polling_does_it_all(hub):
    hub.start(policy='checks = ["build"]', env=QUICK_REPAIR)
    hub.delivery = None
    source = hub.merged()
    source.label(f"backport {OLD}")
    source.comment(f"/backport {NEW}")
    [old], [new] = hub.until(lambda: hub.pulls(OLD)), hub.until(lambda: hub.pulls(NEW))
    theirs = hub.propose({"b.txt": "mine"}, base=OLD, head="mine")
    hub.fork.report(theirs.head_sha, "build")
    old.close()
    landed = new.merge()

    hub.until(lambda: hub.states() == {OLD: "cancelled", NEW: "merged"})
    hub.until(lambda: theirs.check() and theirs.check().conclusion == "success")
    assert hub.service.backport(1, NEW).landed == landed
    assert len(source.answers()) == 1


def test_an_acknowledged_delivery_outlives_a_restart(hub):
    hub.start()
    source = hub.merged()
    source.comment(f"/backport {NEW}")
    hub.fake.fail("GET /api/v3/.*", times=10**6)
    hub.until(lambda: [chore for chore in hub.rows(PendingChore) if chore.error])
    hub.service.stop()
    hub.fake.faults.clear()
    hub.start(env={"CHERRYGATE_REPAIR_SECONDS": "0.3"})
    assert len(hub.pulls(NEW)) == len(source.answers()) == 1


def test_a_refused_workflow_file_names_the_permission_and_is_not_retried(hub):
    hub.start(env=QUICK_REPAIR)
    source = hub.merged({".github/workflows/ci.yml": "on: push\n"})
    source.comment(f"/backport {NEW}")
    hub.until(lambda: "`workflows` permission" in "".join(source.answers()))
    polls = hub.fake.requests.count("GET /api/v3/repos/acme/lib/issues/comments")
    hub.until(
        lambda: hub.fake.requests.count("GET /api/v3/repos/acme/lib/issues/comments") > polls + 1
    )
    assert hub.states() == {NEW: "failed"}
    assert hub.fake.requests.count("POST /acme/lib.git/git-receive-pack") == 1

    hub.fake.permissions["workflows"] = "write"
    source.comment("/cherrygate retry")
    hub.until(lambda: hub.pulls(NEW) and len(source.answers()) == 2)


def test_a_pull_request_that_cannot_be_opened_says_why(hub):
    hub.start()
    hub.fake.permissions["pull_requests"] = "read"
    source = hub.merged()
    source.comment(f"/backport {NEW}")
    hub.until(lambda: "Grant the permission pull_requests=write" in "".join(source.answers()))


@pytest.fixture
def git_arguments(tmp_path, monkeypatch):
    """A file with the arguments of each git that is started from now on."""
    log, recorder = tmp_path / "arguments", tmp_path / "bin/git"
    recorder.parent.mkdir()
    recorder.write_text(f'#!/bin/sh\necho "$@" >> {log}\nexec {shutil.which("git")} "$@"\n')
    recorder.chmod(0o755)
    monkeypatch.setenv("PATH", f"{recorder.parent}:{os.environ['PATH']}")
    return log


def test_no_token_reaches_a_log_an_error_or_a_command_line(hub, git_arguments, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    hub.start(env=QUICK_REPAIR)
    hub.fake.fail("POST .*/git-receive-pack", 403)
    hub.fake.fail("GET .*/permission")
    source = hub.merged()
    source.comment(f"/backport {NEW}")
    hub.until(lambda: "[failed]" in "".join(source.answers()))
    hub.service.stop()

    kept = (path for path in (tmp_path / "service").rglob("*") if path.is_file())
    seen = caplog.text + git_arguments.read_text() + "".join(source.answers())
    seen += "".join(path.read_text("latin-1") for path in kept)
    assert all(sign in seen for sign in ("--force-with-lease", "GitHub answered 502"))
    for token in hub.fake.tokens:
        assert token not in seen
        assert base64.b64encode(f"x-access-token:{token}".encode()).decode() not in seen


def test_a_project_without_a_github_section_never_contacts_it(fake_github, serve, fork):
    service = serve(fork.config(), QUICK_REPAIR)
    fix = service.request(fork.upstream.commit({"a.txt": "new"}), [NEW])
    service.wait(fix, NEW, "approved")
    assert fake_github.requests == []
