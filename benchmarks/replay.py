"""Replays real backports: picks, proposals and presence, and how fast they are.

    python -m benchmarks.replay REPLAY.tsv CLONES [--part NAME]... [--every N]

CLONES is a folder with a clone of each repository that the file names. They are only read.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from rich import print as show
from rich.table import Table

from app.git.pick import pick
from app.git.results import Outcome
from benchmarks import indexing, memory, presence, proposals, scale, status
from benchmarks import pick as speed
from benchmarks.replay_rows import Row, by_repository, read_rows, scratch_repository

PARTS = ("picks", "proposals", "speed", "presence", "status", "indexing", "scale", "memory")


def report_picks(rows: Sequence[Row], clones: Path) -> None:
    """Where git's tree is not the one that landed, `git cherry-pick` is run to get it."""
    total, agree = Counter[str](), Counter[str]()
    for name, its_rows in by_repository(rows).items():
        with TemporaryDirectory() as folder:
            repo = scratch_repository(clones, name, Path(folder))
            clone = speed.warm_clone(repo, Path(folder, "clone"))
            clone.run("sparse-checkout", "set", "--no-cone", ".gitattributes")
            for row, human in zip(its_rows, repo.commits(r.human for r in its_rows), strict=True):
                [result] = pick(repo, [row.source], [row.onto], assist=False)
                expected = None if row.git_result == "conflict" else human.tree
                if row.git_result == "different":
                    speed.check_out(clone, row.onto)
                    clone.run("cherry-pick", "--keep-redundant-commits", row.source)
                    expected = clone.commit("HEAD").tree
                total[row.git_result] += 1
                if result.tree == expected and (result.outcome is Outcome.CONFLICT) == (
                    not expected
                ):
                    agree[row.git_result] += 1
                else:
                    print(f"{name} {row.source} onto {row.onto}: {result.outcome} {result.tree}")
    table = Table("git's result", "rows", "cherrygate agrees", title="Picks")
    for kind, count in total.items():
        table.add_row(kind, str(count), str(agree[kind]))
    show(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("replay", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--part", action="append", choices=PARTS, help="default: all")
    parser.add_argument("--every", type=int, default=1, help="take every Nth row")
    parser.add_argument("--no-refs", action="store_true", help="propose without sibling branches")
    parser.add_argument("--time-on", default="ROCm/jax", help="the repository for the speed part")
    options = parser.parse_args()
    all_rows, parts = read_rows(options.replay), options.part or PARTS
    rows = all_rows[:: options.every]
    if "picks" in parts:
        report_picks(rows, options.clones)
    if "proposals" in parts:
        proposals.report(rows, options.clones, siblings=not options.no_refs)
    if "speed" in parts:
        speed.report(all_rows, options.clones, options.time_on)
    if "presence" in parts:
        presence.report(rows, options.clones)
    if "status" in parts:
        status.report(options.clones)
    if "indexing" in parts:
        indexing.report()
    if "scale" in parts:
        scale.report(options.clones)
    if "memory" in parts:
        memory.report(options.clones)


if __name__ == "__main__":
    main()
