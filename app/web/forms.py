"""Each form is handed to the API's route of the same name, so neither can do more."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated, Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, BeforeValidator, field_validator

from app.access.roles import Role
from app.access.tokens import require
from app.api import backports, bodies, fixes, verdicts
from app.queries.reading import Id
from app.web.auth import Ci, Maintainer, User, same_origin
from kernels.errors import InputError

router = APIRouter(dependencies=[Depends(same_origin)])


def _go(request: Request, path: str | None = None) -> Response:
    """To a page, or back to the one that held the form."""
    if "hx-request" in request.headers:
        return Response(headers={"HX-Redirect": path} if path else {"HX-Refresh": "true"})
    referrer = urlsplit(request.headers.get("referer", ""))
    back = f"/{referrer.path.lstrip('/')}?{referrer.query}".removesuffix("?")
    return RedirectResponse(path or back, HTTPStatus.SEE_OTHER)


class FixForm(bodies.FixRequest):
    @field_validator("commits", "needs", "repairs", mode="before")
    @classmethod
    def _words(cls, texts: list[str]) -> list[str]:
        return " ".join(texts).replace(",", " ").split()


def _cell_key(text: str) -> dict[str, str]:
    return dict(zip(("fix_id", "branch_id"), text.split(":"), strict=True))


class CellsForm(bodies.Cells):
    cells: list[Annotated[bodies.CellKey, BeforeValidator(_cell_key)]]
    do: Literal["request", "dismiss", "restore"]
    reason: bodies.Remark = ""


@router.post("/fixes")
def request_fix(request: Request, actor: Ci, form: Annotated[FixForm, Form()]) -> Response:
    return _go(request, f"/fixes/{fixes.request_fix(form, actor, Response()).id}")


@router.post("/cells")
def change_cells(
    request: Request, user: User, actor: Ci, form: Annotated[CellsForm, Form()]
) -> Response:
    if form.do == "request":
        fixes.request_cells(form, actor)
        return _go(request)
    require(user, Role.MAINTAINER)
    if form.do == "restore":
        fixes.restore_cells(form, actor)
    elif form.reason:
        fixes.dismiss_cells(bodies.Dismissal(cells=form.cells, reason=form.reason), actor)
    else:
        raise InputError("Give a reason for dismissing. It is recorded with your name.")
    return _go(request)


@router.post("/verdicts/{verdict_id}/retry")
def retry_verdict(request: Request, verdict_id: Id, actor: Ci) -> Response:
    verdicts.retry_verdict(verdict_id, actor)
    return _go(request)


@router.post("/verdicts/{verdict_id}/allow")
def allow_verdict(request: Request, verdict_id: Id, actor: Maintainer) -> Response:
    verdicts.allow_verdict(verdict_id, actor)
    return _go(request)


def _add_decision(path: str, route: Callable[..., object], body: type[BaseModel]) -> None:
    @router.post(path)
    def decide(
        request: Request,
        record_id: Id,
        actor: Maintainer,
        form: Annotated[body, Form()],  # type: ignore[valid-type]
    ) -> Response:
        route(record_id, actor, form)
        return _go(request)


_add_decision("/backports/{record_id}/approve", backports.approve, bodies.Approval)
_add_decision("/backports/{record_id}/reject", backports.reject, bodies.Rejection)
_add_decision("/backports/{record_id}/retry", backports.retry, bodies.Retry)
_add_decision("/backports/{record_id}/cancel", backports.cancel, bodies.Cancellation)
_add_decision("/backports/{record_id}/override", backports.override, bodies.Override)
_add_decision("/verdicts/{record_id}/waive", verdicts.waive_verdict, bodies.Waiver)
_add_decision("/verdicts/{record_id}/override", verdicts.override_verdict, bodies.Override)
