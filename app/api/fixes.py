"""Fixes: the matrix, requests and dismissals."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy.orm import Session

from app.api import bodies
from app.api.auth import VIEWER, Ci, Maintainer
from app.backports import actions
from app.backports.models import Branch, Fix
from app.db import now, reading, transaction
from app.queries.fixes import FixDetail, describe_fix
from app.queries.matrix import FixFilter, FixRow, list_fixes
from app.queries.reading import Id, Page, find
from app.tracking import dismissal

router = APIRouter(tags=["Fixes"])


@router.get("/fixes", dependencies=[VIEWER])
def get_fixes(wanted: Annotated[FixFilter, Query()]) -> Page[FixRow]:
    """The matrix: fixes that need a person, then the rest, each newest first."""
    with reading() as session:
        return list_fixes(session, wanted)


@router.post("/fixes", status_code=201, responses={200: {"model": FixDetail}})
def request_fix(body: bodies.FixRequest, actor: Ci, response: Response) -> FixDetail:
    """Ask for backports. The same commits are the same fix, and 200 means that nothing is new."""
    started = now()
    with transaction() as session:
        fix = actions.request(
            session,
            actor,
            body.project,
            body.commits,
            body.branches,
            needs=body.needs,
            repairs=body.repairs,
            ticket=body.ticket,
        )
        if all(backport.created_at < started for backport in fix.backports):
            response.status_code = 200
    return get_fix(fix.id)


@router.get("/fixes/{fix_id}", dependencies=[VIEWER])
def get_fix(fix_id: Id) -> FixDetail:
    """A fix with its backports, and its way through the pins."""
    with reading() as session:
        return describe_fix(session, find(session, Fix, fix_id))


@router.post("/cells/request", status_code=204)
def request_cells(body: bodies.Cells, actor: Ci) -> None:
    """Ask for tracked fixes on some branches. If one is refused, none is requested."""
    with transaction() as session:
        for fix, branch in _cells(session, body):
            actions.request_fix(session, actor, fix, [branch])


@router.post("/cells/dismiss", status_code=204)
def dismiss_cells(body: bodies.Dismissal, actor: Maintainer) -> None:
    """Record that these branches do not need these fixes. Open backports are cancelled."""
    with transaction() as session:
        for fix, branch in _cells(session, body):
            dismissal.dismiss(session, actor, fix, branch, body.reason)


@router.post("/cells/restore", status_code=204)
def restore_cells(body: bodies.Cells, actor: Maintainer) -> None:
    """Undo dismissals."""
    with transaction() as session:
        for fix, branch in _cells(session, body):
            dismissal.restore(session, fix, branch)


def _cells(session: Session, body: bodies.Cells) -> list[tuple[Fix, Branch]]:
    return [(find(session, Fix, c.fix_id), find(session, Branch, c.branch_id)) for c in body.cells]
