"""The life of a backport's pull request."""

import subprocess

from app.backports.models import Backport
from tests.fixtures.repos import numbered
from tests.github.hub import NEW, OLD


def test_a_conflict_is_a_red_draft_until_its_markers_are_gone(hub):
    hub.fork.commit({"a.txt": numbered(l2="release only")}, on=OLD)
    hub.start()
    source = hub.merged()
    source.comment(f"/backport {OLD} {NEW}")
    hub.settle()
    [pull] = hub.pulls(OLD)
    assert hub.states() == {OLD: "conflict", NEW: "approved"}
    assert (pull.draft, pull.check().conclusion) == (True, "failure")
    assert "| `a.txt` | content |" in pull.body
    assert "/cherrygate retry" in source.answers()[0]

    hub.fork.commit({"a.txt": "<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n"}, on=pull.head)
    hub.until(lambda: pull.check() and "markers" in pull.check().output["title"])
    assert (pull.draft, pull.check().conclusion) == (True, "failure")

    head = hub.fork.commit({"a.txt": numbered(l2="both")}, "Resolve", on=pull.head)
    hub.until(lambda: pull.check() and pull.check().conclusion == "action_required")
    assert f"/cherrygate approve {head[:12]}" in pull.check().output["summary"]
    assert not pull.draft
    pull.comment(f"/cherrygate approve {head[:12]} compared with upstream")
    hub.settle()
    assert pull.check().conclusion == "success"
    assert "Approved for" in pull.answers()[0]


def test_the_commands_in_a_conflict_work_with_an_odd_branch_name(hub, tmp_path):
    odd = "release/1.x/$(id)&@ada|'"
    hub.fork.commit({"a.txt": numbered(l2="release only")}, on=odd, parents=[hub.fork.tips[OLD]])
    hub.start()
    pull = hub.backport_of(hub.merged(), odd)

    script = pull.body.partition("when you push.\n\n```text\n")[2].partition("\n```")[0]
    resolve = "echo resolved > a.txt; git add a.txt"
    lines = [resolve if line.startswith("#") else line for line in script.splitlines()]
    clone = hub.fork.clone(tmp_path / "clone")
    for setting in ("user.name=Ada", "user.email=ada@example.com", "core.editor=true"):
        clone.git("config", *setting.split("="))
    subprocess.run(["bash", "-c", "\n".join(lines)], cwd=clone.path, check=True)
    hub.fork.notice_pushes("maintainer")
    hub.until(lambda: hub.states()[odd] == "held")
    assert hub.fork.read(pull.head, "a.txt") == b"resolved\n"


def test_a_proposal_is_a_draft_until_it_is_approved(hub):
    hub.fork.commit({"a.txt": numbered(l3="release only")}, on=NEW)
    hub.start()
    pull = hub.backport_of(hub.merged())
    assert (pull.draft, pull.check().conclusion) == (True, "action_required")
    assert "Proposed resolution" in pull.body

    pull.comment("/cherrygate approve 0000000")
    pull.comment(f"/cherrygate approve {pull.head_sha}")
    hub.settle()
    assert ["The head is now" in answer for answer in pull.answers()] == [True, False]
    assert (pull.draft, pull.check().conclusion) == (False, "success")


def test_closing_and_reopening_keeps_the_branch_and_a_persons_commit(hub):
    hub.start()
    pull = hub.backport_of(hub.merged())
    theirs = hub.fork.commit({"b.txt": "by a person"}, on=pull.head)
    hub.until(lambda: hub.states()[NEW] == "held")
    pull.close()
    hub.settle()
    assert hub.states() == {NEW: "cancelled"}

    pull.reopen()
    pull.comment("/cherrygate retry")
    hub.settle()
    assert hub.states() == {NEW: "held"}
    assert (hub.pulls(NEW), pull.state, pull.head_sha) == ([pull], "open", theirs)
    assert "Trying again" in pull.answers()[0]


def test_cancel_closes_and_retry_reopens_or_replaces(hub):
    hub.start()
    source = hub.merged()
    pull = hub.backport_of(source)
    for verb, state, conclusion in [
        ("cancel", "closed", "cancelled"),
        ("retry", "open", "success"),
    ]:
        source.comment(f"/cherrygate {verb} {NEW}")
        hub.settle()
        assert (hub.pulls(NEW), pull.state, pull.check().conclusion) == ([pull], state, conclusion)

    pull.close()
    hub.settle()
    hub.fork.commit({"a.txt": "force-pushed"}, on=pull.head, parents=[hub.fork.tips[NEW]])
    hub.settle()
    source.comment("/cherrygate retry")
    hub.until(lambda: [each.state for each in hub.pulls(NEW)] == ["closed", "open"])
    hub.settle()
    assert len(source.answers()) == 4


def test_a_branch_and_pull_request_that_are_there_already_are_linked(hub):
    hub.start(more='head_branch = "pick/$branch/$fix"')
    source = hub.merged()
    head = f"pick/{NEW}/{source.merge_commit[:12]}"
    theirs = hub.propose({"a.txt": numbered(l2="by hand")}, "My own", base=NEW, head=head)
    tip = theirs.head_sha

    assert hub.backport_of(source) is theirs
    assert (theirs.head_sha, theirs.title) == (tip, "My own")
    assert hub.rows(Backport)[0].pull_url == theirs.url


def test_a_force_push_that_drops_a_merged_backport_opens_another(hub):
    hub.start()
    before = hub.fork.tips[NEW]
    hub.backport_of(hub.merged()).merge()
    hub.settle()
    hub.fork.commit({"b.txt": "rewritten"}, on=NEW, parents=[before])
    second = hub.until(lambda: hub.pulls(NEW)[1:])[0]
    hub.settle()
    assert (second.state, second.check().conclusion) == ("open", "action_required")


def test_outside_text_stays_text_and_is_cut_visibly(hub):
    hub.start()
    title = "Thank @ada, fixes up/lib#1 `` <img src=x> " * 9
    body = "Closes https://example.com/up/lib/issues/2\n```\n@bob\n" * 3000
    source = hub.merged(title=title, message=f"Subject\n\n{body}")
    source.comment(f'/backport {NEW} --ticket "@carol closes #3"\n/backport @dave')
    hub.settle()

    [pull] = hub.pulls(NEW)
    assert all(text in pull.body for text in ("@bob", "@carol", source.url, source.merge_commit))
    assert "cut here" in pull.body
    assert "ada" in pull.title
    assert any("@dave" in answer for answer in source.answers())
