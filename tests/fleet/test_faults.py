"""Backports go through while everything around them dies. The seed fixes the order of faults."""

import os
import random
import re
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import cycle, islice

import httpx
import pytest

from tests.fixtures.jobs import FAST_TANH, TANH
from tests.fixtures.servers import Postgres, Redis
from tests.fleet.deployment import Deployment, configuration
from tests.github.fake import FakeGitHub

SEED = int(os.environ.get("FAULT_SEED", 7))

# The kinds of fix, in the order in which they come, and where each must end.
ENDS = {
    "harmless": "approved",
    "nan": "rejected",
    "remark": "approved",
    "waived": "approved",
    "conflict": "conflict",
    "present": "present",
}
KINDS = [*ENDS, *["harmless"] * 4]


class Run:
    def __init__(self, deployment, github, fork, servers):
        self.deployment, self.github, self.fork = deployment, github, fork
        self.random, self.faults = random.Random(SEED), Counter()
        self.kinds, self.unsent = {}, []
        self.menu = {
            f"kill {name}": lambda name=name: deployment.restart(name)
            for name in deployment.processes
        } | servers
        self.order = []

    def land(self, number, kind, branches):
        """Merge a fix into main, and ask for it: by a comment, or else through the API."""
        table, slot = self.fork.read("main", "lowerings.py").decode(), f"# slot {number}\n"
        files = {
            "nan": {"lowerings.py": table.replace(slot, FAST_TANH)},
            "waived": {"lowerings.py": table.replace(slot, FAST_TANH)},
            "remark": {"lowerings.py": table.replace(slot, "# A remark.\n")},
            "conflict": {"VERSION": f"{number}\n"},
        }.get(kind, {f"file-{number}": f"Fix {number}.\n"})
        self.fork.commit(
            files, f"Fix {number}", on=f"fix-{number}", parents=[self.fork.sha("main")]
        )
        pull = self.fork.open_pull(f"fix-{number}", title=f"Fix {number}")
        commit = pull.merge()
        self.kinds[commit] = kind
        if self.random.random() < 0.5:
            pull.comment(f"/backport {' '.join(branches)}")
        else:
            self.unsent.append(commit)

    def talk(self):
        """Do what GitHub and people do, as far as the service is there to listen."""
        self.deployment.revive()
        api = self.deployment.api
        self.github.deliver(api, repeat=2, shuffle=True)
        with suppress(httpx.HTTPError):
            while self.unsent:
                api.post("/api/v1/fixes", json={"commits": self.unsent[:1]}).raise_for_status()
                del self.unsent[0]
            rejected = api.get("/api/v1/backports", params={"state": "rejected", "limit": 100})
            for each in rejected.raise_for_status().json()["items"]:
                if self.kinds[each["fix"]["commits"][0]] == "waived":
                    api.post(f"/api/v1/backports/{each['id']}/waive", json={"reason": "Known."})

    def break_something(self):
        """Each kind of fault comes once before any comes again."""
        self.order = self.order or self.random.sample(list(self.menu), len(self.menu))
        name = self.order.pop()
        self.menu[name]()
        self.faults[name] += 1

    def backports(self):
        return self.deployment.rows(
            "SELECT fixes.key, branches.name, backports.* FROM backports"
            " JOIN fixes ON fixes.id = fix_id JOIN branches ON branches.id = branch_id"
        )

    def unfinished(self, branches):
        """What has not reached its right end yet, here or on GitHub."""
        found = {(row.key, row.name): row for row in self.backports()}
        pulls = {pull.head: pull for pull in self.fork.pulls}
        left = []
        for commit, kind in self.kinds.items():
            for branch in branches:
                row = found.get((commit, branch))
                if not row or row.state != ENDS[kind]:
                    left.append((kind, branch, row and (row.id, row.state, row.reason)))
                elif kind != "present" and not self.shown(row, pulls.get(row.head_branch)):
                    left.append((kind, branch, row.id, "GitHub is behind"))
        return left

    def shown(self, row, pull):
        check = pull and pull.check()
        return (
            check
            and (pull.number, pull.head_sha) == (row.pull_number, row.candidate)
            and row.base == self.fork.tips[row.name]
            and check.conclusion
            and (check.conclusion == "success") == (row.state == "approved")
        )

    def assert_nothing_twice(self, count):
        assert len(self.backports()) == count
        heads = Counter(pull.head for pull in self.fork.pulls)
        assert max(heads.values()) == 1
        for issue in self.fork.issues.values():
            markers = [re.findall("<!--.*?-->", body)[-1] for body in issue.answers()]
            assert len(markers) == len(set(markers)), issue.answers()

    def assert_every_approval_was_earned(self):
        """At any time, not just at the end. The table's text is the oracle, not the service."""
        waived = {(w.fix_id, w.branch_id) for w in self.deployment.rows("SELECT * FROM waivers")}
        approvals = self.deployment.rows(
            "SELECT events.candidate, verdicts.candidate AS judged, outcome, backports.fix_id,"
            " backports.branch_id FROM events JOIN backports ON backports.id = backport_id"
            " LEFT JOIN verdicts ON verdicts.id = events.verdict_id WHERE events.state = 'approved'"
        )
        for row in approvals:
            broken = b"fast_tanhf" in self.fork.read(row.candidate, "lowerings.py")
            assert row.judged == row.candidate
            assert row.outcome == ("fail" if broken else "pass")
            assert not broken or (row.fix_id, row.branch_id) in waived
        passed = {run.head_sha for run in self.fork.check_runs if run.conclusion == "success"}
        assert not passed & {r.candidate for r in self.backports() if self.kinds[r.key] == "nan"}
        return len(approvals)


