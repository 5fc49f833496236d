"""The gate as a check, and merging behind it."""

import pytest

from app.backports.models import Verdict
from tests.fixtures.repos import numbered
from tests.github.hub import NEW, OLD

AUTO_MERGE = 'checks = ["build"]\nauto_merge = true'
SLOW_METHODS = [pytest.param(method, marks=pytest.mark.slow) for method in ("rebase", "merge")]


def test_a_persons_pull_request_is_gated_on_every_push_and_every_move_of_its_base(hub):
    hub.start(policy='checks = ["build"]')
    pull = hub.propose(base=NEW)
    assert hub.until(pull.check).conclusion is None
    hub.fork.report(pull.head_sha, "build")
    hub.until(lambda: pull.check().conclusion == "success")

    hub.fork.commit({"b.txt": "more"}, on=pull.head)
    hub.fork.set_status(pull.head_sha, "build", "failure")
    hub.until(lambda: pull.check() and pull.check().conclusion == "failure")
    pull.comment(f"/cherrygate override {pull.head_sha[:7]} --check build the runner is down")
    hub.until(lambda: pull.check().conclusion == "neutral")
    assert pull.check().output["title"].startswith("Overridden")
    assert "Overridden for" in hub.until(pull.answers)[0]

    hub.fork.commit({"a.txt": numbered(l2="another way")}, on=NEW)
    hub.until(lambda: "conflicts with the branch" in pull.check().output["title"])
    assert pull.check().conclusion == "failure"


def test_an_outsiders_commit_is_built_only_once_it_is_allowed(hub):
    hub.start()
    theirs = hub.fake.create_repository("ada/lib", installed=False)
    theirs.git("fetch", hub.fork, f"{NEW}:main")
    first = theirs.commit({"b.txt": "one"})
    pull = hub.fork.open_pull("main", NEW, by="ada", source=theirs)
    waiting = hub.until(pull.check)
    hub.fork.press(waiting, "Allow", by="ada")
    pull.comment(f"/cherrygate allow {first[:7]}")
    hub.settle()
    assert (pull.check().conclusion, hub.rows(Verdict)) == ("action_required", [])

    hub.fork.press(waiting, "Allow")
    hub.until(lambda: pull.check().conclusion == "success")

    theirs.commit({"b.txt": "two"})
    pull.comment(f"/cherrygate allow {first}")
    hub.settle()
    assert pull.check().conclusion == "action_required"
    assert [verdict.head for verdict in hub.rows(Verdict)] == [first]
    assert "The head is now" in pull.answers()[-1]


def test_one_head_into_two_branches_shows_the_worse(hub):
    hub.fork.commit({"a.txt": numbered(l2="release only")}, on=OLD)
    hub.start()
    hub.propose()
    good = hub.fork.open_pull("fix", NEW)
    hub.until(lambda: good.check() and good.check().conclusion == "success")
    bad = hub.fork.open_pull("fix", OLD)
    hub.until(lambda: good.check().conclusion == "failure")
    bad.close()
    hub.until(lambda: good.check().conclusion == "success")


def test_report_only_blocks_nothing_and_a_frozen_branch_blocks_all(hub):
    policies = f'branch."{OLD}".report_only = true\nbranch."{NEW}".frozen = true'
    hub.start(more=policies)
    broken = hub.propose({"a.txt": "<<<<<<< a\n=======\n>>>>>>> b\n"}, base=OLD)
    fine = hub.propose(base=NEW, head="other")
    hub.until(lambda: broken.check() and "markers" in broken.check().output["title"])
    hub.until(lambda: fine.check() and fine.check().conclusion)
    assert {run.conclusion for run in hub.fork.check_runs if run.head_sha == broken.head_sha} == {
        "neutral"
    }
    assert fine.check().conclusion == "action_required"


