"""Conflicts, what people push, and reverts upstream."""

import subprocess

import pytest

from app.backports import actions
from app.backports.instructions import resolving_commands
from app.errors import ConflictError
from tests.fixtures.repos import numbered

OLD, NEW = "release/1.0", "release/2.0"
MARKED = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> fix\n"


@pytest.fixture
def clashing(fork):
    """A fix that rewrites the line which the older branch rewrote too."""
    fork.repo.commit({"a.txt": numbered(l3="something else entirely")}, on=OLD)
    return fork.upstream.commit({"a.txt": numbered(l3="mended")}, "Mend line 3")


def push(service, fork, backport, files, parent=None):
    head = fork.repo.commit(files, on=backport.head_branch, parents=[parent or backport.base])
    service.refresh()
    return head


def test_a_pushed_resolution_goes_through_the_gate_and_needs_a_maintainer(start, fork, clashing):
    service = start(fork.config())
    fix = service.request(clashing)
    assert service.wait(fix, NEW).state == "approved"
    conflict = service.wait(fix, OLD, "conflict")
    assert "a.txt (content)" in conflict.reason
    with pytest.raises(ConflictError, match="no candidate in the gate"):
        service.act(actions.approve, conflict)

    marked = push(service, fork, conflict, {"a.txt": MARKED})
    left = service.wait(fix, OLD, "conflict", until=lambda each: each.candidate == marked)
    assert "Conflict markers are left in a.txt" in left.reason

    head = push(service, fork, conflict, {"a.txt": numbered(l3="both")})
    held = service.wait(fix, OLD, "held")
    assert (held.candidate, held.origin, held.holds) == (head, "person", ["resolution"])
    service.act(actions.approve, held)
    assert service.wait(fix, OLD).state == "approved"


@pytest.mark.parametrize("pushed", ["the base", "a newer tip", "an empty commit"])
def test_a_head_that_changes_nothing_leaves_the_conflict_open(start, fork, clashing, pushed):
    service = start(fork.config())
    fix = service.request(clashing, [OLD])
    conflict = service.wait(fix, OLD, "conflict")
    if pushed == "a newer tip":
        fork.repo.commit({"b.txt": "moved\n"}, on=OLD)
    fork.repo.branch(conflict.head_branch, OLD)
    if pushed == "an empty commit":
        fork.repo.commit({}, on=conflict.head_branch)
    service.refresh()

    assert service.wait(fix, OLD, until=lambda each: each.pushed_head).state == "conflict"


def test_a_resolution_that_is_merged_by_hand_has_landed(start, fork, clashing):
    service = start(fork.config())
    fix = service.request(clashing, [OLD])
    head = push(service, fork, service.wait(fix, OLD, "conflict"), {"a.txt": "by hand\n"})
    service.wait(fix, OLD, "held")
    fork.repo.branch(OLD, head)
    service.refresh()

    assert service.wait(fix, OLD, "merged").landed == head


def test_the_printed_commands_bring_a_resolution_back(serve, fork, clashing, tmp_path):
    service = serve(fork.config(), web=False)
    fix = service.request(clashing, [OLD])
    clone = fork.repo.clone(tmp_path / "clone")
    clone.git("remote", "add", "upstream", fork.upstream)
    for key, value in (("user.name", "Li"), ("user.email", "li@x.org"), ("core.editor", "true")):
        clone.git("config", key, value)
    lines = resolving_commands(service.wait(fix, OLD, "conflict"))
    resolve = "echo resolved > a.txt && git add a.txt"
    script = "\n".join(resolve if line.startswith("#") else line for line in lines)

    subprocess.run(["sh", "-c", script], cwd=clone.path, check=True, capture_output=True)
    service.refresh()

    assert fork.repo.read(service.wait(fix, OLD, "held").candidate, "a.txt") == b"resolved\n"


def test_a_persons_commit_survives_a_moving_base_and_a_retry(start, fork):
    service = start(fork.config())
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="mended")}), [NEW])
    approved = service.wait(fix, NEW, "approved")

    # The service has not seen this push when it comes to write its next candidate.
    theirs = fork.repo.commit({"test.txt": "a test\n"}, on=approved.head_branch)
    tip = fork.repo.commit({"b.txt": "moved\n"}, on=NEW)
    service.act(actions.retry, approved)
    held = service.wait(fix, NEW, "held", until=lambda each: each.base == tip)
    assert fork.repo.sha(held.head_branch) == theirs

    service.act(actions.approve, held)
    done = service.wait(fix, NEW, "approved")
    assert fork.repo.git("log", "-1", "--format=%P", done.head_branch).split() == [theirs, tip]