def start(stack, folder, fleet, kinds, branches):
    github = stack.enter_context(FakeGitHub(folder / "github", seed=SEED))
    fork = github.create_repository("acme/kernels")
    # Each fix edits a line of its own, so that none needs another.
    table = TANH + "".join(f"# before {number}\n# slot {number}\n" for number in kinds)
    present = {f"file-{n}": f"Fix {n}.\n" for n in kinds if kinds[n] == "present"}
    fork.commit({"triton.txt": "3.5.1\n", "lowerings.py": table, "VERSION": "main\n"})
    for branch in branches:
        fork.branch(branch)
        fork.commit({"VERSION": f"{branch}\n"} | present, on=branch)
    config = configuration(fork.url) + '[projects.fork.github]\nrepository = "acme/kernels"\n'
    options, servers = {}, {}
    if fleet:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        options = {"database": postgres.create_database(), "broker": redis.url}
        servers = {
            "flush redis": redis.flush,
            "restart redis": redis.restart,
            "restart postgres": postgres.restart,
        }
    variables = github.environment | {"CHERRYGATE_GITHUB_POLL_SECONDS": "5"}
    deployment = Deployment(folder / "cherrygate", config, variables=variables, **options)
    stack.enter_context(deployment).serve()
    for name in ("one", "two") if fleet else ():
        deployment.add_worker(name)
    github.fault_rate = 0.1
    return Run(deployment, github, fork, servers)


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    ("fleet", "fixes", "branch_count"),
    [
        pytest.param(True, 6, 2, id="fleet"),
        pytest.param(False, 6, 2, id="embedded"),
        pytest.param(True, 100, 5, id="fleet-500", marks=pytest.mark.slow),
        pytest.param(False, 20, 5, id="embedded-100", marks=pytest.mark.slow),
    ],
)
def test_every_request_reaches_its_right_end(tmp_path, fleet, fixes, branch_count):
    branches = [f"release/{number + 1}" for number in range(branch_count)]
    kinds = dict(enumerate(islice(cycle(KINDS), fixes)))
    # A service that never lives long enough to start would prove nothing.
    pause = 1.5 if fleet and fixes < 10 else 4
    with ExitStack() as stack:
        run = start(stack, tmp_path, fleet, kinds, branches)
        began = last_fault = last_change = time.monotonic()
        waiting, left = list(kinds.items())[::-1], []
        while waiting or left:
            if waiting and len(left) < 40:
                run.land(*waiting.pop(), branches)
                if len(waiting) == fixes // 2:
                    run.fork.commit({"MOVED": "The base.\n"}, on=branches[0])
            run.talk()
            # Faults go on until each has happened, and for as long as requests keep coming.
            due = time.monotonic() - last_fault > pause
            if due and (waiting or run.faults.total() < max(3, len(run.menu))):
                run.break_something()
                last_fault = time.monotonic()
            time.sleep(0.3)
            if left != (left := run.unfinished(branches)):
                last_change = time.monotonic()
            assert time.monotonic() - last_change < 120, left
        run.assert_nothing_twice(fixes * branch_count)
        approvals = run.assert_every_approval_was_earned()
        assert not run.github.problems
        print(
            f"{fixes * branch_count} backports in {time.monotonic() - began:.0f} s,"
            f" {approvals} approvals checked, faults: {dict(run.faults)}"
        )
