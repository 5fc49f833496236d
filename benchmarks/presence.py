"""Is a backport that really landed recognised, and not seen where it had yet to land?

A part of `python -m benchmarks.replay`.
"""

import os
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rich import print as show
from rich.table import Table

from app.git.history.presence import History, Presence, State
from app.git.pick import pick
from app.git.repository import Repository
from benchmarks.replay_rows import Row, by_repository, scratch_repository

# Wider than the product's own wordings, so that none of those is left.
_ORIGIN_LINE = re.compile(rb"(?im)^.*(cherry.?pick|back-?port|upstream|\b[0-9a-f]{7,}\b).*$")


class Result(NamedTuple):
    row: Row
    landed: Presence
    without_origin: Presence
    before: Presence
    patch_id_matches: bool


def report(rows: Sequence[Row], clones: Path) -> None:
    results: list[Result] = []
    doubts = []
    with TemporaryDirectory() as folder, ProcessPoolExecutor() as pool:
        for name, its_rows in by_repository(rows).items():
            repo = scratch_repository(clones, name, Path(folder))
            found = list(pool.map(partial(_replay, repo.git_dir), its_rows, chunksize=8))
            results += found
            doubts += [_doubt(repo, each) for each in found if each.before.state is State.PRESENT]
    table = Table("source is", "rows", "present", "likely", "either", title="Presence")
    for label, states in {
        "on human": [each.landed.state for each in results],
        "on human, origin lines removed": [each.without_origin.state for each in results],
        "on human, by patch-id (git cherry)": [
            State.PRESENT if each.patch_id_matches else State.MISSING for each in results
        ],
        "on onto": [each.before.state for each in results],
    }.items():
        counts = Counter(states)
        present, likely = counts[State.PRESENT], counts[State.LIKELY]
        either = f"{(present + likely) / len(states):.1%}"
        table.add_row(label, str(len(states)), str(present), str(likely), either)
    show(table)
    print(*doubts, sep="\n")
    for each in results:
        if not each.landed.state.may_have:
            print(f"not recognised: {each.row.repo} {each.row.source} on {each.row.human}")


def _replay(git_dir: Path, row: Row) -> Result:
    """Each row is asked on its own, as `cherrygate status COMMIT` would be."""
    repo = Repository(git_dir)
    tips = [row.human, _without_origin_lines(repo, row.human), row.onto]
    history = History(repo, [row.source], tips)
    landed, without_origin, before = (history.presence(tip)[row.source] for tip in tips)
    patches = repo.call("diff-tree", "--stdin", "-p", stdin=f"{row.source}\n{row.human}\n".encode())
    ids = repo.run("patch-id", stdin=patches.stdout).split()[::2]
    return Result(row, landed, without_origin, before, len(ids) == 2 and ids[0] == ids[1])


def _without_origin_lines(repo: Repository, commit: str) -> str:
    [found] = repo.objects([commit])
    assert found
    head, _, message = found.data.partition(b"\n\n")
    subject, _, body = message.partition(b"\n")
    subject = re.sub(rb"(?i)\(?(cherry.?pick(ed)? from|back-?port of).*", b"", subject)
    data = b"%s\n\n%s\n%s" % (head, subject, _ORIGIN_LINE.sub(b"", body))
    return os.fsdecode(repo.run("hash-object", "-wt", "commit", "--stdin", stdin=data)).strip()


def _doubt(repo: Repository, result: Result) -> str:
    """Git's own merge is the second opinion: picking what is there changes nothing."""
    row, (_, evidence, commit) = result.row, result.before
    [picked] = pick(repo, [row.source], [row.onto], assist=False)
    return (
        f"present on onto: {row.repo} {row.source[:12]} on {row.onto[:12]}, by {evidence} "
        f"{(commit or '')[:12]}; git's merge: {row.git_result}, picking it: {picked.outcome}"
    )
