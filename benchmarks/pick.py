"""Times one clean pick onto three branches, beside checkout and cherry-pick in a warm clone."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from rich import print as show
from rich.table import Table

from app.git.pick import pick
from app.git.repository import Repository
from benchmarks.replay_rows import Row, scratch_repository

BRANCHES = 3
FIXES = 3
ROUNDS = 5


def fixes_on_several_branches(rows: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """The first fixes in the file that landed cleanly in three places."""
    targets: dict[str, set[str]] = {}
    for row in rows:
        if row.git_result == "same":
            targets.setdefault(row.source, set()).add(row.onto)
    found = [
        (fix, sorted(onto)[:BRANCHES]) for fix, onto in targets.items() if len(onto) >= BRANCHES
    ]
    return found[:FIXES]


def warm_clone(bare: Repository, folder: Path) -> Repository:
    bare.run("clone", "--quiet", "--shared", "--no-checkout", str(bare.path), str(folder))
    clone = Repository(folder)
    clone.run("config", "user.name", "Benchmark")
    clone.run("config", "user.email", "benchmark@localhost")
    clone.run("config", "gc.auto", "0")
    clone.run("config", "remote.origin.promisor", "true")  # So that git commits without all blobs.
    return clone


def check_out(clone: Repository, commit: str) -> None:
    clone.run("checkout", "--quiet", "--force", "--detach", commit)


def skip_missing_files(clone: Repository, commits: Sequence[str]) -> None:
    """A clone may lack its largest blobs, and git could then check nothing out."""
    paths = {e.sha: path for c in commits for path, e in clone.entries(c).items() if e.is_file}
    listed = clone.stream("rev-list", "--objects", "--no-walk", "--missing=print", *commits)
    missing = [paths[line[1:].decode()] for line in listed if line.startswith(b"?")]
    clone.run("sparse-checkout", "set", "--no-cone", "/*", *(f"!/{path}" for path in missing))


def median_seconds(action: Callable[[], object]) -> float:
    action()
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def measure(clone: Repository, fix: str, targets: list[str]) -> list[float]:
    skip_missing_files(clone, targets)

    def by_git() -> None:
        for target in targets:
            check_out(clone, target)
            clone.run("cherry-pick", "-x", fix)

    def by_command() -> None:
        onto = (word for target in targets for word in ("--onto", target))
        program = Path(sys.executable).with_name("cherrygate")
        subprocess.run(
            [program, "pick", fix, *onto], cwd=clone.path, check=True, capture_output=True
        )
        # So that the next round makes its branches again. This counts against cherrygate.
        clone.update_refs(dict.fromkeys(clone.refs("refs/heads/backport-*")))

    return [
        median_seconds(each) for each in (by_git, by_command, lambda: pick(clone, [fix], targets))
    ]


def report(rows: Sequence[Row], clones: Path, name: str) -> None:
    table = Table(
        *("fix", "checkout and cherry-pick", "cherrygate pick", "times as fast", "in the service"),
        title=f"One pick onto {BRANCHES} branches of {name}, median of {ROUNDS}",
    )
    with TemporaryDirectory() as folder:
        clone = warm_clone(scratch_repository(clones, name, Path(folder)), Path(folder, "clone"))
        for fix, targets in fixes_on_several_branches([row for row in rows if row.repo == name]):
            git, command, inside = measure(clone, fix, targets)
            times = [f"{seconds * 1000:.0f} ms" for seconds in (git, command, inside)]
            table.add_row(fix[:10], *times[:2], f"{git / command:.1f}", times[2])
    show(table)
