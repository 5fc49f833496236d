"""`cherrygate demo`."""

import json
import logging
from dataclasses import asdict
from importlib.resources import files
from typing import Annotated

import typer
from rich.console import Console

from app.demo import repositories
from app.demo.driver import play, show
from kernels.errors import UnavailableError
from workers.logs import configure_logging
from workers.signals import wait_for_signal

_NOTICE = (
    "The repository is made up. Its compilers are real: release/2.7, 2.8 and 2.9 pin Triton 3.3.1, "
    "3.4.0 and 3.5.1, which the first run downloads, with 3.6.0. The evidence is emulated, unless "
    "this machine has a gfx942."
)


def command(
    once: Annotated[bool, typer.Option("--once", help="Exit after the matrix.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
) -> None:
    """Send three fixes through the service, print the matrix, and stay up to be browsed."""
    console = Console(stderr=as_json, highlight=False, markup=False)
    console.print(_NOTICE)
    configure_logging(logging.ERROR)
    config = files("app.demo").joinpath("cherrygate.toml").read_bytes()
    with play(config, repositories.create, port) as played:
        show(console, played.rows)
        if as_json:
            typer.echo(json.dumps({"backports": [asdict(row) for row in played.rows]}, indent=2))
        if not once:
            console.print(f"\nSign in: {played.sign_in}\nAPI token: {played.token}", soft_wrap=True)
            console.print("Ctrl-C stops the demo and deletes its state.")
            wait_for_signal()
    if unproved := [row for row in played.rows if row.verdict not in ("pass", "fail")]:
        raise UnavailableError(f"The demo reached no verdict. {unproved[0].reason}")
