"""Replays the conflict rows, each in the repository as it was just before `human` was made."""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rich import print as show
from rich.table import Table

from app.git.pick import pick
from app.git.repository import Repository
from app.git.results import Outcome, Pick
from benchmarks.replay_rows import Row, by_repository, clone_path, scratch_repository


class Replay(NamedTuple):
    row: Row
    pick: Pick
    as_landed: bool
    seconds: float


class Timeline:
    """Gives a scratch repository the branches that a clone had at some time."""

    def __init__(self, clone: Repository, scratch: Repository) -> None:
        self._scratch = scratch
        self._tip_from: dict[str, int] = {}
        self._tip_until: dict[str, int] = {}
        order = ("--topo-order", "--reverse", "--timestamp", "--parents")
        for line in clone.stream("rev-list", *order, "--branches", "--remotes", "--tags"):
            stamp, sha, *parents = line.decode().split()
            # Whatever its clock said, no commit is older than its parents.
            made = max([int(stamp), *(self._tip_from[parent] for parent in parents)])
            self._tip_from[sha] = made
            for parent in parents:
                self._tip_until[parent] = min(made, self._tip_until.get(parent, made))

    def go_to(self, moment: int) -> None:
        tips = {
            f"refs/heads/at-{sha}": sha
            for sha, made in self._tip_from.items()
            if made < moment <= self._tip_until.get(sha, math.inf)
        }
        now = self._scratch.refs()
        changes = {ref: tips.get(ref) for ref in tips.keys() ^ now.keys()}
        self._scratch.update_refs(changes)


def replay(rows: Sequence[Row], clones: Path, *, siblings: bool) -> Iterator[Replay]:
    for name, its_rows in by_repository(rows).items():
        with TemporaryDirectory() as folder:
            repo = scratch_repository(clones, name, Path(folder))
            timeline = Timeline(Repository(clone_path(clones, name)), repo) if siblings else None
            landed = zip(repo.commits(row.human for row in its_rows), its_rows, strict=True)
            for human, row in sorted(landed, key=lambda pair: pair[0].committer.time):
                if timeline:
                    timeline.go_to(human.committer.time)
                started = time.perf_counter()
                [result] = pick(repo, [row.source], [row.onto])
                yield Replay(row, result, result.tree == human.tree, time.perf_counter() - started)


def is_held_out(row: Row) -> bool:
    """The rows that were not looked at while the methods were written. One fix is on one side."""
    return int(row.source[-1], 16) % 3 == 0


def report(rows: Sequence[Row], clones: Path, *, siblings: bool = True) -> None:
    conflicts = [row for row in rows if row.git_result == "conflict"]
    replays = list(replay(conflicts, clones, siblings=siblings))
    groups: dict[str, list[Replay]] = defaultdict(list)
    for each in replays:
        part = "held out" if is_held_out(each.row) else "development"
        for label in ("all", f"part: {part}", f"repository: {each.row.repo}"):
            groups[label].append(each)
        for method in each.pick.methods:
            groups[f"using: {method}"].append(each)
    table = Table(
        *("rows", "count", "proposed", "as landed", "of all", "of proposed", "prerequisites"),
        title="Conflict rows, " + ("with the branches of the time" if siblings else "with no refs"),
    )
    for label, group in sorted(groups.items()):
        proposed = [each for each in group if each.pick.outcome is Outcome.RESOLVED]
        right = sum(each.as_landed for each in proposed)
        shares = (f"{right / max(1, len(whole)):.1%}" for whole in (group, proposed))
        helped = sum(bool(each.pick.prerequisites) for each in group)
        table.add_row(label, *map(str, (len(group), len(proposed), right, *shares, helped)))
    show(table)
    for outcome in (Outcome.CLEAN, Outcome.PRESENT):
        called = [each.row.human[:10] for each in replays if each.pick.outcome is outcome]
        print(f"Conflict rows called {outcome}: {len(called)}", *called)
    if times := sorted(each.seconds for each in replays):
        median, slow = statistics.median(times), times[len(times) * 95 // 100]
        print(f"One pick: median {median:.2f} s, 95% within {slow:.2f} s, most {times[-1]:.2f} s")
