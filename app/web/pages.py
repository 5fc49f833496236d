"""Each page shows what the API's route of the same subject returns."""

from contextlib import suppress
from typing import Annotated, get_args

from fastapi import APIRouter, Depends, Query, Request, Response

from app.api import backports, fixes, projects, verdicts
from app.config.file import config
from app.db import reading
from app.errors import ConflictError
from app.queries.matrix import FixFilter, Show, list_fixes
from app.queries.projects import describe_project
from app.queries.reading import Id, Line
from app.queries.verdicts import VerdictFilter, latest_verdict, report_of
from app.web.auth import signed_in
from app.web.rendering import render

router = APIRouter(dependencies=[Depends(signed_in)])

_EXTENSIONS = {"json": "json", "junit": "xml", "markdown": "md", "html": "html"}


@router.get("/")
def matrix_page(request: Request, wanted: Annotated[FixFilter, Query()]) -> Response:
    names = list(config().projects)
    wanted.project = wanted.project or names[0]
    with reading() as session:
        project, page = describe_project(session, wanted.project), list_fixes(session, wanted)
    shows = get_args(Show)
    return render(
        request,
        "matrix.html",
        wanted=wanted,
        project=project,
        page=page,
        projects=names,
        shows=shows,
    )


@router.get("/fixes/{fix_id}")
def fix_page(request: Request, fix_id: Id) -> Response:
    return render(request, "fix.html", fix=fixes.get_fix(fix_id))


@router.get("/backports/{backport_id}")
def backport_page(request: Request, backport_id: Id) -> Response:
    return render(request, "backport.html", backport=backports.get_backport(backport_id))


@router.get("/backports/{backport_id}/diff")
def diff_page(request: Request, backport_id: Id) -> Response:
    backport, changes = backports.get_backport(backport_id), None
    with suppress(ConflictError):
        changes = backports.get_diff(backport_id)
    return render(request, "backport_diff.html", backport=backport, changes=changes)


@router.get("/backports/{backport_id}/logs")
def logs_page(request: Request, backport_id: Id) -> Response:
    backport, jobs = backports.get_backport(backport_id), backports.get_jobs(backport_id)
    return render(request, "backport_logs.html", backport=backport, jobs=jobs)


@router.get("/verdicts")
def verdicts_page(request: Request, wanted: Annotated[VerdictFilter, Query()]) -> Response:
    return render(request, "verdicts.html", wanted=wanted, page=verdicts.get_verdicts(wanted))


@router.get("/verdicts/{verdict_id}")
def verdict_page(request: Request, verdict_id: Id) -> Response:
    verdict, report = verdicts.get_verdict(verdict_id), None
    with reading() as session:
        latest = latest_verdict(session, verdict_id).id
        with suppress(ConflictError):
            report = report_of(session, verdict_id)
    return render(
        request,
        "verdict.html",
        verdict=verdict,
        report=report,
        blocking={(each.lowering, each.kind) for each in verdict.blockers},
        jobs=verdicts.get_verdict_jobs(verdict_id),
        newer=latest if latest != verdict_id else None,
    )


@router.get("/verdicts/{verdict_id}/report")
def download_report(verdict_id: Id, format: verdicts.Format) -> Response:
    response = verdicts.get_report(verdict_id, format)
    name = f"verdict-{verdict_id}.{_EXTENSIONS[format]}"
    response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    return response


@router.get("/branches/{branch_id}")
def branch_page(request: Request, branch_id: Id) -> Response:
    return render(request, "branch.html", branch=projects.get_branch(branch_id))


@router.get("/branches/{branch_id}/notes")
def notes_page(request: Request, branch_id: Id, since: Line = "") -> Response:
    return render(request, "notes.html", notes=projects.get_notes(branch_id, since))


@router.get("/workers")
def workers_page(request: Request) -> Response:
    return render(request, "workers.html", fleet=projects.get_workers())


@router.get("/docs")
def reference_page(request: Request) -> Response:
    description = request.app.openapi()
    operations = [
        {"path": path, "method": method, **operation}
        for path, methods in description["paths"].items()
        for method, operation in methods.items()
    ]
    schemas = description["components"]["schemas"]
    return render(request, "reference.html", operations=operations, schemas=schemas)
