"""Times `cherrygate status` beside `git cherry`, and counts the reverts that it finds.

A part of `python -m benchmarks.replay`, on the clones of ROCm/jax, ROCm/triton and jax-ml/jax.
"""

import json
import os
import re
import subprocess
import sys
import timeit
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich import print as show
from rich.table import Table

from app.git.history.selection import list_commits
from app.git.repository import Repository
from benchmarks.pick import median_seconds
from benchmarks.replay_rows import clone_path, scratch_repository
from kernels.errors import InputError

BRANCHES = ("rocm-jaxlib-v0.6.0", "rocm-jaxlib-v0.7.1", "rocm-jaxlib-v0.8.0")
YEAR = 365 * 24 * 3600


def status_command(repo: Repository, branches: Sequence[str], *arguments: str) -> list[str]:
    program = str(Path(sys.executable).with_name("cherrygate"))
    options = [f"--branch={branch}" for branch in branches]
    return [program, "status", "--json", f"--repo={repo.path}", *options, *arguments]


def _status(cache: Path, repo: Repository, branches: Sequence[str], *arguments: str) -> Any:
    env = os.environ | {"CHERRYGATE_CACHE": str(cache)}
    command = status_command(repo, branches, *arguments)
    return json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout)


def _seconds(work: Callable[[], object]) -> float:
    """One run, for what only the first run does."""
    return timeit.timeit(work, number=1)


def report(clones: Path) -> None:
    """The fork's `main` is a rewritten copy of upstream's, so both are tried as upstream."""
    fork = Repository(clone_path(clones, "ROCm/jax"))
    tips = fork.commits(BRANCHES)
    until = f"--before={max(tip.committer.time for tip in tips)}"
    sources = {"ROCm/jax": fork}
    with suppress(InputError):
        sources["jax-ml/jax"] = Repository(clone_path(clones, "jax-ml/jax"))
    table = Table("upstream", "what", "seconds", "git cherry / this", title="Status, 3 branches")
    findings = []
    for name, source in sources.items():
        with TemporaryDirectory() as folder:
            repo = scratch_repository(clones, "ROCm/jax", Path(folder))
            with (repo.git_dir / "objects/info/alternates").open("a") as alternates:
                print(source.git_dir / "objects", file=alternates)
            upstream = source.text("rev-list", "-1", "--first-parent", until, "main")
            rows = _time_year(table, name, repo, upstream, [tip.sha for tip in tips], Path(folder))
            findings.append(f"{name}: {_count_reverts(repo, rows)}")
    with TemporaryDirectory() as folder:
        triton = Repository(clone_path(clones, "ROCm/triton"))
        [row] = _status(Path(folder), triton, ["main"], "#3565", "--upstream=main")["fixes"]
    show(table)
    print(*findings, sep="\n")
    print(
        f"{row['subject']}: reverted upstream is {row['reverted_upstream']}, {row['reverted_by']}"
    )


def _time_year(
    table: Table, name: str, repo: Repository, upstream: str, tips: list[str], folder: Path
) -> list[Any]:
    before = f"--before={repo.commit(upstream).committer.time - YEAR}"
    start = repo.text("rev-list", "-1", "--first-parent", before, upstream)
    year, named = list_commits(repo, upstream, [start]), f"--upstream={upstream}"
    rows: list[Any] = []

    def status(branches: list[str]) -> None:
        rows[:] = _status(folder / "year", repo, branches, named, f"{start}..{upstream}")["fixes"]

    cherry = median_seconds(lambda: [repo.run("cherry", tip, upstream, start) for tip in tips])
    table.add_row(name, f"git cherry on each, {len(year)} commits", f"{cherry:.2f}", "1.0x")
    for what, seconds in {
        "empty index": _seconds(lambda: status([f"{tip}^" for tip in tips])),
        "indexed, then a push to each branch": _seconds(lambda: status(tips)),
        "indexed": median_seconds(lambda: status(tips)),
    }.items():
        table.add_row("", what, f"{seconds:.2f}", f"{cherry / seconds:.1f}x")
    one = year[len(year) // 2]
    cherry = median_seconds(lambda: [repo.run("cherry", tip, one, f"{one}^") for tip in tips])
    for what in ("one commit, empty index", "one commit, indexed"):
        seconds = _seconds(lambda: _status(folder / "one", repo, tips, named, one))
        table.add_row("", what, f"{seconds:.2f}", f"{cherry / seconds:.1f}x")
    return rows


def _count_reverts(repo: Repository, rows: list[Any]) -> str:
    """A plain reading of the messages is the yardstick. It cannot see a silent re-land."""
    by_commit = {row["commit"]: row for row in rows}
    reverts: dict[str, list[str]] = {}
    for commit in repo.commits(by_commit):
        for target in re.findall(r"^Reverts ([0-9a-f]{40})", commit.message, re.MULTILINE):
            reverts.setdefault(target, []).append(commit.sha)

    def is_reverted(commit: str) -> bool:
        return any(not is_reverted(revert) for revert in reverts.get(commit, ()))

    expected = [
        by_commit[commit] for commit in reverts if commit in by_commit and is_reverted(commit)
    ]
    shown = sum(row["reverted_upstream"] for row in expected)
    changed = sum(not row["reverted_upstream"] and bool(row["reverted_by"]) for row in expected)
    return (
        f"{len(expected)} commits have a standing `Reverts <sha>`: {shown} shown as reverted, "
        f"{changed} as landed again with changes, {len(expected) - shown - changed} as neither"
    )
