"""`cherrygate demo`."""

import json
import logging
import os
import time
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import httpx
import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from app.access.signin import sign_in_path
from app.access.tokens import create_token
from app.backports.states import WORKING
from app.db import transaction
from app.demo import repositories
from app.server import running
from kernels.errors import UnavailableError
from workers.logs import configure_logging
from workers.signals import wait_for_signal

_NOTICE = (
    "The repository is made up. Its compilers are the real Triton 3.3.1, 3.4.0, 3.5.1 and 3.6.0, "
    "which the first run downloads. The evidence is emulated unless this machine has a gfx942."
)
_COLOURS = {"approved": "green", "rejected": "red"}

Row = dict[str, Any]


def command(
    once: Annotated[bool, typer.Option("--once", help="Exit after the matrix.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
) -> None:
    """Send three fixes through the service, print the matrix, and stay up to be browsed."""
    console = Console(stderr=as_json, highlight=False, markup=False)
    console.print(_NOTICE)
    configure_logging(logging.ERROR)
    with TemporaryDirectory(prefix="cherrygate-demo-") as folder:
        _keep_state_in(Path(folder))
        requests = repositories.create(Path(folder))
        with running("127.0.0.1", port) as url:
            with transaction() as session:
                token, link = create_token(session, "demo"), url + sign_in_path(session)
            rows = _submit(url, token, requests)
            _show(console, rows)
            if as_json:
                typer.echo(json.dumps({"backports": rows}, indent=2))
            if not once:
                console.print(f"\nSign in: {link}\nAPI token: {token}", soft_wrap=True)
                console.print("Ctrl-C stops the demo and deletes its state.")
                wait_for_signal()
    if unproved := [row for row in rows if row["verdict"] not in ("pass", "fail")]:
        raise UnavailableError(f"The demo reached no verdict. {unproved[0]['reason']}")


def _keep_state_in(folder: Path) -> None:
    """The demo must not touch a real installation's database, broker or configuration."""
    for name in ("DATABASE_URL", "BROKER_URL", "PUBLIC_URL"):
        os.environ.pop(f"CHERRYGATE_{name}", None)
    config = folder / "cherrygate.toml"
    config.write_bytes(files("app.demo").joinpath(config.name).read_bytes())
    os.environ.update(CHERRYGATE_HOME=str(folder / "home"), CHERRYGATE_CONFIG=str(config))


def _submit(url: str, token: str, requests: list[repositories.Request]) -> list[Row]:
    """Post the fixes as any client would, and wait until every backport is at rest."""
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(
        base_url=f"{url}/api/v1", headers=headers, timeout=60, trust_env=False
    ) as api:
        ids = [
            api.post("/fixes", json=asdict(each)).raise_for_status().json()["id"]
            for each in requests
        ]
        shown: list[Row] = []
        while True:
            fixes = [api.get(f"/fixes/{each}").raise_for_status().json() for each in ids]
            rows = [_row(fix, backport) for fix in fixes for backport in fix["backports"]]
            for row in (row for row in rows if row not in shown):
                typer.echo(f"  {row['branch']}  {row['state']:<12}  {row['fix']}", err=True)
            shown = rows
            if not any(row["state"] in WORKING for row in rows):
                return rows
            time.sleep(0.25)


def _row(fix: Row, backport: Row) -> Row:
    return {
        "fix": fix["subject"],
        "branch": backport["branch"]["name"],
        "state": backport["state"],
        "verdict": backport["verdict"] and backport["verdict"]["outcome"],
        "reason": backport["reason"],
    }


def _show(console: Console, rows: list[Row]) -> None:
    table = Table("Fix")
    for branch, version in repositories.PINS.items():
        table.add_column(f"{branch}\nTriton {version}")
    for fix in dict.fromkeys(row["fix"] for row in rows):
        states = {row["branch"]: row["state"] for row in rows if row["fix"] == fix}
        cells = (states.get(branch, "-") for branch in repositories.PINS)
        table.add_row(fix, *(Text(cell, _COLOURS.get(cell, "")) for cell in cells))
    console.print(table)
    for row in rows:
        console.print(f"{row['fix']} on {row['branch']}: {row['reason']}")
