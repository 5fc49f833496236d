"""Health checks and metrics."""

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import exc, select

from app.api.auth import VIEWER
from app.db import reading
from app.jobs.models import Worker
from app.operations.metrics import registry
from app.queue import broker_answers

router = APIRouter(include_in_schema=False)


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process serves requests."""
    return {"status": "ok"}


@router.get("/readyz")
def readyz() -> dict[str, str]:
    """Requests can be accepted. A broker that is down only delays them, so it is just reported."""
    try:
        with reading() as session:
            session.execute(select(Worker.name).limit(1))
    except exc.DBAPIError as error:
        raise HTTPException(503, "The database does not answer.") from error
    return {"database": "ok", "broker": "ok" if broker_answers() else "down"}


@router.get("/metrics", dependencies=[VIEWER])
def metrics() -> Response:
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
