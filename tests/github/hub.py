"""The real service and the fake GitHub, with webhooks going from one to the other."""

import textwrap
import time

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from app.backports.models import Backport, Branch
from app.backports.states import GATED, WORKING, State
from app.db import reading
from app.github.models import PendingChore
from tests.fixtures.repos import numbered

OLD, NEW = "release/1.0", "release/2.0"


def section(name, fork, upstream=None, *, policy="checks = []", github="", more=""):
    """A project of cherrygate.toml."""
    lines = [f"[projects.{name}]", f'fork = "{fork.url}"', 'branches = ["release/*"]']
    lines += [f'upstream = "{upstream.url}"'] if upstream else []
    lines += [textwrap.dedent(more), f"[projects.{name}.policy]", textwrap.dedent(policy)]
    lines += [f"[projects.{name}.github]", f'repository = "{fork.name}"', textwrap.dedent(github)]
    lines += [f'upstream = "{upstream.name}"'] if upstream else []
    return "\n".join(lines) + "\n"


class Hub:
    def __init__(self, fake, service):
        self.fake, self.service = fake, service
        self.delivery = {}
        """Options of `fake.deliver`, or None to lose every webhook."""

    def create_fork(self, files=None, branches=(OLD, NEW)):
        """Each release branch has a commit of its own."""
        self.fork = self.fake.create_repository("acme/lib")
        start = self.fork.commit(files or {"a.txt": numbered(), "b.txt": numbered()}, "Start")
        for branch in branches:
            self.fork.commit({"version": branch}, f"Cut {branch}", on=branch, parents=[start])
        return self.fork

    def start(self, config=None, env=None, **options):
        self.fake.deliveries.clear()
        self.service.start(config or section("lib", self.fork, **options), env)
        self.until(lambda: self.rows(Branch))
        self.settle()

    def propose(self, files=None, title="Fix it", base="main", head="fix", message=None, **options):
        """Open a pull request of one commit."""
        files, parents = files or {"a.txt": numbered(l2="fixed")}, [self.fork.tips[base]]
        self.fork.commit(files, message or title, on=head, parents=parents)
        return self.fork.open_pull(head, base, title, **options)

    def merged(self, *arguments, **options):
        pull = self.propose(*arguments, **options)
        pull.merge()
        return pull

    def backport_of(self, source, branch=NEW):
        """Ask on a merged pull request, and return the backport's once all is quiet."""
        source.comment(f"/backport {branch}")
        self.settle()
        source.answers()
        [pull] = self.pulls(branch)
        return pull

    def pulls(self, branch, repo=None):
        return [pull for pull in (repo or self.fork).pulls if pull.base == branch]

    def states(self):
        return {backport.branch.name: backport.state for backport in self.rows(Backport)}

    def rows(self, table):
        loaded = [joinedload(Backport.branch)] if table is Backport else []
        with reading() as session:
            return session.scalars(select(table).options(*loaded)).all()

    def until(self, condition, seconds=60):
        """Deliver webhooks until the condition gives something, and return that."""
        deadline = time.monotonic() + seconds
        while True:
            if self.delivery is None:
                self.fake.deliveries.clear()
            else:
                self.fake.deliver(self.service.api, **self.delivery)
            if result := condition():
                return result
            assert not self.fake.problems
            assert time.monotonic() < deadline, self._state()
            time.sleep(0.05)

    def settle(self):
        """Wait until the service has seen every push, and neither side has anything to say."""
        self.until(lambda: self._is_quiet() and self._is_quiet())

    def _is_quiet(self):
        tips = {tip for repo in self.fake.repositories.values() for tip in repo.tips.values()}
        return (
            not self.fake.deliveries
            and not any(chore.chore.kind != "poll" for chore in self.rows(PendingChore))
            and all(branch.tip in tips for branch in self.rows(Branch) if branch.active)
            and all(self._rests(backport) for backport in self.rows(Backport))
        )

    @staticmethod
    def _rests(backport):
        is_shown = backport.state in GATED | {State.CONFLICT}
        unpushed = is_shown and backport.pushed_head != backport.candidate
        return backport.state not in WORKING and not unpushed

    def _state(self):
        backports = [(each.branch.name, each.state, each.reason) for each in self.rows(Backport)]
        chores = [(each.chore, each.error) for each in self.rows(PendingChore)]
        repos = self.fake.repositories.values()
        checks = [
            (run.head_sha[:7], run.output.get("title")) for r in repos for run in r.check_runs
        ]
        return "\n".join(map(str, [*backports, *chores, *checks]))
