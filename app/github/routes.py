"""The webhook endpoint: verify, store, answer. The work comes afterwards."""

import asyncio
import hmac
import json
from functools import lru_cache
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.config.file import config
from app.db import transaction
from app.github import outbox
from app.github.chores import Chore
from app.github.events import events
from app.github.settings import PREFIX, github_settings

router = APIRouter(include_in_schema=False)


@router.post("/webhooks/github")
async def receive(request: Request) -> Response:
    secret = github_settings().webhook_secret
    if not secret:
        raise HTTPException(403, f"Webhooks are off. Set {PREFIX}WEBHOOK_SECRET.")
    body = await request.body()
    expected = "sha256=" + hmac.new(secret.get_secret_value().encode(), body, "sha256").hexdigest()
    given = request.headers.get("x-hub-signature-256", "")
    if not hmac.compare_digest(expected.encode(), given.encode()):
        raise HTTPException(401, f"The signature does not match {PREFIX}WEBHOOK_SECRET.")
    try:
        is_form = request.headers.get("content-type", "").startswith("application/x-www-form")
        payload = json.loads(parse_qs(body.decode())["payload"][0] if is_form else body)
        name, delivery = request.headers["x-github-event"], request.headers["x-github-delivery"]
    except (ValueError, KeyError):
        raise HTTPException(400, "This is not a delivery from GitHub.") from None
    found = list(events(name, delivery, payload, config().projects.values()))
    if found:
        await _writer(asyncio.get_running_loop()).store(found)
    return Response(status_code=202 if found else 204)


class _Writer:
    """Deliveries that come during one commit share the next, and so one wait for the disk."""

    def __init__(self) -> None:
        self._gathering: list[Chore] = []
        self._turn = asyncio.Lock()

    async def store(self, chores: list[Chore]) -> None:
        batch = self._gathering
        batch += chores
        async with self._turn:
            if batch is self._gathering:
                self._gathering = []
            if batch:
                await run_in_threadpool(_commit, batch)
                batch.clear()


def _commit(chores: list[Chore]) -> None:
    with transaction() as session:
        outbox.add(session, *chores)


@lru_cache(maxsize=1)
def _writer(_: asyncio.AbstractEventLoop) -> _Writer:
    """A lock belongs to one event loop."""
    return _Writer()
