"""Backports, their events, and what maintainers decide about them."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from app.api import bodies
from app.api.auth import VIEWER, Maintainer
from app.backports import actions
from app.backports.models import Backport
from app.db import reading, transaction
from app.jobs.overview import JobStatus
from app.queries import backports
from app.queries.backports import BackportDetail, BackportFilter, Diff, EventFilter
from app.queries.reading import Id, Page, find
from app.queries.records import BackportSummary, EventView

router = APIRouter(tags=["Backports"])


def _act(
    action: Callable[..., object], actor: str, backport_id: int, body: BaseModel | None
) -> BackportDetail:
    """A body's fields are its action's arguments."""
    with transaction() as session:
        action(session, actor, find(session, Backport, backport_id), **dict(body or ()))
    return get_backport(backport_id)


@router.get("/backports", dependencies=[VIEWER])
def get_backports(wanted: Annotated[BackportFilter, Query()]) -> Page[BackportSummary]:
    """Backports, newest first."""
    with reading() as session:
        return backports.list_backports(session, wanted)


@router.get("/backports/{backport_id}", dependencies=[VIEWER])
def get_backport(backport_id: Id) -> BackportDetail:
    """A backport with its verdicts, conflicts, prerequisites and events."""
    with reading() as session:
        return backports.describe_backport(session, find(session, Backport, backport_id))


@router.get("/backports/{backport_id}/diff", dependencies=[VIEWER])
def get_diff(backport_id: Id) -> Diff:
    """The candidate's patch, and how that differs from upstream's."""
    with reading() as session:
        return backports.diff_of(session, backport_id)


@router.get("/backports/{backport_id}/jobs", dependencies=[VIEWER])
def get_jobs(backport_id: Id) -> list[JobStatus]:
    """The compiles and sweeps of its verdicts, with their logs."""
    with reading() as session:
        return backports.logs_of(session, backport_id)


@router.post("/backports/{backport_id}/approve")
def approve(
    backport_id: Id, actor: Maintainer, body: bodies.Approval | None = None
) -> BackportDetail:
    """Record an approval and release the holds. It never outweighs a failing verdict."""
    return _act(actions.approve, actor, backport_id, body)


@router.post("/backports/{backport_id}/reject")
def reject(backport_id: Id, actor: Maintainer, body: bodies.Rejection) -> BackportDetail:
    """Reject it, whatever its verdict. Only a retry undoes that."""
    return _act(actions.reject, actor, backport_id, body)


@router.post("/backports/{backport_id}/retry")
def retry(backport_id: Id, actor: Maintainer, body: bodies.Retry | None = None) -> BackportDetail:
    """Pick it and gate it again."""
    return _act(actions.retry, actor, backport_id, body)


@router.post("/backports/{backport_id}/cancel")
def cancel(
    backport_id: Id, actor: Maintainer, body: bodies.Cancellation | None = None
) -> BackportDetail:
    """Stop work on it. A new request starts it again."""
    return _act(actions.cancel, actor, backport_id, body)


@router.post("/backports/{backport_id}/waive")
def waive(backport_id: Id, actor: Maintainer, body: bodies.Waiver) -> BackportDetail:
    """Accept new findings of this fix, for as long as they do not grow."""
    return _act(actions.waive, actor, backport_id, body)


@router.post("/backports/{backport_id}/override")
def override(backport_id: Id, actor: Maintainer, body: bodies.Override) -> BackportDetail:
    """Override an inconclusive verdict or an outside check, for this candidate only."""
    return _act(actions.override, actor, backport_id, body)


@router.get("/events", dependencies=[VIEWER])
def get_events(wanted: Annotated[EventFilter, Query()]) -> Page[EventView]:
    """The log of every transition and decision, newest first."""
    with reading() as session:
        return backports.list_events(session, wanted)
