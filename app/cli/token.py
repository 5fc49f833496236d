"""`cherrygate token`: tokens are managed on the service's machine, never through the API."""

import json
from datetime import timedelta
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from app.access import signin, tokens
from app.access.roles import Role
from app.db import migrate, reading, transaction
from app.settings import settings

command = typer.Typer(no_args_is_help=True)

_COLUMNS = ("id", "name", "kind", "role", "status", "expires")


@command.callback()
def _prepare() -> None:
    """Create, list and revoke tokens in the service's database."""
    migrate()


@command.command()
def create(
    name: Annotated[str, typer.Argument(help="Shown in the event log as token:NAME.")],
    role: Annotated[Role, typer.Option(case_sensitive=False)] = Role.VIEWER,
    days: Annotated[
        int | None, typer.Option(min=1, max=36500, help="Expire after so many days.")
    ] = None,
) -> None:
    """Print a new token. Only its hash is kept, so it is shown this once."""
    with transaction() as session:
        secret = tokens.create_token(session, name, role, timedelta(days) if days else None)
    typer.echo(secret)


@command.command("list")
def list_tokens(as_json: Annotated[bool, typer.Option("--json")] = False) -> None:
    """List the tokens, and the browsers that are signed in."""
    with reading() as session:
        rows = [
            (t.id, t.name, t.kind, t.role, t.status, t.expires_at and f"{t.expires_at:%Y-%m-%d}")
            for t in tokens.listed(session)
        ]
    if as_json:
        typer.echo(json.dumps({"tokens": [dict(zip(_COLUMNS, row, strict=True)) for row in rows]}))
        return
    table = Table(*_COLUMNS, box=None)
    for row in rows:
        table.add_row(*(str(value or "never") for value in row))
    Console().print(table)


@command.command()
def revoke(token: Annotated[str, typer.Argument(help="Its name or its id.")]) -> None:
    """Revoke a token, or sign a browser out. It takes effect at once."""
    with transaction() as session:
        revoked = tokens.revoke(session, token)
    typer.echo(f"Revoked {revoked.name} (id {revoked.id}).")


@command.command()
def link() -> None:
    """Print a link that signs one browser in to the dashboard as a maintainer."""
    with transaction() as session:
        path = signin.sign_in_path(session)
    typer.echo(settings().public_url + path)