@pytest.mark.parametrize("method", ["fast-forward", "squash", *SLOW_METHODS])
def test_auto_merge_passes_branch_protection(hub, method):
    hub.fork.required_checks[NEW] = ["cherrygate", "build"]
    hub.start(policy=AUTO_MERGE, github=f'merge_method = "{method}"')
    pull = hub.backport_of(hub.merged())
    assert (pull.state, pull.check().conclusion) == ("open", None)

    hub.fork.report(pull.head_sha, "build")
    hub.until(lambda: hub.states() == {NEW: "merged"})
    assert hub.service.backport(1, NEW).landed == pull.merge_commit == hub.fork.tips[NEW]
    assert hub.fork.tree(NEW) == hub.fork.tree(pull.head_sha)


@pytest.mark.parametrize("method", ["fast-forward", "squash"])
def test_a_base_that_moves_between_verdict_and_merge_is_gated_again(hub, method):
    hub.start(policy=AUTO_MERGE, github=f'merge_method = "{method}"')
    pull = hub.backport_of(hub.merged())
    gated = pull.head_sha
    moved = hub.fork.commit({"b.txt": "unseen"}, on=NEW)
    hub.fake.deliveries.clear()
    hub.fork.report(gated, "build")
    hub.until(lambda: pull.head_sha != gated)
    hub.settle()
    assert (hub.fork.tips[NEW], hub.states()) == (moved, {NEW: "checking"})

    hub.fork.report(pull.head_sha, "build")
    hub.until(lambda: pull.merged_at)
    assert hub.fork.sha(f"{NEW}^") == moved


def test_making_it_a_draft_holds_auto_merge(hub):
    hub.start(policy=AUTO_MERGE)
    pull = hub.backport_of(hub.merged())
    pull.set_draft(True)
    hub.settle()
    hub.fork.report(pull.head_sha, "build")
    hub.settle()
    assert (hub.states(), pull.draft, pull.state) == ({NEW: "approved"}, True, "open")
    pull.set_draft(False)
    hub.until(lambda: pull.merged_at)


def test_a_plain_token_does_the_same_with_commit_statuses(hub, monkeypatch):
    monkeypatch.delenv("CHERRYGATE_GITHUB_APP_ID")
    monkeypatch.setenv("CHERRYGATE_GITHUB_TOKEN", hub.fake.personal_token)
    hub.fork.permissions["robot"] = "write"
    hub.fork.required_checks[NEW] = ["cherrygate"]
    hub.start(policy=AUTO_MERGE)
    pull = hub.backport_of(hub.merged())
    hub.fork.report(pull.head_sha, "build")
    hub.until(lambda: pull.merged_at)
    assert pull.author == "robot"
    assert hub.fork.statuses[-1][1]["context"] == "cherrygate"


def test_the_check_shows_a_real_finding_and_takes_a_waiver(hub, toolchain):
    toolchain("triton==3.5.1")
    table = 'LOWERINGS = {{"tanh": "libdevice.{}(x)"}}\n'.format
    hub.fork.commit({"table.py": table("tanh")}, on=NEW)
    hub.start(
        policy='evidence = "emulated"\ncoverage = "sampled"',
        more="""
            toolchain.requirements = ["triton==3.5.1"]
            [projects.lib.lowerings]
            frontends = ["file"]
            table = "table.py"
            targets = ["gfx942"]
            ops = ["tanh"]
            dtypes = ["fp32"]
            audit = false
            overrides = [{ op = "tanh", contract = "approximate", reason = "for speed" }]
        """,
    )
    pull = hub.propose({"table.py": table("fast_tanhf")}, base=NEW)
    hub.until(lambda: pull.check() and pull.check().conclusion, seconds=300)
    check = pull.check()
    assert check.conclusion == "failure"
    assert all(text in check.output["summary"] for text in ("| nan |", "0x42317218", "emulated"))
    assert check.details_url.startswith(f"{hub.service.url}/verdicts/")

    waive = f"/cherrygate waive {pull.head_sha[:12]} tanh"
    pull.comment(f"{waive} nan inputs stay below 40\n{waive} zero_sign nothing reads the sign")
    hub.until(lambda: pull.check().conclusion == "success")
    assert hub.until(pull.answers)[0].count("Waived for") == 2