def test_a_head_branch_that_was_there_first_is_not_overwritten(start, fork):
    commit = fork.upstream.commit({"a.txt": numbered(l3="mended")})
    service = start(fork.config())
    service.refresh()
    name = f"backport/{NEW}/{commit[:12]}"
    theirs = fork.repo.commit({"a.txt": "by hand\n"}, on=name, parents=[fork.repo.sha(NEW)])

    held = service.wait(service.request(commit, [NEW]), NEW, "held")

    assert held.candidate == theirs == fork.repo.sha(name)


def test_prerequisites_are_offered_and_taken_as_one_set(start, fork):
    first = fork.upstream.commit({"new.txt": numbered()})
    second = fork.upstream.commit({"new.txt": numbered(l3="mended")})
    service = start(fork.config())
    fix = service.request(second, [NEW])
    conflict = service.wait(fix, NEW, "conflict")
    assert first[:12] in conflict.reason

    service.act(actions.retry, conflict, prerequisites=True)

    approved = service.wait(fix, NEW, "approved")
    assert [step.source for step in approved.pick.steps] == [first, second]


def test_a_resolution_on_one_branch_becomes_a_proposal_on_its_sibling(start, fork, clashing):
    fork.repo.commit({"a.txt": numbered(l3="something else entirely"), "c.txt": "c\n"}, on=NEW)
    service = start(fork.config())
    fix = service.request(clashing)
    service.wait(fix, OLD, "conflict")
    conflict = service.wait(fix, NEW, "conflict")

    message = f"Mend line 3\n\n(cherry picked from commit {clashing})"
    files = {"a.txt": numbered(l3="both")}
    fork.repo.commit(files, message, on=conflict.head_branch, parents=[conflict.base])
    service.refresh()

    proposal = service.wait(fix, OLD, "held")
    assert (proposal.origin, proposal.holds) == ("proposal", ["resolution"])
    service.act(actions.approve, proposal)
    approved = service.wait(fix, OLD, "approved")
    assert fork.repo.read(approved.head_branch, "a.txt") == numbered(l3="both").encode()


def test_a_revert_upstream_takes_back_an_approval_that_did_not_know_of_it(start, fork):
    service = start(fork.config("approvals = 1"))
    commit = fork.upstream.commit({"a.txt": numbered(l3="mended")}, "Mend")
    fix = service.request(commit, [NEW])
    service.act(actions.approve, service.wait(fix, NEW, "held"))
    service.wait(fix, NEW, "approved")

    message = f'Revert "Mend"\n\nThis reverts commit {commit}.'
    revert = fork.upstream.commit({"a.txt": numbered()}, message)
    service.refresh()

    held = service.wait(fix, NEW, "held")
    assert held.reason == f"Upstream reverted it in {revert[:12]}."
    assert service.wait(service.request(commit, [OLD]), OLD).holds == held.holds
    service.act(actions.approve, held, "The revert was for another vendor")
    assert service.wait(fix, NEW).state == "approved"


def test_a_conflict_in_a_path_that_is_not_utf8_is_reported(start, fork):
    fork.repo.commit({"caf\udce9": "ours\n"}, on=NEW)
    service = start(fork.config())

    fix = service.request(fork.upstream.commit({"caf\udce9": "theirs\n"}), [NEW])

    assert "caf\\udce9 (add/add)" in service.wait(fix, NEW, "conflict").reason


def test_a_proposal_and_its_approval_follow_a_move_in_other_files(start, fork):
    fork.repo.commit({"a.txt": numbered(l4="the branch's own")}, on=OLD)
    service = start(fork.config())
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="mended")}), [OLD])
    service.act(actions.approve, service.wait(fix, OLD, "held"))
    service.wait(fix, OLD, "approved")

    tip = fork.repo.commit({"b.txt": "moved\n"}, on=OLD)
    service.refresh()

    moved = service.wait(fix, OLD, "approved", until=lambda each: each.base == tip)
    assert (moved.origin, fork.repo.sha(f"{moved.head_branch}^")) == ("proposal", tip)
    assert fork.repo.read(moved.candidate, "b.txt") == b"moved\n"
