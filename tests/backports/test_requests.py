"""Requests, from what a person types to pushed branches."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from app.backports import actions, journal, picking
from app.backports.models import Backport
from app.backports.states import Trigger
from app.db import transaction
from app.errors import ConflictError
from kernels.errors import InputError
from tests.fixtures.repos import numbered
from tests.fixtures.service import Fork

OLD, NEW = "release/1.0", "release/2.0"


def test_a_posted_fix_is_approved_and_pushed_with_every_step_logged(serve, fork, database_url):
    service = serve(fork.config())
    commit = fork.upstream.commit({"a.txt": numbered(l3="fixed")}, "Mend line 3")
    tips = {name: fork.repo.sha(name) for name in (OLD, NEW)}

    answer = service.api.post("/api/v1/fixes", json={"commits": [commit], "ticket": "GPU-7"})

    assert answer.status_code == 201
    for name, tip in tips.items():
        backport = service.wait(answer.json()["id"], name, "approved")
        assert fork.repo.sha(backport.head_branch) == backport.candidate
        assert fork.repo.sha(f"{backport.candidate}^") == tip == fork.repo.sha(name)
        assert f"(cherry picked from commit {commit})" in fork.repo.message(backport.candidate)
        assert "nothing was compiled" in backport.reason
        states = list(dict.fromkeys(event.state for event in backport.events))
        assert states == ["picking", "compiling", "pushing", "approved"]
        assert backport.events[0].actor == "token:maintainer"
        assert backport.fix.ticket == "GPU-7"


def test_asking_again_in_other_words_or_at_once_adds_nothing(serve, fork, database_url):
    service = serve(fork.config(), web=False)
    commit = fork.upstream.commit({"a.txt": numbered(l3="fixed")})
    wordings = [
        (commit, [NEW]),
        (f" {commit[:9].upper()} ", ["2.0"]),
        ("upstream/main", ["refs/heads/release/2.0 "]),
        (f"{commit}^..{commit}", ["release/2*"]),
    ]
    with ThreadPoolExecutor(4) as pool:
        [fix] = set(pool.map(lambda wording: service.request(*wording), wordings))
    done = service.wait(fix, NEW, "approved")

    service.request(commit, [NEW])

    assert service.backport(fix, NEW).version == done.version
    assert [event.action for event in done.events].count("request") == 1
    assert service.backport(fix, OLD) is None


def test_a_bad_request_says_what_is_wrong_and_records_nothing(serve, fork):
    service = serve(fork.config())
    commit = fork.upstream.commit({"a.txt": numbered(l3="fixed")}, "Change line 3")
    for body, message in [
        ({"commits": ["0" * 40]}, "No remote has"),
        ({"commits": ["--all"]}, "Unknown commit or branch '--all' in lib"),
        ({"commits": ["#12"]}, "no github section"),
        ({"commits": [commit], "branches": [NEW, "main"]}, "no release branch 'main'"),
        ({"commits": [commit], "project": "other"}, "The projects are: lib"),
        ({"commits": [commit], "repairs": ["gfx942/tnah"]}, "Did you mean tan"),
        ({"commits": [commit], "needs": ["99"]}, "There is no fix 99"),
        ({"commits": [commit], "needs": [commit]}, "cannot need"),
    ]:
        answer = service.api.post("/api/v1/fixes", json=body)
        assert answer.status_code in (404, 422), answer.text
        assert message in answer.text
    assert service.api.get("/api/v1/backports").json()["items"] == []


def test_a_fix_that_the_branch_has_is_present_even_after_later_edits(start, fork):
    commit = fork.upstream.commit({"a.txt": numbered(l3="fixed")})
    origin = f"Mend\n\n(cherry picked from commit {commit})"
    fork.repo.commit({"a.txt": numbered(l3="fixed")}, on=OLD)
    fork.repo.commit({"a.txt": numbered(l3="fixed")}, origin, on=NEW)
    fork.repo.commit({"a.txt": numbered(l3="fixed and improved")}, on=NEW)
    service = start(fork.config())

    fix = service.request(commit)

    assert [service.wait(fix, name).state for name in (OLD, NEW)] == ["present", "present"]
    assert fork.repo.branches() == ["main", OLD, NEW]


def test_a_change_that_nothing_tests_waits_for_a_maintainer(start, fork):
    service = start(fork.config(policy=""))
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="fixed")}), [NEW])
    held = service.wait(fix, NEW, "held")
    assert "Nothing tests this change" in held.reason
    assert held.head_branch not in fork.repo.branches()

    with pytest.raises(ConflictError, match="The candidate is now"):
        service.act(actions.approve, held, commit="0" * 12)
    service.act(actions.approve, held, "Read it", commit=held.candidate[:10].upper())

    assert "Approved by maria" in service.wait(fix, NEW, "approved").reason


def test_a_rejection_outlasts_a_moving_branch_and_voids_approvals(start, fork):
    service = start(fork.config("approvals = 1"))
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="fixed")}), [NEW])
    backport = service.wait(fix, NEW, "held")
    service.act(actions.approve, backport)
    with pytest.raises(InputError, match="Give a reason"):
        service.act(actions.reject, backport, " ")
    service.act(actions.reject, backport, "Too risky", actor="li")

    fork.repo.commit({"b.txt": "moved\n"}, on=NEW)
    service.refresh()
    assert service.backport(fix, NEW).reason == "Rejected by li: Too risky"
    with pytest.raises(ConflictError, match="It is rejected"):
        service.act(actions.approve, backport)

    service.act(actions.cancel, backport)
    service.request(backport.fix.commits, [NEW], actor="token:ci")
    assert service.wait(fix, NEW).state == "rejected"

    service.act(actions.retry, backport)
    assert "0 of the 1 approvals" in service.wait(fix, NEW, "held").reason


def test_needed_fixes_are_requested_too_and_go_in_first(start, fork):
    service = start(fork.config())
    first = fork.upstream.commit({"new.txt": "one\n"})
    second = fork.upstream.commit({"new.txt": "two\n"})

    fix = service.request(second, [NEW], needs=[first[:10]])

    needed = service.request(first, [NEW])
    assert f"fix {needed} on this branch first" in service.wait(fix, NEW, "blocked").reason
    with pytest.raises(InputError, match="waits for it in turn"):
        service.request(first, [NEW], needs=[str(fix)])
    fork.repo.branch(NEW, service.wait(needed, NEW, "approved").candidate)
    service.refresh()
    assert service.wait(needed, NEW, "merged").landed == fork.repo.sha(NEW)
    assert fork.repo.read(service.wait(fix, NEW, "approved").candidate, "new.txt") == b"two\n"


def test_a_fix_can_wait_for_one_in_a_project_that_it_does_not_pin(start, fork, tmp_path):
    other = Fork(tmp_path, branches=[NEW], name="other")
    service = start(fork.config() + other.config())
    commit = other.upstream.commit({"a.txt": "other\n"})
    fix = service.request(
        fork.upstream.commit({"a.txt": "ours\n"}), [NEW], "lib", needs=[f"other:{commit}"]
    )
    assert "to land first" in service.wait(fix, NEW, "blocked").reason

    needed = service.request(commit, project="other")
    other.repo.branch(NEW, service.wait(needed, NEW, "approved").candidate)
    service.refresh("other")

    assert service.wait(fix, NEW, "approved").origin == "clean"


def test_a_request_whose_message_was_lost_is_taken_up_after_a_restart(start, idle_service, fork):
    commit = fork.upstream.commit({"a.txt": numbered(l3="fixed")})
    fix = idle_service.configure(fork.config()).request(commit, [NEW])
    assert idle_service.backport(fix, NEW).state == "picking"

    assert start(fork.config()).wait(fix, NEW).state == "approved"


def test_a_pick_that_was_overtaken_is_not_recorded(idle_service, fork, database_url):
    service = idle_service.configure(fork.config())
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="fixed")}), [NEW])
    backport = service.backport(fix, NEW)
    made = picking.make(backport.id, "lib")

    with transaction() as session:
        journal.lock(session)
        journal.move(session, session.get(Backport, backport.id), Trigger.MOVE, "Overtaken")
    picking.record(made)
    assert service.backport(fix, NEW).candidate is None

    made = picking.make(backport.id, "lib")
    picking.record(made)
    picking.record(made)
    assert [event.action for event in service.backport(fix, NEW).events].count("pick") == 1


def test_a_needed_fix_that_lands_during_the_pick_is_not_missed(idle_service, fork):
    service = idle_service.configure(fork.config())
    first, second = (fork.upstream.commit({name: "new\n"}) for name in "cd")
    fix, needed = service.request(second, [NEW], needs=[first]), service.request(first, [NEW])
    fork.repo.commit({"c": "new\n"}, on=NEW)
    service.refresh()
    made = picking.make(service.backport(fix, NEW).id, "lib")
    assert made.candidate.state == "blocked"

    picking.record(picking.make(service.backport(needed, NEW).id, "lib"))
    picking.record(made)

    assert service.backport(fix, NEW).state == "picking"


def test_a_deleted_branch_cancels_its_backports(start, fork):
    service = start(fork.config("approvals = 1"))
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="fixed")}))
    service.wait(fix, OLD, "held")

    fork.repo.git("branch", "-D", OLD)
    service.refresh()

    assert service.backport(fix, OLD).state == "cancelled"
    with pytest.raises(ConflictError, match="no longer a release branch"):
        service.act(actions.retry, service.backport(fix, OLD))
    assert service.wait(fix, NEW).state == "held"


def test_a_project_that_leaves_the_configuration_cancels_its_backports(start, fork, tmp_path):
    service = start(fork.config("approvals = 1"))
    fix = service.request(fork.upstream.commit({"a.txt": numbered(l3="fixed")}), [NEW])
    service.wait(fix, NEW, "held")

    start(Fork(tmp_path, name="other").config())

    assert "no longer in the configuration" in service.wait(fix, NEW, "cancelled").reason
