"""`cherrygate gate`: ask a running service for the verdict on a commit, as a step of CI."""

import json
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import httpx
import typer

from app.git.objects import HASH
from app.git.repository import Repository
from kernels.errors import InputError, UnavailableError

_LONGEST_POLL = 30
_RETRY_SECONDS = 2


@dataclass(frozen=True)
class _Service:
    client: httpx.Client
    deadline: float

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Every call here is safe to repeat, so a restart of the service fails no CI job."""
        while True:
            try:
                response = self.client.request(method, path, **options)
            except httpx.TransportError as error:
                problem = f"The service does not answer: {error}. Check --url."
            else:
                if response.is_success:
                    return response
                problem = _message(response)
                if response.status_code not in (502, 503, 504):
                    raise (UnavailableError if response.is_server_error else InputError)(problem)
            if not self.seconds_left:
                raise UnavailableError(problem)
            typer.echo(f"{problem} Trying again.", err=True)
            time.sleep(min(_RETRY_SECONDS, self.seconds_left))

    def verdict(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        response = self.call(method, path, **options)
        if response.headers.get("content-type") != "application/json":
            raise InputError(_message(response))
        return dict(response.json())


def _message(response: httpx.Response) -> str:
    try:
        return str(response.json()["error"]["message"])
    except (ValueError, KeyError, TypeError):
        return f"The answer (HTTP {response.status_code}) is not cherrygate's. Check --url."


def _connect(url: str) -> httpx.Client:
    # An option would show the token in the machine's process list.
    token = os.environ.get("CHERRYGATE_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError("Set CHERRYGATE_TOKEN to a token with the role ci or maintainer.")
    if not re.fullmatch(r"https?://(\[[0-9a-f:]+\]|[\w.-]+)(:\d{1,5})?(/[!-~]*)?", url.strip()):
        raise InputError(f"{url!r} is not an address such as https://cherrygate.example.com.")
    return httpx.Client(
        base_url=f"{url.strip().rstrip('/')}/api/v1",
        headers={"Authorization": f"Bearer {token}"},
        timeout=httpx.Timeout(600, connect=10),
    )


def _pinned_down(commit: str) -> str:
    """A name such as HEAD means something else on the service, so it is resolved here."""
    if re.fullmatch(rf"{HASH}|refs/pull/\d+/head", commit):
        return commit
    return Repository(Path.cwd()).resolve(commit)


def _wait(service: _Service, verdict: dict[str, Any]) -> dict[str, Any]:
    said = None
    # A superseded verdict that has no successor will never be finished.
    while (
        verdict["status"] == "pending" and verdict["stage"] != "superseded" and service.seconds_left
    ):
        if said != (said := f"{verdict['stage']} {verdict['url']} {verdict['explanation']}"):
            typer.echo(said.strip(), err=True)
        wait = {"wait": min(_LONGEST_POLL, int(service.seconds_left) + 1)}
        verdict = service.verdict("GET", f"/verdicts/{verdict['id']}/latest", params=wait)
    return verdict


def _save_reports(service: _Service, verdict_id: int, files: Mapping[str, Path | None]) -> None:
    for form, path in files.items():
        if not path:
            continue
        # A report left by an earlier run must not be taken for this one's.
        path.unlink(missing_ok=True)
        try:
            report = service.call("GET", f"/verdicts/{verdict_id}/report", params={"format": form})
        except InputError as error:
            typer.echo(f"{path} was not written. {error}", err=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(report.content)


ReportFile = Annotated[Path | None, typer.Option(dir_okay=False, help="Write the report here.")]


def command(
    branch: Annotated[str, typer.Option(help="The release branch whose tip is the base.")],
    url: Annotated[str, typer.Option(envvar="CHERRYGATE_URL", help="The service's address.")],
    commit: Annotated[str, typer.Argument(help="It must have been pushed to the fork.")] = "HEAD",
    project: Annotated[str | None, typer.Option(help="Needed where there are several.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until the verdict is in.")] = False,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds to wait at most.")] = 4 * 3600,
    retry: Annotated[bool, typer.Option("--retry", help="Gate again if inconclusive.")] = False,
    junit: ReportFile = None,
    markdown: ReportFile = None,
    html: ReportFile = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the verdict as JSON.")] = False,
) -> None:
    """Ask the service for the verdict on a commit, with the token in CHERRYGATE_TOKEN.

    Exit status: 0 pass, waived or overridden; 1 fail; 2 bad input; 3 inconclusive or not in yet.
    """
    question = {"project": project, "branch": branch, "commit": _pinned_down(commit.strip())}
    with _connect(url) as client:
        service = _Service(client, time.monotonic() + (timeout if wait else 0))
        verdict = service.verdict("POST", "/verdicts", json=question)
        if retry and verdict["status"] == "inconclusive":
            verdict = service.verdict("POST", f"/verdicts/{verdict['id']}/retry")
        verdict = _wait(service, verdict)
        _save_reports(service, verdict["id"], {"junit": junit, "markdown": markdown, "html": html})
    line = f"{verdict['status']}: {verdict['explanation'] or verdict['stage']}\n{verdict['url']}"
    typer.echo(json.dumps(verdict, indent=2) if as_json else line)
    raise typer.Exit(0 if verdict["accepted"] else 1 if verdict["status"] == "fail" else 3)
