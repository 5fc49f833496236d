"""Time and memory of `cherrygate status` with an empty index, as history grows.

    python -m benchmarks.indexing [COMMITS]...

The history is generated. Each commit edits one line, one in 200 is reverted, and a release
branch that forked at the start has picked one in 100, half of them with no origin line.
"""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from rich import print as show
from rich.table import Table

from app.git.repository import Repository
from benchmarks.status import status_command

SIZES = (25_000, 50_000, 100_000)
FILES, LINES = 4000, 40


def _commit(branch: str, number: int, message: str, files: dict[int, list[str]]) -> Iterator[str]:
    yield f"commit refs/heads/{branch}"
    yield f"committer A <a@example.com> {1_500_000_000 + number * 60} +0000"
    yield f"data {len(message)}\n{message}"
    for file, lines in files.items():
        text = "".join(lines)
        yield f"M 644 inline {file % 16}/{file // 16 % 16}/file{file}.c\ndata {len(text)}\n{text}"


def _history(commits: int) -> Iterator[str]:
    chance = random.Random(0)
    main = {file: [f"line {file} {n}\n" for n in range(LINES)] for file in range(FILES)}
    release = {file: list(lines) for file, lines in main.items()}
    yield from _commit("main", 0, "Start", main)
    yield "reset refs/heads/release\nfrom refs/heads/main"
    for number in range(1, commits + 1):
        file, line = chance.randrange(FILES), chance.randrange(LINES)
        before, subject = list(main[file]), f"Change number {number} (#{number})"
        main[file][line] = f"changed by {number}\n"
        yield from _commit("main", number, subject, {file: main[file]})
        if number % 200 == 1:
            main[file] = before
            yield from _commit("main", number, f'Revert "{subject}"', {file: before})
        elif number % 100 == 0:
            release[file][line] = main[file][line]
            origin = f"\n\nBackport of #{number}" if number % 200 else ""
            yield from _commit("release", number, f"[1.0] {subject}{origin}", {file: release[file]})


def _measure(repo: Repository, folder: Path) -> tuple[float, int]:
    """Seconds, and the peak megabytes of the largest process, git's included."""
    env = os.environ | {"CHERRYGATE_CACHE": str(folder / "cache")}
    start = time.perf_counter()
    with (folder / "status.json").open("w") as output:
        process = subprocess.Popen(status_command(repo, ["release"]), env=env, stdout=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return time.perf_counter() - start, usage.ru_maxrss // 1024


def report(sizes: Sequence[int] = SIZES) -> None:
    columns = ("commits", "seconds", "µs each", "peak MB", "index MB", "indexed: seconds")
    table = Table(*columns, title="Indexing")
    for size in sizes:
        with TemporaryDirectory() as name:
            folder = Path(name)
            repo = Repository.create(folder / "repo")
            repo.run("fast-import", "--quiet", stdin="\n".join(_history(size)).encode())
            (cold, memory), (warm, _) = _measure(repo, folder), _measure(repo, folder)
            with (folder / "status.json").open() as output:
                commits = len(json.load(output, object_hook=lambda row: row.get("fixes")))
            stored = sum(path.stat().st_size for path in folder.glob("cache/history/*")) >> 20
        each = f"{cold / commits * 1e6:.0f}"
        table.add_row(str(commits), f"{cold:.1f}", each, str(memory), str(stored), f"{warm:.1f}")
    show(table)


if __name__ == "__main__":
    report([int(size) for size in sys.argv[1:]] or SIZES)
