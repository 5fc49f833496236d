"""`cherrygate worker`: compile and sweep for a service on another machine."""

import os
import socket
from typing import Annotated

import typer

from kernels.errors import InputError
from workers.client import RemoteService
from workers.logs import configure_logging
from workers.settings import FleetSettings
from workers.signals import wait_for_signal
from workers.worker import Role, working


def command(
    url: Annotated[str, typer.Option(envvar="CHERRYGATE_URL", help="The service's address.")],
    role: Annotated[list[Role] | None, typer.Option(help="Default: both.")] = None,
    builders: Annotated[int, typer.Option(min=1, help="Compiles to run at once.")] = 1,
    name: Annotated[str | None, typer.Option(help="Default: host and process id.")] = None,
) -> None:
    """Take jobs until stopped. It needs CHERRYGATE_BROKER_URL and CHERRYGATE_WORKER_TOKEN."""
    settings = FleetSettings.read()
    if not settings.broker_url or not settings.worker_token:
        raise InputError(
            "Set CHERRYGATE_BROKER_URL and CHERRYGATE_WORKER_TOKEN to the service's values."
        )
    if not url.startswith(("http://", "https://")):
        raise InputError("The service's address must start with http:// or https://.")
    configure_logging()
    service = RemoteService(url, settings.worker_token.get_secret_value())
    name = name or f"{socket.gethostname()}:{os.getpid()}"
    with working(service, name, set(role or Role), builders):
        wait_for_signal()
