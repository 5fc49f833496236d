"""Verdict rows: one for each set of exact commits and contracts, and their stages."""

from collections.abc import Mapping, Sequence

from sqlalchemy import exists, or_, select
from sqlalchemy.orm import Session

from app.backports import findings
from app.backports.models import Backport, Branch, Stage, Verdict, followers
from app.backports.rules import contracts_of, rules_of
from app.backports.states import OPEN
from app.db import now
from app.github import outbox
from app.jobs.models import Job, Wait
from app.jobs.routing import Fleet
from app.jobs.submission import Waiter, release
from app.queue import send_after_commit
from kernels.cache import digest

TASK = "app.backports.tasks.judge"
UNFINISHED: tuple[Stage, ...] = ("queued", "compiling", "sweeping")

_WAITING = Backport.state.in_(OPEN) & Backport.rejected_by.is_(None)
WANTED = Branch.active & or_(
    exists().where(Backport.verdict_id == Verdict.id, _WAITING),
    exists().where(
        followers.c.verdict_id == Verdict.id, followers.c.backport_id == Backport.id, _WAITING
    ),
    Verdict.follow_until.is_not(None),
    Verdict.base.is_(None) & (Verdict.head == Branch.tip),
)
"""An open backport, an asker or an audit waits for it. The query must join its branch."""


def ensure(
    session: Session,
    branch: Branch,
    head: str,
    base: str | None,
    *,
    trial: Mapping[str, tuple[str, str]] = {},
) -> Verdict:
    """`trial` puts commits of pinned projects in place of the pins: (the base's, the head's)."""
    contracts = contracts_of(branch)
    key = digest(branch.id, head, base, contracts, trial)
    verdict = session.scalar(select(Verdict).filter_by(key=key))
    if not verdict:
        verdict = Verdict(
            key=key,
            branch=branch,
            head=head,
            candidate=head,
            base=base,
            contracts=contracts,
            base_trial_pins={name: old for name, (old, _) in trial.items()},
            trial_pins={name: new for name, (_, new) in trial.items()},
        )
        session.add(verdict)
        session.flush()
        _start(session, verdict)
    elif verdict.stage == "superseded":
        run_again(session, verdict)
    return verdict


def run_again(session: Session, verdict: Verdict) -> None:
    release(session, waiter(verdict))
    verdict.attempt += 1
    verdict.stage, verdict.outcome, verdict.summary = "queued", None, ""
    verdict.report = verdict.work = verdict.fingerprints = None
    verdict.timings, verdict.updated_at = {}, now()
    _start(session, verdict)


def enter(session: Session, verdict: Verdict, stage: Stage, summary: str = "") -> None:
    if (stage, summary) == (verdict.stage, verdict.summary):
        return
    if stage != verdict.stage:
        spent = (now() - verdict.updated_at).total_seconds()
        verdict.timings = {**verdict.timings, verdict.stage: round(spent, 3)}
        verdict.stage, verdict.updated_at = stage, now()
    verdict.summary = summary
    outbox.verdict_changed(session, verdict)


def supersede(session: Session, verdict: Verdict) -> None:
    release(session, waiter(verdict))
    enter(session, verdict, "superseded", "What it was asked about has moved on.")


def supersede_unwanted(session: Session) -> None:
    unfinished = select(Verdict).join(Branch).where(Verdict.stage.in_(UNFINISHED))
    for verdict in session.scalars(unfinished.where(~WANTED)).all():
        supersede(session, verdict)


def has_gaps(verdict: Verdict) -> bool:
    """Whether running it again, with another worker or a mended toolchain, could say more."""
    report = verdict.report
    return bool(report and findings.gaps(report, rules_of(verdict.branch).policy))


def provable_now(session: Session) -> list[Verdict]:
    """Those left inconclusive that lacked a worker, or a grade of evidence, now on offer."""
    fleet = Fleet.load(session)
    rows = (
        select(Verdict, Job.target, Job.queue, Job.grade)
        .join(Verdict.branch)
        .join(Wait, (Wait.task == TASK) & (Wait.argument == Verdict.id))
        .join(Job, Job.id == Wait.job_id)
        .where(Verdict.outcome == "inconclusive", WANTED)
    )
    found = []
    for verdict, target, queue, grade in session.execute(rows):
        route = fleet.route(target, verdict.allowed)
        if route.queue and (not queue or (route.grade or 0) > (grade or 0)):
            found.append(verdict)
    return list(dict.fromkeys(found))


def waiter(verdict: Verdict) -> Waiter:
    return Waiter(TASK, verdict.id, background=verdict.base is None)


def backports_of(session: Session, verdict: Verdict) -> Sequence[Backport]:
    """The backports whose own verdict this is, or whose candidate it tries on a follower."""
    through_pin = select(followers.c.backport_id).filter_by(verdict_id=verdict.id)
    match = Backport.id.in_(through_pin) if verdict.trial_pins else Backport.verdict == verdict
    return session.scalars(select(Backport).where(match).order_by(Backport.id)).all()


def latest(session: Session, branch: Branch, head: str) -> Verdict | None:
    """The verdict on a commit against the newest base that it was asked about."""
    rows = select(Verdict).filter_by(branch=branch, head=head).where(Verdict.base != head)
    followed_first = Verdict.follow_until.is_(None)
    return session.scalar(rows.order_by(followed_first, Verdict.id.desc()).limit(1))


def latest_audit(session: Session, branch: Branch) -> Verdict | None:
    rows = select(Verdict).filter_by(branch=branch, base=None).where(Verdict.stage != "superseded")
    return session.scalar(rows.order_by(Verdict.id.desc()).limit(1))


def _start(session: Session, verdict: Verdict) -> None:
    send_after_commit(session, TASK, verdict.id)
    outbox.verdict_changed(session, verdict)
