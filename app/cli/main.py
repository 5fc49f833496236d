"""The `cherrygate` program. It imports only the command that was asked for."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from kernels.errors import CherrygateError, UnavailableError

# The module app.cli.NAME holds each as `command`: a function, or a Typer group.
COMMANDS = {
    "pick": "Cherry-pick commits onto branches without touching the work tree.",
    "status": "Show which branches have which upstream fixes.",
    "check": "Sweep a toolchain's lowerings and give a verdict.",
    "compile": "Compile a toolchain's lowerings into a folder of artifacts.",
    "demo": "Run three backports through the service on a made-up fork.",
    "init": "Write a cherrygate.toml for this repository.",
    "serve": "Run the service: API, dashboard and tasks.",
    "worker": "Compile and sweep for a service on another machine.",
    "gate": "Ask a running service for the verdict on a commit.",
    "token": "Create, list and revoke API tokens.",
    "doctor": "Check credentials, remotes, toolchains and workers.",
    "admin": "Migrate, back up and move the service's data.",
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"cherrygate {version('cherrygate')}")
        raise typer.Exit


def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Backports for forks of GPU compilers, approved only on numerical evidence."""


def _program(wanted: str | None) -> typer.Typer:
    program = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name, summary in COMMANDS.items():
        command = import_module(f"app.cli.{name}").command if name == wanted else lambda: None
        if isinstance(command, typer.Typer):
            program.add_typer(command, name=name, short_help=summary)
        else:
            program.command(name, short_help=summary)(command)
    return program


def main() -> None:
    wanted = next((word for word in sys.argv[1:] if not word.startswith("-")), None)
    try:
        _program(wanted)(prog_name="cherrygate")
    except (CherrygateError, OSError) as error:
        typer.echo(f"cherrygate: {error}", err=True)
        sys.exit(error.exit_status if isinstance(error, CherrygateError) else 2)
    except Exception:
        # Python's own status for a crash is 1, which a script would read as a verdict.
        sys.excepthook(*sys.exc_info())
        sys.exit(UnavailableError.exit_status)
