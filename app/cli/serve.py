"""`cherrygate serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from app.access.signin import sign_in_path
from app.db import transaction
from app.operations.runtime import collect_garbage_seldom, share_one_heap
from app.server import running
from workers.logs import configure_logging
from workers.settings import FleetSettings
from workers.signals import wait_for_signal


def command(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    config: Annotated[
        Path | None, typer.Option(help="In place of ./cherrygate.toml or CHERRYGATE_CONFIG.")
    ] = None,
) -> None:
    """Migrate the database, then run the API, the dashboard and the tasks until interrupted."""
    if config:
        os.environ["CHERRYGATE_CONFIG"] = str(config)
    configure_logging()
    share_one_heap()
    with running(host, port) as url:
        collect_garbage_seldom()
        typer.echo(f"cherrygate is serving on {url}")
        # A fleet's output goes to a log, which is no place for a credential.
        if not FleetSettings.read().broker_url:
            with transaction() as session:
                link = url + sign_in_path(session)
            typer.echo(f"Sign in: {link}\nFor scripts: cherrygate token create NAME --role ci")
        wait_for_signal()
