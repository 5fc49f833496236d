"""Starts and stops the service: database, tasks and web server in one process."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import uvicorn
from filelock import FileLock, Timeout

from app.api.app import create_app
from app.config.file import config
from app.db import migrate
from app.operations.runtime import background
from app.settings import settings
from kernels.errors import InputError, UnavailableError
from workers.settings import FleetSettings


@contextmanager
def running(host: str, port: int) -> Iterator[str]:
    """Yields the service's address. Port 0 takes any free one."""
    config()
    with _alone(), _listen(host, port) as listener:
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        if not os.environ.get("CHERRYGATE_PUBLIC_URL"):
            os.environ["CHERRYGATE_PUBLIC_URL"] = address
        migrate()
        with background(), _answering(listener):
            yield settings().public_url


@contextmanager
def _alone() -> Iterator[None]:
    """An embedded service takes every running job for its own, so there must be only one."""
    with ExitStack() as held:
        if not FleetSettings.read().broker_url:
            try:
                held.enter_context(FileLock(settings().folder("locks") / "serve", blocking=False))
            except Timeout as error:
                raise InputError(
                    f"A service is already running on {settings().home}. "
                    "Stop it, or give this one another CHERRYGATE_HOME."
                ) from error
        yield


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}:{port}: {cause}. Use --host or --port."
        ) from error


@contextmanager
def _answering(listener: socket.socket) -> Iterator[None]:
    # The access log is off because a sign-in link has its code in the address.
    options = uvicorn.Config(
        create_app(),
        loop="uvloop",
        http="httptools",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(options)
    thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
    thread.start()
    try:
        while not server.started:
            thread.join(0.005)
            if not thread.is_alive():
                raise UnavailableError("The web server did not start. See the log above.")
        yield
    finally:
        server.should_exit = True
        thread.join()
