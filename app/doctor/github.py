"""A project's credentials, permissions and webhooks on GitHub."""

import json
from collections.abc import Iterator
from importlib.resources import files
from urllib.parse import urlencode

from app.access.oauth import CALLBACK
from app.config.project import Project
from app.doctor.notes import Note
from app.github.client import Client
from app.github.settings import PREFIX, github_settings
from app.settings import settings
from kernels.errors import InputError

MANIFEST = json.loads(files("app.github").joinpath("manifest.json").read_bytes())


def examine(project: Project) -> Iterator[Note]:
    assert project.github
    subject, repository = f"{project.name}: GitHub", project.github.repository
    if not project.fork.lower().rstrip("/").removesuffix(".git").endswith(repository.lower()):
        yield Note("warning", subject, f"`fork` does not look like the address of {repository}.")
    try:
        client = Client(project.github)
    except InputError as error:
        raise InputError(f"{error} To create the App, open {_registration(repository)}") from None
    yield from (_app if client.connection.is_app else _token)(subject, client)
    if not client.connection.settings.webhook_secret:
        seconds = client.connection.settings.poll_seconds
        text = f"Without {PREFIX}WEBHOOK_SECRET, commands wait up to {seconds:g} s for a poll."
        yield Note("warning", subject, text)


def _app(subject: str, client: Client) -> Iterator[Note]:
    installation = client.connection.installation
    granted = installation.permissions
    needed = MANIFEST["default_permissions"].items()
    if lacking := [f"{k}={level}" for k, level in needed if granted.get(k) not in (level, "write")]:
        yield Note("problem", subject, f"Grant the App these permissions: {', '.join(lacking)}.")
    else:
        yield Note("ok", subject, f"{client.connection.login} is installed on {client.repository}.")
    if unheard := sorted(set(MANIFEST["default_events"]) - set(installation.events)):
        yield Note("warning", subject, f"Subscribe the App to these events: {', '.join(unheard)}.")


def _token(subject: str, client: Client) -> Iterator[Note]:
    login = client.connection.login
    if client.can_write(login):
        text = f"The token is of {login}. The gate shows as a commit status, with no report in it."
        yield Note("ok", subject, text)
    else:
        yield Note("problem", subject, f"Give {login} write permission on {client.repository}.")


def _registration(repository: str) -> str:
    """GitHub's form for a new App, filled in from the manifest."""
    owner, public_url = repository.partition("/")[0], settings().public_url
    form = {
        "name": f"{MANIFEST['name']}-{owner}",
        "url": public_url,
        "callback_urls[]": public_url + CALLBACK,
        "webhook_active": "true",
        "webhook_url": f"{public_url}/webhooks/github",
        "events[]": MANIFEST["default_events"],
        **MANIFEST["default_permissions"],
    }
    page = f"{github_settings().url}/organizations/{owner}/settings/apps/new"
    return f"{page}?{urlencode(form, doseq=True)}"
