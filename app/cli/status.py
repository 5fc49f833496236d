"""`cherrygate status`."""

import gc
import json
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from app.cli.printable import printable
from app.git.history import selection
from app.git.history.matching import Evidence
from app.git.history.presence import State
from app.git.history.report import Row, is_urgent, needs_attention, status_rows
from app.git.repository import Repository
from kernels.errors import InputError

_COLOURS = {
    State.PRESENT: "green",
    State.LIKELY: "yellow",
    State.MISSING: "red",
    State.REVERTED: "magenta",
}
_EXPLAINED_ROWS = 20


def command(
    branch: Annotated[
        list[str],
        typer.Option(metavar="REF", help="A branch, or a pattern such as 'release/*'. Repeatable."),
    ],
    commits: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[COMMIT]...",
            help="Commits, OLD..NEW or '#PR'. Default: upstream's since the branches forked.",
        ),
    ] = None,
    upstream: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Default: the main branch of upstream, origin or here."),
    ] = None,
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The repository, if not the current one.")
    ] = None,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="List upstream's commits from this day on."),
    ] = None,
    path: Annotated[
        list[str] | None,
        typer.Option(help="List only upstream's commits that touch this path. Repeatable."),
    ] = None,
    grep: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="List only commits whose message has this. Repeatable."),
    ] = None,
    urgent: Annotated[
        bool, typer.Option("--urgent", help="Show only gaps, and due reverts and follow-ups.")
    ] = False,
    todo: Annotated[
        bool, typer.Option("--todo", help="Leave out the fixes that call for nothing.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Show which branches have which upstream fixes, and how that is known.

    Exit status: 0 whatever is missing, 2 bad input.
    """
    gc.disable()  # It would search the index for cycles many times over, and find none.
    repository = Repository(repo)
    names = selection.expand_branches(repository, branch)
    tips = {name: tip.sha for name, tip in zip(names, repository.commits(names), strict=True)}
    upstream = upstream or selection.guess_upstream(repository)
    upstream_tip = repository.resolve(upstream) if upstream else None
    if commits and (since or path or grep):
        raise InputError("--since, --path and --grep choose commits. Give either them or commits.")
    if commits:
        fixes = selection.named_commits(repository, commits, upstream_tip)
    elif upstream_tip:
        shared = (
            [] if since else selection.shared_history(repository, [upstream_tip, *tips.values()])
        )
        fixes = selection.list_commits(
            repository, upstream_tip, shared, since=since, paths=path or (), words=grep or ()
        )
    else:
        raise InputError("Name the commits to look for, or upstream's branch with --upstream.")
    rows = status_rows(repository, fixes, tips, upstream_tip)
    shown = list(filter(is_urgent if urgent else needs_attention, rows)) if urgent or todo else rows
    if as_json:
        typer.echo(json.dumps({"upstream": upstream, "fixes": shown}))
    else:
        typer.echo("\n".join([*_table(shown, names), *_summary(rows, names, upstream)]))


def _table(rows: list[Row], branches: list[str]) -> Iterator[str]:
    if not rows:
        return
    widths = [max(len(name), len(State.REVERTED)) for name in branches]
    indent = " " * (12 + sum(widths) + 2 * len(widths))
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    room = max(40, columns - len(indent))
    header = ["commit".ljust(10), *map(str.ljust, branches, widths), "subject"]
    yield typer.style("  ".join(header), bold=True)
    for row in rows:
        states = (cell["state"] for cell in row["branches"].values())
        cells = (
            typer.style(s.ljust(w), fg=_COLOURS[s]) for s, w in zip(states, widths, strict=True)
        )
        subject = printable(row["subject"])
        subject = subject if len(subject) <= room else f"{subject[: room - 3]}..."
        yield "  ".join([row["commit"][:10], *cells, subject])
        for note in _notes(row, explain=len(rows) <= _EXPLAINED_ROWS):
            yield f"{'':12}{printable(note)}"
    yield ""


def _notes(row: Row, *, explain: bool) -> Iterator[str]:
    """In a long table, only the evidence that a person should check is spelled out."""
    for name, (state, evidence, commit) in ((n, c.values()) for n, c in row["branches"].items()):
        if evidence not in (None, Evidence.ANCESTRY) and (explain or state == State.LIKELY):
            yield f"{name}: {state} by {evidence}" + (f", {commit[:10]}" if commit else "")
    if row["reverted_upstream"]:
        yield "! reverted upstream" + (f" by {by[:10]}" if (by := row["reverted_by"]) else "")
    for sequel in row["sequels"]:
        if branches := ", ".join(sequel["needed_on"]):
            kind = sequel["kind"].replace("_", " ")
            yield f"! pick the {kind} {sequel['commit'][:10]} onto {branches}: {sequel['subject']}"
    if row["gaps"]:
        yield f"! an older branch has this, so an upgrade to {', '.join(row['gaps'])} loses it"


def _summary(rows: list[Row], branches: list[str], upstream: str | None) -> Iterator[str]:
    if not rows:
        yield "There is no such commit: either the branches lack none, or the choice is too narrow."
    elif len(rows) > 1:
        for name in branches:
            counts = Counter(row["branches"][name]["state"] for row in rows)
            yield f"{name}: " + ", ".join(f"{counts[s]} {s}" for s in State if counts[s])
    if upstream is None:
        yield "Name upstream's branch with --upstream to see reverts and follow-ups."
