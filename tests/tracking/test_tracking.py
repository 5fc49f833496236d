import shutil
import time

import pytest
from sqlalchemy import select

from app.backports.models import Backport, Branch, Fix
from app.config.file import config
from app.db import reading, transaction
from app.errors import ConflictError
from app.tracking import advice, dismissal, notes, tasks
from app.tracking.models import Presence, Tracker
from kernels.errors import InputError
from tests.fixtures.repos import numbered

OLD, NEW = "release/1.0", "release/2.0"
FIXED = {"a.txt": numbered(l3="fixed")}
REQUESTING = """
    [[projects.lib.tracking.watch]]
    paths = ["amd/"]
    action = "request"
    branches = ["release/2.*"]
"""


def poll():
    """Both passes, in this thread. With an idle service, nothing else runs."""
    tasks.follow("lib")
    tasks.survey("lib")


def matrix():
    with reading() as session:
        cells = select(Fix.subject, Branch.name, Presence.state).select_from(Presence)
        rows = session.execute(cells.join(Fix).join(Branch).where(Branch.active))
        found = {}
        for subject, branch, state in rows:
            found.setdefault(subject, {})[branch] = state
        return found


def advised():
    with reading() as session:
        return [
            (each.kind, branch.name, session.get(Fix, each.take_fix_id).subject)
            for branch in session.scalars(select(Branch).order_by(Branch.rank))
            for each in advice.for_branch(session, branch)
        ]


def find(model, **values):
    with reading() as session:
        return session.scalars(select(model).filter_by(**values)).one()


def requested():
    with reading() as session:
        return [(b.fix.subject, b.branch.name) for b in session.scalars(select(Backport))]


@pytest.fixture
def service(idle_service, fork):
    return idle_service.configure(fork.config())


def test_by_default_it_suggests_fixes_and_whatever_was_backported(database_url, service, fork):
    fork.upstream.commit(FIXED, "Fix NaN in tanh")
    fork.upstream.commit({"new.txt": "new"}, "Add a prefix option\n\nThis is no bug fix.")
    fork.upstream.commit({"b.txt": numbered(l3="quick")}, "Speed up exp")
    fork.repo.commit({"b.txt": numbered(l3="quick")}, "Take the quicker exp", on=OLD)
    poll()
    assert matrix() == {
        "Fix NaN in tanh": {OLD: "missing", NEW: "missing"},
        "Speed up exp": {OLD: "present", NEW: "missing"},
    }
    assert (advised(), requested()) == ([("gap", NEW, "Speed up exp")], [])


def test_branches_come_move_and_go(database_url, service, fork):
    fork.upstream.commit(FIXED, "Fix NaN")
    poll()
    fork.repo.commit(FIXED, "Fix NaN", on=OLD)
    fork.repo.branch("release/10.0")
    fork.repo.git("branch", "-D", NEW)
    poll()
    assert matrix() == {"Fix NaN": {OLD: "present", "release/10.0": "missing"}}
    assert advised() == [("gap", "release/10.0", "Fix NaN")]
    fork.repo.git("branch", "-D", OLD)
    poll()
    assert advised() == []


def test_a_force_push_takes_a_fix_away(service, fork):
    fork.upstream.commit(FIXED, "Fix NaN")
    fork.repo.commit(FIXED, "Fix NaN", on=OLD)
    poll()
    fork.repo.branch(OLD)
    poll()
    assert (matrix(), advised()) == ({"Fix NaN": {OLD: "missing", NEW: "missing"}}, [])


def test_an_upstream_revert_is_flagged_and_offered_until_it_is_undone(database_url, service, fork):
    fix = fork.upstream.commit(FIXED, "Fix NaN")
    fork.repo.commit(FIXED, "Fix NaN", on=OLD)
    poll()
    revert = fork.upstream.commit({"a.txt": numbered()}, f"Go back\n\nReverts {fix}")
    poll()
    assert find(Fix, key=fix).reverted_by == revert
    assert advised() == [("revert", OLD, "Go back")]
    fork.upstream.commit(FIXED, f"Roll forward\n\nReverts {revert}")
    poll()
    assert find(Fix, key=fix).reverted_by is None
    assert advised() == [("gap", NEW, "Roll forward"), ("gap", NEW, "Fix NaN")]


def test_a_revert_joins_the_matrix_only_once_a_branch_takes_the_fix(service, fork):
    fix = fork.upstream.commit(FIXED, "Fix NaN")
    fork.upstream.commit({"a.txt": numbered()}, f"Go back\n\nReverts {fix}")
    poll()
    assert set(matrix()) == {"Fix NaN"}
    fork.repo.commit(FIXED, "Fix NaN", on=NEW)
    poll()
    assert advised() == [("revert", NEW, "Go back")]


def test_a_fix_that_is_reverted_upstream_is_held_and_its_revert_can_be_requested(serve, fork):
    fix = fork.upstream.commit(FIXED, "Use fast_tanhf")
    fork.repo.commit(FIXED, "Use fast_tanhf", on=OLD)
    revert = fork.upstream.commit({"a.txt": numbered()}, f"Reverts {fix}")
    service = serve(fork.config(), web=False)
    assert revert[:12] in service.wait(service.request(fix, [NEW]), NEW, "held").reason
    taken = service.wait(service.request(revert, [OLD]), OLD, "approved")
    assert fork.repo.read(taken.head_branch, "a.txt").decode() == numbered()


