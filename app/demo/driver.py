"""Runs a throw-away service, and sends it fixes as any client would."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
from rich.console import Console
from rich.table import Table
from rich.text import Text

from app.access.signin import sign_in_path
from app.access.tokens import create_token
from app.backports.states import WORKING
from app.db import transaction
from app.server import running
from kernels.errors import UnavailableError

_COLOURS = {"approved": "green", "rejected": "red"}


@dataclass(frozen=True)
class Request:
    commits: list[str]
    branches: list[str]


@dataclass(frozen=True)
class Row:
    fix: str
    branch: str
    state: str
    verdict: str | None
    reason: str


@dataclass(frozen=True)
class Played:
    rows: list[Row]
    sign_in: str
    token: str


@contextmanager
def play(config: bytes, create: Callable[[Path], list[Request]], port: int = 0) -> Iterator[Played]:
    """`create` writes the repositories beside the configuration. Yields once all is at rest."""
    with TemporaryDirectory(prefix="cherrygate-demo-") as name:
        folder = Path(name)
        (folder / "cherrygate.toml").write_bytes(config)
        _keep_state_in(folder)
        requests = create(folder)
        with running("127.0.0.1", port) as url:
            with transaction() as session:
                token, link = create_token(session, "demo"), url + sign_in_path(session)
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as api:
                fixes = [_answer(api.post("/api/v1/fixes", json=asdict(r))) for r in requests]
                rows = _wait(api, [fix["id"] for fix in fixes])
            yield Played(rows, link, token)


def show(console: Console, rows: list[Row]) -> None:
    """The matrix, then the reason for each cell."""
    branches = list(dict.fromkeys(row.branch for row in rows))
    table = Table("Fix", *branches)
    reasons = Table.grid(padding=(0, 2))
    for fix in dict.fromkeys(row.fix for row in rows):
        cells = {row.branch: row for row in rows if row.fix == fix}
        states = (cells[branch].state if branch in cells else "-" for branch in branches)
        table.add_row(Text(fix), *(Text(state, _COLOURS.get(state, "")) for state in states))
        for number, row in enumerate(cells.values()):
            reasons.add_row(Text("" if number else fix), Text(row.branch), Text(row.reason))
    console.print(table, reasons)


def _keep_state_in(folder: Path) -> None:
    """A real installation's database, broker and configuration must not be touched."""
    for name in ("DATABASE_URL", "BROKER_URL", "PUBLIC_URL"):
        os.environ.pop(f"CHERRYGATE_{name}", None)
    os.environ["CHERRYGATE_HOME"] = str(folder / "home")
    os.environ["CHERRYGATE_CONFIG"] = str(folder / "cherrygate.toml")


def _wait(api: httpx.Client, fix_ids: list[int]) -> list[Row]:
    progress = Console(stderr=True, highlight=False, markup=False)
    shown: list[Row] = []
    while True:
        fixes = [_answer(api.get(f"/api/v1/fixes/{each}")) for each in fix_ids]
        rows = [_row(backport) for fix in fixes for backport in fix["backports"]]
        for row in (row for row in rows if row not in shown):
            progress.print(f"  {row.branch}  {row.state:<12}  {row.fix}", style="dim")
        if not any(row.state in WORKING for row in rows):
            return rows
        shown = rows
        time.sleep(0.5)


def _row(backport: dict[str, Any]) -> Row:
    return Row(
        fix=backport["fix"]["subject"],
        branch=backport["branch"]["name"],
        state=backport["state"],
        verdict=backport["verdict"] and backport["verdict"]["outcome"],
        reason=backport["reason"],
    )


def _answer(response: httpx.Response) -> Any:
    if response.is_error:
        raise UnavailableError(f"The service answered {response.status_code}: {response.text}")
    return response.json()
