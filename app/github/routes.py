"""The webhook endpoint: verify, store, answer. The work comes afterwards."""

import hmac
import json
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.config.file import config
from app.db import transaction
from app.github import outbox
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
    stored = await run_in_threadpool(_store, request, body)
    return Response(status_code=202 if stored else 204)


def _store(request: Request, body: bytes) -> bool:
    try:
        is_form = request.headers.get("content-type", "").startswith("application/x-www-form")
        payload = json.loads(parse_qs(body.decode())["payload"][0] if is_form else body)
        name, delivery = request.headers["x-github-event"], request.headers["x-github-delivery"]
    except (ValueError, KeyError):
        raise HTTPException(400, "This is not a delivery from GitHub.") from None
    found = list(events(name, delivery, payload, config().projects.values()))
    with transaction() as session:
        for event in found:
            outbox.add(session, event)
    return bool(found)
