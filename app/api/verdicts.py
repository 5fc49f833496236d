"""Verdicts on any commit: asking, waiting, reports, and decisions about them."""

import time
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from app.api import bodies
from app.api.auth import VIEWER, Ci, Maintainer
from app.backports import actions
from app.backports.models import Verdict
from app.db import now, reading, transaction
from app.jobs.overview import JobStatus
from app.queries import verdicts
from app.queries.reading import Id, Page, find
from app.queries.records import VerdictSummary
from app.queries.verdicts import VerdictDetail, VerdictFilter
from app.reports.html import html
from app.reports.junit import junit
from app.reports.markdown import markdown
from kernels.report import Report

router = APIRouter(prefix="/verdicts", tags=["Verdicts"])

Format = Literal["json", "junit", "markdown", "html"]
_MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "junit": "application/xml",
    "markdown": "text/markdown",
    "html": "text/html",
}
_POLL_SECONDS = 0.2


@router.get("", dependencies=[VIEWER])
def get_verdicts(wanted: Annotated[VerdictFilter, Query()]) -> Page[VerdictSummary]:
    """Verdicts, newest first."""
    with reading() as session:
        return verdicts.list_verdicts(session, wanted)


@router.post("", status_code=201, responses={200: {"model": VerdictDetail}})
def ask_verdict(body: bodies.Question, actor: Ci, response: Response) -> VerdictDetail:
    """Gate a commit against a branch's tip. The same question gets the same verdict, with 200."""
    started = now()
    with transaction() as session:
        verdict = actions.ask_verdict(session, actor, body.project, body.branch, body.commit)
    if verdict.created_at < started:
        response.status_code = 200
    return get_verdict(verdict.id)


@router.get("/{verdict_id}", dependencies=[VIEWER])
def get_verdict(verdict_id: Id) -> VerdictDetail:
    """A verdict with its waivers and overrides."""
    with reading() as session:
        return verdicts.describe_verdict(session, find(session, Verdict, verdict_id))


@router.get("/{verdict_id}/latest", dependencies=[VIEWER])
async def wait_for_verdict(
    verdict_id: Id,
    wait: Annotated[int, Query(ge=0, le=55, description="Seconds to wait while pending.")] = 0,
) -> VerdictDetail:
    """The verdict on the same commit against the branch's newest tip, which may be this one."""

    def look() -> VerdictDetail:
        with reading() as session:
            return verdicts.latest_verdict(session, verdict_id)

    deadline = time.monotonic() + wait
    while (found := await run_in_threadpool(look)).status == "pending":
        if time.monotonic() >= deadline:
            break
        await anyio.sleep(_POLL_SECONDS)
    return found


@router.get(
    "/{verdict_id}/report",
    dependencies=[VIEWER],
    responses={200: {"model": Report, "content": {each: {} for each in _MEDIA_TYPES.values()}}},
)
def get_report(verdict_id: Id, format: Format = "json") -> Response:
    """Every lowering and finding of a finished verdict."""
    with reading() as session:
        report = verdicts.report_of(session, verdict_id)
    match format:
        case "json":
            text = report.model_dump_json()
        case "junit":
            text = junit(report)
        case "markdown":
            text = markdown(report, link=verdicts.page_url(verdict_id))
        case "html":
            text = html(report)
    return Response(text, media_type=_MEDIA_TYPES[format])


@router.get("/{verdict_id}/jobs", dependencies=[VIEWER])
def get_verdict_jobs(verdict_id: Id) -> list[JobStatus]:
    """Its compiles and sweeps, with their logs."""
    with reading() as session:
        return verdicts.jobs_for(session, find(session, Verdict, verdict_id))


@router.post("/{verdict_id}/retry")
def retry_verdict(verdict_id: Id, actor: Ci) -> VerdictDetail:
    """Run the gate again, if it left something unproved."""
    with transaction() as session:
        actions.retry_verdict(session, actor, find(session, Verdict, verdict_id))
    return get_verdict(verdict_id)


@router.post("/{verdict_id}/allow")
def allow_verdict(verdict_id: Id, actor: Maintainer) -> VerdictDetail:
    """Vouch for the commit's code, so that a worker without a sandbox may build it, and retry."""
    with transaction() as session:
        actions.retry_verdict(session, actor, find(session, Verdict, verdict_id), allow=True)
    return get_verdict(verdict_id)


@router.post("/{verdict_id}/waive")
def waive_verdict(verdict_id: Id, actor: Maintainer, body: bodies.Waiver) -> VerdictDetail:
    """Accept new findings of this commit, for as long as they do not grow."""
    with transaction() as session:
        actions.waive(session, actor, find(session, Verdict, verdict_id), **dict(body))
    return get_verdict(verdict_id)


@router.post("/{verdict_id}/override")
def override_verdict(verdict_id: Id, actor: Maintainer, body: bodies.Override) -> VerdictDetail:
    """Override an inconclusive verdict or an outside check, for this commit only."""
    with transaction() as session:
        actions.override(session, actor, find(session, Verdict, verdict_id), **dict(body))
    return get_verdict(verdict_id)
