"""The routes for workers. The worker token opens the first two, and a job's token the rest."""

import secrets
from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException, Request
from fastapi.responses import FileResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import ValidationError

from app.db import reading
from app.jobs.leases import Dispatcher, held_job, named_artifact
from kernels.lowering import Sha256
from workers.jobs import Lease, LeaseLostError, Outcome, Ticket
from workers.offers import Offer
from workers.settings import FleetSettings

router = APIRouter(prefix="/worker", include_in_schema=False)
_dispatcher = Dispatcher()

Bearer = Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]


def _worker(bearer: Bearer) -> None:
    token = FleetSettings.read().worker_token
    if not token or not secrets.compare_digest(
        token.get_secret_value().encode(), bearer.credentials.encode()
    ):
        raise HTTPException(401, "Give service and worker the same CHERRYGATE_WORKER_TOKEN.")


def _ticket(job_id: int, bearer: Bearer) -> Iterator[Ticket]:
    ticket = Ticket(job_id=job_id, token=bearer.credentials)
    try:
        with reading() as session:
            held_job(session, ticket)
        yield ticket
    except LeaseLostError as error:
        raise HTTPException(410, str(error)) from error


Held = Annotated[Ticket, Depends(_ticket)]


async def _large_body(_: Held, request: Request) -> bytes:
    """Read only once the token is known to be good."""
    return await request.body()


Content = Annotated[bytes, Depends(_large_body)]


@router.put("/offer", dependencies=[Depends(_worker)])
def register(offer: Offer) -> None:
    _dispatcher.register(offer)


@router.post("/claims", dependencies=[Depends(_worker)])
def claim(worker: Annotated[str, Body()], queues: Annotated[list[str], Body()]) -> Lease | None:
    return _dispatcher.claim(worker, queues)


@router.put("/jobs/{job_id}/lease")
def renew(ticket: Held, log: Annotated[str, Body(embed=True)]) -> None:
    _dispatcher.renew(ticket, log)


@router.get("/jobs/{job_id}/artifacts")
def download(ticket: Held, name: str) -> FileResponse:
    return FileResponse(named_artifact(ticket, name))


@router.post("/jobs/{job_id}/lacking")
def lacking(ticket: Held, names: list[Sha256]) -> list[str]:
    return _dispatcher.lacking(ticket, names)


@router.post("/jobs/{job_id}/artifacts")
def upload(ticket: Held, content: Content) -> None:
    _dispatcher.upload(ticket, content)


@router.put("/jobs/{job_id}/outcome")
def finish(ticket: Held, content: Content) -> None:
    try:
        outcome = Outcome.model_validate_json(content)
    except ValidationError as error:
        raise HTTPException(422, "The body is not a job's outcome.") from error
    _dispatcher.finish(ticket, outcome)
