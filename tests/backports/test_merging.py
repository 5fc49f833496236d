"""Outside checks, approvals and auto-merge."""

import pytest

from app.backports import actions, facts, verdicts
from app.backports.models import Backport, Verdict
from app.db import reading
from app.errors import ConflictError
from tests.fixtures.repos import numbered
from tests.fixtures.servers import eventually

OLD, NEW = "release/1.0", "release/2.0"


def pushed(backport):
    return backport.pushed_head == backport.candidate


def report(service, backport, state, name="ci"):
    service.act(actions.report_check, "lib", backport.candidate, name, state, actor="token:ci")


def test_two_backports_that_pass_alone_are_checked_together_before_the_second_merges(
    serve, fork, database_url
):
    service = serve(fork.config('checks = ["ci"]\nauto_merge = true'), web=False)
    fixes = [service.request(fork.upstream.commit({name: "x\n"}), [NEW]) for name in "cd"]
    first, second = (service.wait(fix, NEW, "checking", until=pushed) for fix in fixes)

    report(service, first, "success")
    report(service, second, "success")

    assert service.wait(fixes[0], NEW, "merged").landed == first.candidate
    again = service.wait(fixes[1], NEW, "checking", until=lambda b: b.base == first.candidate)
    assert fork.repo.sha(NEW) == first.candidate
    report(service, again, "success")
    assert service.wait(fixes[1], NEW, "merged").landed == again.candidate == fork.repo.sha(NEW)


def test_a_base_that_moves_between_verdict_and_merge_is_gated_first(start, fork):
    service = start(fork.config("approvals = 1\nauto_merge = true"))
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="mended")}), [NEW])
    held = service.wait(fix, NEW, "held")
    tip = fork.repo.commit({"a.txt": numbered(l15="moved")}, on=NEW)

    service.act(actions.approve, held)

    merged = service.wait(fix, NEW, "merged")
    assert (merged.verdict.base, merged.verdict.candidate) == (tip, fork.repo.sha(NEW))
    assert fork.repo.read(NEW, "a.txt") == numbered(l3="mended", l15="moved").encode()


def test_an_approval_does_not_carry_over_to_another_patch(start, fork):
    service = start(fork.config("approvals = 2"))
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="mended")}), [NEW])
    held = service.wait(fix, NEW, "held")
    for _ in range(2):
        service.act(actions.approve, held)
    assert "1 of the 2 approvals" in service.backport(fix, NEW).reason
    service.act(actions.approve, held, actor="li")
    service.wait(fix, NEW, "approved")

    tip = fork.repo.commit({"a.txt": numbered(l5="close by")}, on=NEW)
    service.refresh()

    assert "0 of the 2" in service.wait(fix, NEW, until=lambda b: b.base == tip).reason


def test_an_override_is_for_one_check_and_one_commit(start, fork):
    service = start(fork.config('checks = ["ci", "lint"]'))
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="mended")}), [NEW])
    backport = service.wait(fix, NEW, "checking")
    report(service, backport, "failure")
    assert service.backport(fix, NEW).state == "rejected"
    with pytest.raises(ConflictError, match="but for: ci, lint"):
        service.act(actions.override, backport, "Flaky", check="CI")
    with pytest.raises(ConflictError, match="Only an inconclusive verdict"):
        service.act(actions.override, backport, "Flaky")

    service.act(actions.override, backport, "Flaky", check="ci")
    assert service.backport(fix, NEW).reason == "Waiting for outside checks: lint."
    report(service, backport, "success", "lint")
    assert service.wait(fix, NEW, "approved").overridden

    fork.repo.commit({"b.txt": "moved\n"}, on=NEW)
    service.refresh()
    again = service.wait(fix, NEW, "checking")
    assert (again.reason, again.overridden) == ("Waiting for outside checks: ci, lint.", False)


def test_a_changed_policy_applies_to_open_backports(start, fork):
    def config(section):
        policy = "approvals = 1\nauto_merge = true"
        return fork.config(policy, f'[projects.lib.branch."release/2.*"]\n{section}')

    service = start(config("frozen = true"))
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="mended")}))
    for name in (OLD, NEW):
        service.act(actions.approve, service.wait(fix, name, "held"))
    service.wait(fix, OLD, "merged")
    frozen = service.backport(fix, NEW)
    assert frozen.reason == "The branch is frozen."

    start(config("report_only = true")).wait(fix, NEW, "approved")
    service.stop()
    assert fork.repo.sha(NEW) == frozen.base

    assert start(config("")).wait(fix, NEW, "merged").landed == fork.repo.sha(NEW)


def test_a_refused_push_fails_once_and_says_why(start, fork):
    hook = fork.repo.path / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho tried >> tries\necho needs the workflows permission\nexit 1\n")
    hook.chmod(0o755)
    service = start(fork.config())
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="mended")}), [NEW])
    failed = service.wait(fix, NEW, "failed")
    assert "needs the workflows permission" in failed.reason
    fork.repo.commit({"b.txt": "moved\n"}, on=NEW)
    service.refresh()
    assert service.backport(fix, NEW).state == "failed"
    assert (fork.repo.path / "tries").read_text() == "tried\n"

    hook.unlink()
    service.act(actions.retry, failed)

    assert service.wait(fix, NEW).state == "approved"


