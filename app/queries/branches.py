"""Whether a branch is ready to release, and the notes for that release."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import verdicts
from app.backports.models import Backport, Branch, Fix, Override, Waiver
from app.backports.pins.reading import read_pins
from app.backports.rules import project_of, rules_of
from app.backports.states import OPEN
from app.config.policy import Policy
from app.queries.backports import select_backports
from app.queries.matrix import FixRow, fix_rows, lacking
from app.queries.reading import View, count
from app.queries.records import AdviceView, BackportSummary, BranchSummary, OverrideView, WaiverView
from app.queries.verdicts import VerdictDetail, describe_verdict
from app.reports.markdown import code
from app.tracking import advice, notes
from app.tracking.models import Presence, Tracker
from kernels.errors import CherrygateError

_SHOWN = 20


class Condition(View):
    name: str
    met: bool
    detail: str


class BranchDetail(BranchSummary):
    ready: bool
    """Whether every condition is met."""
    conditions: list[Condition]
    policy: Policy
    has_lowerings: bool
    missing_count: int
    """Tracked fixes that it may lack, and that nobody requested, dismissed or reverted upstream."""
    missing: list[FixRow]
    """The newest 20 of those. `open` and `advice` are cut in the same way."""
    open_count: int
    open: list[BackportSummary]
    advice: list[AdviceView]
    pins: dict[str, str]
    audit: VerdictDetail | None
    waivers: list[WaiverView]
    overrides: list[OverrideView]


class NoteView(View):
    commit: str
    subject: str
    origins: list[str]


class Notes(View):
    branch: BranchSummary
    since: str | None
    """The tag. Null means since the branch left upstream."""
    commits: list[NoteView]
    markdown: str


def describe_branch(session: Session, branch: Branch) -> BranchDetail:
    absent = select(Presence.fix_id).filter_by(branch_id=branch.id)
    withdrawn = select(Fix.id).where(Fix.reverted_by.is_not(None))
    absent = absent.where(
        lacking("missing", "likely", "reverted"), Presence.fix_id.not_in(withdrawn)
    )
    newest = absent.order_by(Presence.fix_id.desc()).limit(_SHOWN)
    missing = session.scalars(select(Fix).where(Fix.id.in_(newest)).order_by(Fix.id.desc())).all()
    is_open = (Backport.branch_id == branch.id) & Backport.state.in_(OPEN)
    opened = select_backports().where(is_open).order_by(Backport.id.desc()).limit(_SHOWN)
    missing_count = count(session, absent)
    open_count = count(session, select(Backport.id).where(is_open))
    sequels = [each for each in advice.for_branch(session, branch) if each.kind != "gap"]
    audited = verdicts.latest_audit(session, branch)
    audit = describe_verdict(session, audited) if audited else None
    pins, pins_condition = _pins(branch)
    conditions = [
        _tracked(branch, session.get(Tracker, branch.project)),
        _none_left("No fix is missing", missing_count, "to request or dismiss"),
        _none_left("No backport is open", open_count, "to merge or cancel"),
        _none_left("No revert or follow-up is due", len(sequels), "to request or dismiss"),
        *pins_condition,
        *_audit_condition(branch, audit),
    ]
    return BranchDetail.extend(
        branch,
        ready=all(condition.met for condition in conditions),
        conditions=conditions,
        policy=rules_of(branch).policy,
        has_lowerings=bool(rules_of(branch).lowerings),
        missing_count=missing_count,
        missing=fix_rows(session, missing, [branch]),
        open_count=open_count,
        open=session.scalars(opened).all(),
        advice=sequels[:_SHOWN],
        pins=pins,
        audit=audit,
        waivers=_decisions(session, Waiver, branch),
        overrides=_decisions(session, Override, branch),
    )


def notes_of(branch: Branch, tag: str | None) -> Notes:
    since, commits = notes.since(project_of(branch), branch, tag)
    markdown = "".join(f"- {code(note.subject)} ({note.commit[:12]})\n" for note in commits)
    return Notes.model_validate(
        {"branch": branch, "since": since, "commits": commits, "markdown": markdown}
    )


def _none_left(name: str, left: int, what: str) -> Condition:
    return Condition(name=name, met=not left, detail=f"{left:,} {what}." if left else "")


def _tracked(branch: Branch, tracker: Tracker | None) -> Condition:
    if not branch.active:
        detail = "It was deleted, or the configuration no longer names it."
    elif tracker and tracker.problem:
        detail = tracker.problem
    else:
        current = tracker and tracker.tips.get(branch.name) == branch.tip
        detail = "" if current else "Its newest commits are still being read."
    return Condition(name="Tracking is up to date", met=not detail, detail=detail)


def _pins(branch: Branch) -> tuple[dict[str, str], list[Condition]]:
    name = "Its pins can be read"
    try:
        pins = read_pins(project_of(branch), branch.tip)
    except CherrygateError as error:
        return {}, [Condition(name=name, met=False, detail=str(error))]
    return pins, [Condition(name=name, met=True, detail="")] if pins else []


def _audit_condition(branch: Branch, audit: VerdictDetail | None) -> list[Condition]:
    lowerings = rules_of(branch).lowerings
    if not (lowerings and lowerings.audit):
        return []
    detail = audit.explanation if audit and audit.stage == "done" else "It has not finished."
    return [Condition(name="The audit passes", met=bool(audit and audit.accepted), detail=detail)]


def _decisions(
    session: Session, table: type[Waiver | Override], branch: Branch
) -> Sequence[object]:
    rows = select(table).filter_by(branch_id=branch.id).order_by(table.id.desc())
    return session.scalars(rows).all()
