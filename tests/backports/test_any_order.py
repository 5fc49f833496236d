"""No order of events approves, or merges, a stale or failed candidate.

Nothing runs by itself here. Hypothesis picks each task, job, push and decision, and the slow half
of a pick or a merge may be overtaken by anything else. The compiler and the sweeps are real.
"""

import itertools
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from sqlalchemy import select

from app.backports import actions, picking, publishing, tasks
from app.backports.models import Backport
from app.db import reading
from app.errors import ConflictError
from tests.backports import by_hand
from tests.backports.library import EMULATED, FAST, TANH, Library, table
from tests.fixtures.service import Service
from workers.jobs import Outcome

BRANCH = "release/2.0"
which = st.integers(0, 1)


class Events(RuleBasedStateMachine):
    """Two fixes on one branch. `fast_tanhf` gives NaN in the pinned Triton, and so is bad."""

    def __init__(self, folder, database_url):
        super().__init__()
        self.library = Library(folder, branches=[BRANCH])
        self.fork, self.service = self.library.repo, Service(folder / "service", database_url)
        self.service.configure(self.library.config(EMULATED + 'checks = ["ci"]\nauto_merge = true'))
        commits = [self.library.upstream.commit(f) for f in ({"good": "fix\n"}, table(FAST))]
        self.fixes = [self.service.request(commit) for commit in commits]
        self.count = itertools.count()
        self.late, self.green, self.waived, self.overridden = [], set(), set(), set()
        self.tip, self.heads = self.fork.sha(BRANCH), {}
        self.tables = cache(lambda commit: self.fork.read(commit, "table.py").decode())
        self.run_everything()

    def teardown(self):
        self.service.stop()

    def backport(self, n):
        return self.service.backport(self.fixes[n], BRANCH)

    def act(self, action, n, *arguments):
        with suppress(ConflictError):
            self.service.act(action, self.backport(n), *arguments)
            return True

    @rule(n=which)
    def advance(self, n):
        tasks.advance(self.backport(n).id)

    @rule(n=which)
    def begin_slow_work(self, n):
        backport = self.backport(n)
        if backport.state == "picking":
            made = picking.make(backport.id, "lib")
            self.late.append(lambda: picking.record(made))
        elif publishing.wants_push(backport):
            self.late.append(lambda: publishing.push(backport))
        elif seen := publishing.next_to_merge(backport.branch_id):
            self.check_approval(self.backport(self.fixes.index(seen.fix_id)))
            self.late.append(lambda: self.merge(seen))

    @rule()
    def end_slow_work(self):
        if self.late:
            self.late.pop(0)()

    def merge(self, backport):
        publishing.merge(backport)
        if (tip := self.fork.sha(BRANCH)) != self.tip:
            assert (backport.base, backport.candidate) == (self.tip, tip)
            self.tip = tip

    @rule(fails=st.booleans())
    def run_a_job(self, fails):
        by_hand.run_job((lambda _: Outcome(error="It ran out of time.")) if fails else by_hand.work)

    @rule()
    def judge(self):
        by_hand.judge()

    @rule()
    def run_everything(self):
        for n in (0, 1):
            self.advance(n)
        by_hand.finish_verdicts()
        for n in (0, 1):
            self.report(n, "success")

    @rule(fetched=st.booleans())
    def move_the_branch(self, fetched):
        self.tip = self.fork.commit({"other": f"{next(self.count)}\n"}, on=BRANCH)
        if fetched:
            self.fetch()

    @rule(n=which, tanh=st.sampled_from([TANH, FAST]))
    def push_to_the_head_branch(self, n, tanh):
        name, files = self.backport(n).head_branch, table(tanh) | {"mine": f"{next(self.count)}\n"}
        self.heads[name] = self.fork.commit(files, on=name, parents=[self.tip])

    @rule()
    def fetch(self):
        self.service.refresh()

    @rule()
    def repair(self):
        tasks.repair()

    @rule(n=which, state=st.sampled_from(["success", "failure", "pending"]))
    def report(self, n, state):
        if commit := self.backport(n).candidate:
            self.service.act(actions.report_check, "lib", commit, "ci", state)
            (self.green.add if state == "success" else self.green.discard)(commit)

    @rule(n=which, action=st.sampled_from(["approve", "reject", "cancel", "waive", "override"]))
    def decide(self, n, action):
        done = self.act(getattr(actions, action), n, "Because")
        if done and action == "waive":
            self.waived.add(n)
        if done and action == "override":
            self.overridden.add(self.backport(n).candidate)

    @rule(n=which)
    def retry(self, n):
        self.act(actions.retry, n)

    def check_approval(self, backport):
        verdict, n = backport.verdict, self.fixes.index(backport.fix_id)
        assert (verdict.candidate, verdict.base) == (backport.candidate, backport.branch.tip)
        assert (verdict.stage, backport.rejected_by) == ("done", None)
        assert backport.candidate in self.green
        assert backport.pushed_head == backport.candidate
        breaks = FAST in self.tables(backport.candidate) and TANH in self.tables(verdict.base)
        if backport.candidate not in self.overridden:
            assert verdict.outcome == ("fail" if breaks else "pass")
        assert verdict.outcome != "fail" or n in self.waived
        assert backport.origin == "clean" or "approve" in [e.action for e in backport.events]

    @invariant()
    def whatever_is_approved_is_proved(self):
        with reading() as session:
            for backport in session.scalars(select(Backport).filter_by(state="approved")):
                self.check_approval(backport)

    @invariant()
    def nothing_that_a_person_pushed_is_overwritten(self):
        for name, head in self.heads.items():
            assert self.fork.call("merge-base", "--is-ancestor", head, name).returncode == 0


@pytest.mark.parametrize("runs", [5, pytest.param(80, marks=pytest.mark.slow)])
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_no_order_of_events_approves_a_stale_or_failed_candidate(
    request, tmp_path_factory, database, runs
):
    def machine():
        url = database == "postgresql" and request.getfixturevalue("postgres").create_database()
        return Events(tmp_path_factory.mktemp("order"), url)

    run_state_machine_as_test(
        machine,
        settings=settings(
            max_examples=runs, stateful_step_count=30, suppress_health_check=list(HealthCheck)
        ),
    )