def test_a_remote_that_is_out_of_reach_is_tried_again(start, fork):
    service = start(fork.config("approvals = 1"), CHERRYGATE_REPAIR_SECONDS="0.3")
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="mended")}), [NEW])
    held = service.wait(fix, NEW, "held")
    away = fork.repo.path.rename(fork.repo.path.with_name("away"))

    service.act(actions.approve, held)
    service.wait(fix, NEW, "pushing", until=lambda each: "tried again" in each.reason)
    away.rename(fork.repo.path)

    assert service.wait(fix, NEW, "approved").pushed_head == fork.repo.sha(held.head_branch)


def test_a_fix_that_a_force_push_dropped_does_not_merge_again_by_itself(start, fork):
    service = start(fork.config("approvals = 1\nauto_merge = true"))
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="mended")}))
    for name in (OLD, NEW):
        service.act(actions.approve, service.wait(fix, name, "held"))
        base = service.wait(fix, name, "merged").base
    service.refresh()

    fork.repo.commit({"a.txt": numbered(l3="mended")}, "Rebased", on=OLD, parents=[base])
    fork.repo.branch(NEW, base)
    service.refresh()

    assert service.wait(fix, OLD).state == "present"
    assert "took it off the branch" in service.wait(fix, NEW, "held").reason


def test_a_fix_that_the_branch_reverted_can_be_requested_again(start, fork):
    service = start(fork.config())
    commit = fork.upstream.commit({"a.txt": numbered(l3="mended")}, "Mend")
    fix = service.request(commit, [NEW])
    first = service.wait(fix, NEW, "approved")
    fork.repo.branch(NEW, first.candidate)
    service.refresh()
    service.wait(fix, NEW, "merged")
    message = f'Revert "Mend"\n\nThis reverts commit {first.candidate}.'
    fork.repo.commit({"a.txt": numbered()}, message, on=NEW)
    service.refresh()

    eventually(lambda: service.backport(service.request(commit, [NEW]), NEW).state != "merged")

    service.act(actions.approve, service.wait(fix, NEW, "held"))
    again = service.wait(fix, NEW, "approved")
    assert fork.repo.sha(f"{again.head_branch}^") == fork.repo.sha(NEW)
    assert fork.repo.sha(first.head_branch) == first.candidate


@pytest.mark.parametrize(("policy", "status"), [("", "inconclusive"), ('checks = ["ci"]', "fail")])
def test_being_a_backports_candidate_proves_nothing(start, fork, policy, status):
    service = start(fork.config(policy))
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="mended")}), [NEW])
    seen = service.wait(fix, NEW)
    report(service, seen, "failure")

    with reading() as session:
        backport = session.get(Backport, seen.id)
        assert facts.standing(session, backport.verdict, backport).status == status


def standing(verdict):
    """Of the newest verdict on the same commit, once it is done."""

    def done():
        with reading() as session:
            asked = session.get(Verdict, verdict.id)
            newest = verdicts.latest(session, asked.branch, asked.head)
            return newest.stage == "done" and (newest, facts.standing(session, newest))

    return eventually(done)


def test_any_commit_is_gated_as_merged_and_again_when_the_base_moves(start, fork):
    base = fork.repo.sha(NEW)
    head = fork.repo.commit({"a.txt": numbered(l3="mine")}, on="topic", parents=[base])
    tip = fork.repo.commit({"b.txt": "moved\n"}, on=NEW)
    service = start(fork.config('checks = ["ci"]'))

    asked = service.act(actions.ask_verdict, "lib", NEW, head)
    verdict, found = standing(asked)
    assert (verdict.base, found.status) == (tip, "pending")
    assert verdict.candidate != head
    service.act(actions.report_check, "lib", head[:10], "ci", "success")
    assert standing(asked)[1].status == "pass"

    fork.repo.commit({"a.txt": numbered(l3="theirs")}, on=NEW)
    service.refresh()
    verdict, found = standing(asked)
    assert (found.status, verdict.base) == ("fail", fork.repo.sha(NEW))
    assert "conflicts with the branch in a.txt" in found.summary
    with pytest.raises(ConflictError):
        service.act(actions.override, verdict, "Trust me")


def test_a_commit_that_nothing_tests_is_inconclusive(start, fork):
    parent = fork.repo.sha(NEW)
    tip = fork.repo.commit({"b.txt": "landed\n"}, on=NEW)
    service = start(fork.config(policy=""))

    verdict, found = standing(service.act(actions.ask_verdict, "lib", NEW, tip))

    assert (verdict.base, found.status) == (parent, "inconclusive")
    service.act(actions.override, verdict, "Only documentation")
    assert standing(verdict)[1].status == "overridden"
