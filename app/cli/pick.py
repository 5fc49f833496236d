"""`cherrygate pick`."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.printable import printable
from app.git.branches import branch_name, create_branch
from app.git.patches import interdiff
from app.git.pick import manual_commands, pick
from app.git.repository import Repository
from app.git.results import Outcome, Pick

_COLOURS = {
    Outcome.CLEAN: "green",
    Outcome.PRESENT: "green",
    Outcome.RESOLVED: "yellow",
    Outcome.CONFLICT: "red",
}


def command(
    commits: Annotated[
        list[str],
        typer.Argument(metavar="COMMIT...", help="The commits of one fix, in order, or OLD..NEW."),
    ],
    onto: Annotated[
        list[str], typer.Option(metavar="REF", help="A branch or a pattern. Repeat it for more.")
    ],
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The repository, if not the current one.")
    ] = None,
    mainline: Annotated[
        int, typer.Option("--mainline", "-m", min=1, help="The parent to measure a merge from.")
    ] = 1,
    propose: Annotated[
        bool, typer.Option(help="On a conflict, look for a resolution and for prerequisites.")
    ] = True,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Create no branch.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Cherry-pick commits onto branches. Each result goes on a new branch.

    The work tree, the index and the target branches stay as they are.
    Exit status: 0 good, 1 a conflict, 2 bad input.
    """
    repository = Repository(repo)
    if any(wildcard in name for name in onto for wildcard in "*?["):
        from app.git.history.selection import expand_branches  # Plain names start faster.

        onto = expand_branches(repository, onto)
    results = pick(repository, commits, onto, mainline=mainline, assist=propose)
    rows = [_deliver(repository, result, dry_run, mainline) for result in results]
    if as_json:
        typer.echo(json.dumps({"picks": rows}, indent=2))
    else:
        for row in rows:
            outcome = typer.style(row["outcome"], fg=_COLOURS[row["outcome"]], bold=True)
            text = "\n".join(map(printable, _describe(row, repo)))
            typer.echo(f"{row['onto']}: {outcome}{text}")
    if any(result.outcome is Outcome.CONFLICT for result in results):
        raise typer.Exit(1)


def _deliver(repo: Repository, result: Pick, dry_run: bool, mainline: int) -> dict[str, Any]:
    """Create the result's branch, and give its row of the JSON document."""
    branch, difference, commands, note = None, None, [], None
    if result.commit and not dry_run:
        branch, result = create_branch(repo, result)
    needed = [step.source for step in result.steps if step.outcome is not Outcome.PRESENT]
    if result.commit and result.outcome is Outcome.RESOLVED:
        difference = interdiff(repo, needed, result.base, result.commit)
    if result.outcome is Outcome.CONFLICT:
        name = f"{branch_name(result)}-by-hand"
        commands = manual_commands(needed, result.base, name, mainline=mainline)
        if repo.is_shallow and not result.prerequisites:
            note = "This clone is shallow. `git fetch --unshallow` may bring prerequisites."
    return asdict(result) | {
        "branch": branch,
        "methods": result.methods,
        "left": result.left,
        "interdiff": difference,
        "commands": commands,
        "note": note,
    }


def _describe(row: dict[str, Any], repo: Path | None) -> Iterator[str]:
    """What follows the outcome: the rest of its line, then the details."""
    place = f"on branch {row['branch']}" if row["branch"] else "(dry run: no branch)"
    yield f", {row['commit'][:10]} {place}" if row["commit"] else ""
    if len(row["steps"]) > 1:
        for step in row["steps"]:
            yield f"  {step['source'][:10]} {step['outcome'] or 'left':8} {step['subject']}"
    for conflict in row["conflicts"]:
        proposed = f"proposed by {', '.join(conflict['methods'])}" if conflict["methods"] else ""
        yield f"  {conflict['path']} ({conflict['kind']}): {proposed or conflict['detail']}"
    if row["interdiff"]:
        yield "  This is a proposal: review it. It differs from upstream's patch:"
        yield from (f"    {line}" for line in row["interdiff"].splitlines())
    elif row["outcome"] is Outcome.RESOLVED:
        yield "  This is a proposal: review it. It changes the same lines as upstream's patch."
    if row["prerequisites"]:
        whole = [*row["prerequisites"], *(step["source"] for step in row["steps"])]
        options = ["--onto", row["onto"], *(["--repo", str(repo)] if repo else [])]
        yield "  It picks cleanly after earlier commits that the branch lacks:"
        yield f"    cherrygate pick {shlex.join([*(sha[:12] for sha in whole), *options])}"
    if row["commands"]:
        yield "  To resolve it by hand:"
        yield from (f"    {line}" for line in row["commands"])
    if row["note"]:
        yield f"  {row['note']}"
