"""Verdicts, with what people decided about them, and their reports."""

from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import facts, findings, verdicts
from app.backports.models import Backport, Branch, Override, Verdict
from app.backports.policy import Check
from app.errors import ConflictError
from app.jobs.overview import JobStatus, jobs_of
from app.queries.reading import Line, Page, Paging, View, find, page
from app.queries.records import OverrideView, VerdictSummary, WaiverView
from app.settings import settings
from kernels.report import Kind, Report


class VerdictFilter(Paging):
    project: Line | None = None
    branch: Line | None = None
    head: Line | None = None
    """A full hash."""


class Blocker(View):
    lowering: str
    kind: Kind


class VerdictDetail(VerdictSummary):
    status: Literal["pending", "pass", "waived", "overridden", "fail", "inconclusive"]
    """What to act on: the outcome with waivers and overrides applied."""
    accepted: bool
    """Whether the status is `pass`, `waived` or `overridden`."""
    explanation: str
    url: str
    """Its page in the dashboard."""
    backport_id: int | None
    allowed: bool
    """Its code has landed or a maintainer vouched for it, so it needs no sandbox."""
    pins: dict[str, str]
    trial_pins: dict[str, str]
    """Commits that stood in for pins, to try a backport on a branch that pins its own."""
    timings: dict[str, float]
    """Seconds spent in each stage."""
    checks: dict[str, Check]
    """The outside checks that the policy names."""
    blockers: list[Blocker]
    """New findings that no waiver covers."""
    waivers: list[WaiverView]
    overrides: list[OverrideView]


def list_verdicts(session: Session, wanted: VerdictFilter) -> Page[VerdictSummary]:
    rows = select(Verdict)
    if wanted.project:
        rows = rows.where(Verdict.branch.has(Branch.project == wanted.project))
    if wanted.branch:
        rows = rows.where(Verdict.branch.has(Branch.name == wanted.branch))
    if wanted.head:
        rows = rows.where(Verdict.head == wanted.head.lower())
    return page(session, VerdictSummary, rows, Verdict.id, wanted)


def describe_verdict(
    session: Session, verdict: Verdict, backport: Backport | None = None
) -> VerdictDetail:
    """Waivers belong to fixes, so a backport's verdict is always seen through its backport."""
    backport = backport or next(iter(verdicts.backports_of(session, verdict)), None)
    standing = facts.standing(session, verdict, backport)
    judged = facts.judged(session, verdict, backport)
    overrides = select(Override).filter_by(branch_id=verdict.branch_id, commit=verdict.candidate)
    return VerdictDetail.extend(
        verdict,
        status=standing.status,
        accepted=standing.accepted,
        explanation=standing.summary,
        url=page_url(verdict.id),
        backport_id=backport and backport.id,
        checks=facts.checks_of(session, verdict),
        blockers=[Blocker(lowering=x.key, kind=y.kind) for x, y in findings.blocking(judged)],
        waivers=judged.waivers,
        overrides=session.scalars(overrides).all(),
    )


def latest_verdict(session: Session, verdict_id: int) -> VerdictDetail:
    """The verdict on the same commit and branch, against the newest base."""
    verdict = find(session, Verdict, verdict_id)
    comparable = verdict.base and not verdict.trial_pins
    latest = verdicts.latest(session, verdict.branch, verdict.head) if comparable else None
    return describe_verdict(session, latest or verdict)


def jobs_for(session: Session, verdict: Verdict) -> list[JobStatus]:
    return jobs_of(session, verdicts.waiter(verdict))


def page_url(verdict_id: int) -> str:
    return f"{settings().public_url}/verdicts/{verdict_id}"


def report_of(session: Session, verdict_id: int) -> Report:
    """What the policy does not accept is listed among its problems, so it never reads `pass`."""
    verdict = find(session, Verdict, verdict_id)
    if verdict.stage != "done":
        raise ConflictError(f"Verdict {verdict.id} has no report, as its stage is {verdict.stage}.")
    if not verdict.report:
        raise ConflictError(f"Verdict {verdict.id} has no report. {verdict.summary}")
    seen = describe_verdict(session, verdict)
    if verdict.report.verdict == "pass" and seen.status != "pass":
        return verdict.report.model_copy(update={"problems": (seen.explanation,)})
    return verdict.report
