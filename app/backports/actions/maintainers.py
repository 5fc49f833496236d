"""What only a maintainer decides: approvals, rejections, waivers and overrides."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from app.backports import changes, decisions, facts, findings, journal, targets, verdicts
from app.backports.findings import Breach
from app.backports.models import Approval, Backport, Branch, Fix, Override, Verdict, Waiver
from app.backports.states import GATED, State, Trigger
from app.errors import ConflictError
from app.github import outbox
from kernels.errors import InputError


def approve(
    session: Session, actor: str, backport: Backport, reason: str = "", *, commit: str | None = None
) -> None:
    """Count toward the policy's approvals, and release the holds that the backport now shows."""
    journal.lock(session)
    verdict = _verdict_of(backport, commit)
    if backport.state is State.REJECTED:
        raise ConflictError(f"It is rejected, and no approval changes that. {backport.reason}")
    assert backport.patch
    if "slowdown" in backport.holds:
        traded = [
            breach
            for each in (verdict, *backport.followers)
            for breach in findings.traded_slowdowns(facts.judged(session, each, backport))
        ]
        why = reason or "Approved as a trade-off."
        _waive(session, actor, why, traded, backport.branch, fix=backport.fix)
    backport.approvals.append(
        Approval(
            actor=actor, reason=reason, verdict=verdict, patch=backport.patch, holds=backport.holds
        )
    )
    journal.note(session, backport, "approve", reason, actor=actor)
    decisions.decide(session, backport)


def reject(session: Session, actor: str, backport: Backport, reason: str) -> None:
    """Until a retry, whatever moves. Earlier approvals are void."""
    reason = _required(reason)
    journal.lock(session)
    journal.move(session, backport, Trigger.REJECT, f"Rejected by {actor}: {reason}", actor=actor)
    backport.rejected_by = actor
    backport.approvals.clear()
    verdicts.supersede_unwanted(session)
    changes.follow_pins(session, backport.branch.project)


def waive(
    session: Session,
    actor: str,
    subject: Backport | Verdict,
    reason: str,
    *,
    lowering: str = "",
    kind: str | None = None,
    branches: Sequence[str] = (),
    commit: str | None = None,
) -> list[Waiver]:
    """Accept each blocking finding that matches, at its present size."""
    reason = _required(reason)
    journal.lock(session)
    backport = _backport_of(session, subject)
    verdict = _verdict_of(subject, commit)
    selector = f"{lowering.strip()}/{kind or ''}"
    breaches = [
        breach
        for each in ((verdict, *backport.followers) if subject is backport else (verdict,))
        for breach in findings.blocking(facts.judged(session, each, backport))
        if findings.names(selector, breach.lowering.key)
        and findings.of_named_kind(selector, breach.finding)
        and kind in (None, breach.finding.kind)
    ]
    if not breaches:
        raise ConflictError("No finding that blocks it matches, so there is nothing to waive.")
    if not backport:
        outbox.verdict_changed(session, verdict)
        return _waive(session, actor, reason, breaches, verdict.branch, commit=verdict.head)
    chosen = targets.matching(session, backport.branch.project, branches) if branches else []
    waivers = []
    for branch in dict.fromkeys([backport.branch, *chosen]):
        waivers += _waive(session, actor, reason, breaches, branch, fix=backport.fix)
    detail = f"{findings.describe_breaches(breaches)}: {reason}"
    for each in backport.fix.backports:
        if each is backport or each.branch in chosen:
            journal.note(session, each, "waive", detail, actor=actor)
    changes.fix_changed(session, backport.fix)
    return waivers


def override(
    session: Session,
    actor: str,
    subject: Backport | Verdict,
    reason: str,
    *,
    check: str | None = None,
    commit: str | None = None,
) -> Override:
    """Let one commit go on without an outside check, or despite an inconclusive verdict."""
    reason = _required(reason)
    journal.lock(session)
    backport = _backport_of(session, subject)
    verdict = _verdict_of(backport or subject, commit)
    if check:
        checks = facts.checks_of(session, verdict)
        if checks.get(check, "success") == "success":
            waited = ", ".join(name for name in checks if checks[name] != "success") or "none"
            raise ConflictError(f"It does not wait for a check {check!r}, but for: {waited}.")
    elif not any(
        facts.standing(session, each, backport).status == "inconclusive"
        for each in (verdict, *(backport.followers if backport else ()))
    ):
        raise ConflictError("Only an inconclusive verdict or an outside check can be overridden.")
    made = Override(
        actor=actor, reason=reason, branch=verdict.branch, commit=verdict.candidate, check=check
    )
    session.add(made)
    if backport:
        journal.note(session, backport, "override", f"{check or 'Verdict'}: {reason}", actor=actor)
    outbox.verdict_changed(session, verdict)
    decisions.decide_all(session, verdict)
    return made


def _waive(
    session: Session,
    actor: str,
    reason: str,
    breaches: Sequence[Breach],
    branch: Branch,
    *,
    fix: Fix | None = None,
    commit: str | None = None,
) -> list[Waiver]:
    waivers = [
        Waiver(
            actor=actor,
            reason=reason,
            branch=branch,
            fix=fix,
            commit=commit,
            lowering=lowering.key,
            kind=finding.kind,
            count=finding.count,
            severity=finding.severity,
        )
        for lowering, finding in breaches
    ]
    session.add_all(waivers)
    session.flush()
    return waivers


def _required(reason: str) -> str:
    if not reason.strip():
        raise InputError("Give a reason. It is recorded with your name.")
    return reason.strip()


def _backport_of(session: Session, subject: Backport | Verdict) -> Backport | None:
    if isinstance(subject, Backport):
        return subject
    return next((b for b in verdicts.backports_of(session, subject) if b.state in GATED), None)


def _verdict_of(subject: Backport | Verdict, commit: str | None = None) -> Verdict:
    """`commit` is the one that the actor looked at."""
    if isinstance(subject, Verdict):
        verdict = subject
    elif subject.verdict and subject.state in GATED:
        verdict = subject.verdict
    else:
        raise ConflictError(f"It has no candidate in the gate: its state is {subject.state}.")
    seen = (commit or "").strip().lower()
    if not verdict.head.startswith(seen) and not verdict.candidate.startswith(seen):
        raise ConflictError(f"The candidate is now {verdict.candidate[:12]}. Look at it again.")
    return verdict
