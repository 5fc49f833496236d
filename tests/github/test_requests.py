"""Asking for backports by comment and by label."""

from app.backports.models import Fix
from tests.fixtures.repos import numbered
from tests.github.hub import NEW, OLD


def test_a_comment_gives_a_pull_request_for_each_branch(hub, database_url):
    hub.start(github='labels = ["backport"]')
    hub.fork.permissions["rita"] = "write"
    source = hub.propose()
    source.label("bug")
    source.review(by="rita")
    source.review(by="passer-by")
    landed = source.merge()
    source.comment(f"/backport {OLD} {NEW} --ticket https://tickets.example.com/T-1")
    hub.settle()

    [status] = source.answers()
    for branch in (OLD, NEW):
        [pull] = hub.pulls(branch)
        assert pull.title == f"[{branch}] Fix it (#1)"
        assert all(text in pull.body for text in (source.url, landed, "example.com/T-1>"))
        assert (pull.labels, pull.reviewers, pull.draft) == (["backport", "bug"], ["rita"], False)
        assert hub.fork.read(pull.head, "a.txt") == numbered(l2="fixed").encode()
        assert pull.check().conclusion == "success"
        assert f"| `{branch}` | [approved]" in status
        assert f"| #{pull.number} |" in status


def test_a_label_before_the_merge_gives_a_forecast_and_waits(hub):
    hub.fork.commit({"a.txt": numbered(l2="release only")}, on=OLD)
    hub.start()
    source = hub.propose()
    for label in (f"backport {OLD}", "backport 2.0"):
        source.label(label)
    hub.settle()

    forecast = source.check("cherrygate / applies")
    assert forecast.output["title"] == "Applies to 1 of 2 branches"
    assert f"| `{OLD}` | conflict in `a.txt` |" in forecast.output["summary"]
    assert forecast.conclusion == "neutral"
    assert "`backport 2.0` waits" in source.answers()[0]
    assert hub.states() == {}

    source.unlabel(f"backport {OLD}")
    hub.settle()
    assert source.check("cherrygate / applies").conclusion == "success"
    source.merge()
    hub.settle()
    assert hub.states() == {NEW: "approved"}
    assert hub.pulls(NEW)[0].labels == []


def test_a_request_before_the_merge_can_be_cancelled_and_outlasts_a_closing(hub):
    hub.start()
    source = hub.propose()
    source.comment(f"/backport {OLD} {NEW}")
    source.comment(f"/cherrygate cancel {OLD}")
    source.close()
    hub.settle()
    source.reopen()
    source.merge()
    hub.settle()
    assert hub.states() == {NEW: "approved"}
    assert any(f"Cancelled: `{OLD}`" in answer for answer in source.answers())


def test_more_labels_leave_a_finished_backport_finished(hub):
    hub.start(github='dialects = ["backport", "prow"]')
    source = hub.merged()
    first = hub.backport_of(source)
    first.merge()
    hub.settle()
    for label in (f"backport {NEW}", f"backport {OLD}", f"cherrypick/{OLD}"):
        source.label(label)
    hub.settle()

    assert hub.states() == {NEW: "merged", OLD: "approved"}
    assert (hub.pulls(NEW), len(hub.pulls(OLD))) == ([first], 1)
    assert len(source.answers()) == 1


def test_several_commands_in_one_comment_get_one_answer(hub):
    hub.start()
    source = hub.merged()
    source.comment(f"/backport nowhere\n/backport {NEW}\n/backport {OLD} --force")
    hub.settle()

    [answer] = [text for text in source.answers() if "answer to" in text]
    assert "`/backport nowhere`\nNot done:" in answer
    assert "Not understood" in answer
    assert hub.states() == {NEW: "approved"}


def test_only_people_with_write_permission_are_obeyed(hub):
    hub.start()
    hub.fork.permissions["tria"] = "triage"
    source = hub.merged()
    source.label(f"backport {NEW}", by="tria")
    for _ in range(3):
        source.comment(f"/backport {NEW}", by="passer-by")
    hub.settle()

    assert ["write permission" in answer for answer in source.answers()] == [True, True]
    assert hub.states() == {}


def test_quoted_edited_and_old_commands_do_nothing(hub):
    hub.start()
    source = hub.merged()
    source.comment(f"> /backport {NEW}\n\n```\n/backport {NEW}\n```")
    source.comment(f"/backport {NEW}").created_at = "2020-01-01T00:00:00Z"
    source.comment(f"/backport {NEW}").updated_at = "2040-01-01T00:00:00Z"
    hub.settle()

    [answer] = source.answers()
    assert "was edited" in answer
    assert hub.states() == {}


def test_a_fix_that_the_branch_has_is_present(hub):
    hub.fork.commit({"a.txt": numbered(l2="fixed")}, "The same by hand", on=NEW)
    hub.start()
    source = hub.merged()
    source.comment(f"/backport {NEW}")
    hub.settle()
    assert "[present]" in source.answers()[0]
    assert hub.pulls(NEW) == []


def test_an_upstream_pull_request_is_awaited_and_never_written_to(hub, monkeypatch):
    upstream = hub.fake.create_repository("up/lib", installed=False)
    upstream.git("fetch", hub.fork, "main:main")
    upstream.commit({"a.txt": numbered(l2="fixed")}, on="fix", parents=[upstream.sha("main")])
    theirs = upstream.open_pull("fix")
    monkeypatch.setenv("CHERRYGATE_GITHUB_POLL_SECONDS", "0.2")
    hub.start(upstream=upstream, env={"CHERRYGATE_REPAIR_SECONDS": "0.2"})
    issue = hub.fork.open_issue()
    issue.comment(f"/backport {theirs.url} {NEW}")
    assert "waits" in hub.until(issue.answers)[0]

    theirs.merge()
    [pull] = hub.until(lambda: hub.pulls(NEW))
    assert theirs.url in pull.body
    assert theirs.comments == []


def test_five_dependent_fixes_make_one_ordered_pull_request(hub):
    hub.start()
    commits = [hub.fork.commit({"c.txt": f"{n}\n"}, f"Step {n}") for n in range(5)]
    issue = hub.fork.open_issue()
    issue.comment(f"/backport {' '.join(sha[:10].upper() for sha in commits)} {NEW} --ticket T-7")
    hub.settle()

    [pull], [fix] = hub.pulls(NEW), hub.rows(Fix)
    subjects = hub.fork.git("log", "--reverse", "--format=%s", f"{NEW}..{pull.head}")
    assert subjects.splitlines() == [f"Step {n}" for n in range(5)]
    assert fix.ticket == "T-7"
    assert f"#{pull.number}" in issue.answers()[0]


def test_a_request_through_the_api_is_shown_and_steered_on_its_source(hub):
    hub.start()
    source = hub.merged()
    hub.service.request(source.url, [NEW])
    hub.settle()
    assert f"#{hub.pulls(NEW)[0].number}" in source.answers()[0]
    source.comment("/cherrygate cancel")
    hub.settle()
    assert "[cancelled]" in source.answers()[0]