def test_a_missing_follow_up_is_advised_until_it_is_picked(service, fork):
    fix = fork.upstream.commit(FIXED, "Fix NaN")
    fork.upstream.commit({"b.txt": "more"}, f"Cover bf16\n\nFollow-up for {fix}.")
    fork.repo.commit(FIXED, "Fix NaN", on=NEW)
    poll()
    assert advised() == [("follow_up", NEW, "Cover bf16")]
    with reading() as session:
        [one] = advice.for_fixes(session, [find(Fix, key=fix).id])
    assert one.text == f"{NEW} has this fix, but not its follow-up: Cover bf16"
    fork.repo.commit({"b.txt": "more"}, "Cover bf16", on=NEW)
    poll()
    assert advised() == []


def test_a_fix_of_several_commits_needs_them_all(service, fork):
    commits = [fork.upstream.commit({name: "new"}, f"Part {name}") for name in ("a.txt", "b.txt")]
    fork.repo.commit({"a.txt": "new"}, on=OLD)
    fork.repo.commit({"a.txt": "new", "b.txt": "new"}, on=NEW)
    service.request(commits)
    poll()
    assert list(matrix().values()) == [{OLD: "missing", NEW: "present"}]


def test_a_rule_requests_what_arrives_and_only_suggests_the_past(idle_service, fork):
    fork.upstream.commit({"amd/old.py": "x"}, "Before")
    idle_service.configure(fork.config(more=REQUESTING))
    poll()
    fork.upstream.commit({"amd/deep/new.py": "x"}, "After")
    fork.upstream.commit({"amdgpu.py": "x"}, "Fix elsewhere")
    fork.upstream.commit({"amd/taken.py": "x"}, "Taken")
    fork.repo.commit({"amd/taken.py": "x"}, "Taken", on=NEW)
    poll()
    poll()
    assert (set(matrix()), requested()) == ({"Before", "After", "Taken"}, [("After", NEW)])


def test_a_force_pushed_upstream_requests_nothing(idle_service, fork):
    start = fork.upstream.sha("main")
    fork.upstream.commit({"amd/old.py": "x"}, "Before")
    idle_service.configure(fork.config(more=REQUESTING))
    poll()
    fork.upstream.commit({"amd/old.py": "x"}, "Rewritten", parents=[start])
    poll()
    assert (set(matrix()), requested()) == ({"Before", "Rewritten"}, [])


def test_a_new_rule_is_applied_to_the_past(service, fork):
    fork.upstream.commit(FIXED, "Tune\n\nCc: STABLE@example.com")
    poll()
    assert matrix() == {}
    service.configure(fork.config(more="tracking.watch = [{messages = ['^cc: stable']}]"))
    poll()
    assert set(matrix()) == {"Tune"}


def test_a_dismissal_cancels_lasts_and_can_be_withdrawn(database_url, service, fork):
    commit = fork.upstream.commit(FIXED, "Fix NaN")
    fork.repo.commit(FIXED, "Fix NaN", on=OLD)
    poll()
    service.request(commit, [NEW])
    fix, old, new = find(Fix, key=commit), find(Branch, name=OLD), find(Branch, name=NEW)
    with pytest.raises(InputError, match="Give a reason"):
        service.act(dismissal.dismiss, fix, new, " ")
    with pytest.raises(ConflictError, match="has this fix"):
        service.act(dismissal.dismiss, fix, old, "No")
    service.act(dismissal.dismiss, fix, new, "2.0 has no tanh")
    fork.repo.commit({"b.txt": "moved"}, "Fix NaN\n\nAlike", on=NEW)
    fork.repo.commit({"a.txt": numbered(l9="x")}, "Fix NaN", on=NEW)
    poll()
    cell = find(Presence, fix_id=fix.id, branch_id=new.id)
    assert (cell.state, cell.dismissed_by, cell.dismissed_reason) == (
        "likely",
        "maria",
        "2.0 has no tanh",
    )
    assert service.backport(fix.id, NEW).state == "cancelled"
    fork.repo.branch(NEW)
    poll()
    assert advised() == []
    with transaction() as session:
        dismissal.restore(session, session.get(Fix, fix.id), session.get(Branch, new.id))
    assert advised() == [("gap", NEW, "Fix NaN")]


def test_notes_since_a_tag(service, fork):
    fork.repo.git("tag", "-am", "Release", "v1.0.0", fork.repo.commit(FIXED, "First", on=OLD))
    second = fork.repo.commit({"b.txt": "x"}, "Second\n\nBackport of #12", on=OLD)
    poll()
    project = config().project("lib")
    assert notes.since(project, find(Branch, name=OLD), None) == (
        "v1.0.0",
        [(second, "Second", ["#12"])],
    )
    assert notes.since(project, find(Branch, name=NEW), None) == (None, [])


def test_an_upstream_out_of_reach_is_shown_and_does_not_hide_the_fork(service, fork):
    fork.upstream.commit(FIXED, "Fix NaN")
    poll()
    away = shutil.move(fork.upstream.path, fork.upstream.path.with_suffix(".away"))
    fork.repo.commit(FIXED, "Fix NaN", on=OLD)
    poll()
    assert "git fetch failed" in find(Tracker).problem
    assert matrix()["Fix NaN"][OLD] == "present"
    shutil.move(away, fork.upstream.path)
    poll()
    assert find(Tracker).problem is None


def test_an_unknown_upstream_branch_is_named(idle_service, fork):
    idle_service.configure(fork.config(more='tracking.upstream_branch = "trunk"'))
    poll()
    assert "Upstream has no branch trunk" in find(Tracker).problem


def test_a_running_service_polls_by_itself(serve, fork):
    config = fork.config(more="tracking.poll_seconds = 0.1")
    serve(config, {"CHERRYGATE_REPAIR_SECONDS": "0.2"}, web=False)
    for number in (1, 2):
        fork.upstream.commit({"a.txt": str(number)}, f"Fix {number}")
        deadline = time.monotonic() + 60
        while f"Fix {number}" not in matrix():
            assert time.monotonic() < deadline
            time.sleep(0.05)
