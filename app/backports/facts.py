"""Gathers from the database what the policy decides on."""

from collections.abc import Sequence

from sqlalchemy import and_, false, or_, select
from sqlalchemy.orm import Session

from app.backports import findings, verdicts
from app.backports.findings import Judged, Standing
from app.backports.models import Approval, Backport, OutsideCheck, Override, Verdict, Waiver
from app.backports.policy import Check, Consent, Facts, checks_standing
from app.backports.rules import contracts_of, rules_of


def gather(session: Session, backport: Backport) -> Facts:
    verdict, branch = backport.verdict, backport.branch
    assert verdict
    every = [verdict, *backport.followers]
    together = [backport, *(backport.carries if backport.fix.kind == "bump" else ())]
    alongside = [each for each in together if each.branch is branch]
    repairs = [selector for each in alongside for selector in each.fix.repairs]
    audit = verdicts.latest_audit(session, branch) if repairs else None
    return Facts(
        policy=rules_of(branch).policy,
        verdicts=[judged(session, each, backport) for each in every],
        current=verdict.candidate == backport.candidate and all(map(_is_current, every)),
        origin=backport.origin,
        pushed=backport.pushed_head == backport.candidate,
        checks=checks_of(session, verdict),
        approvals=[Consent(each.actor, each.holds) for each in valid_approvals(backport)],
        repairs=repairs,
        audit=audit.report if audit else None,
        edits=verdict.edits,
        pin_problems=verdict.pin_problems,
        reverted_by=[each.fix.reverted_by for each in together if each.fix.reverted_by],
        dropped=backport.landed is not None,
    )


def standing(session: Session, verdict: Verdict, backport: Backport | None = None) -> Standing:
    """A verdict with its waivers and overrides.

    CI acts on this, so a suspect pin or an untested change is inconclusive here, whether or not
    a maintainer has released the hold that it put on a backport.
    """
    seen = judged(session, verdict, backport)
    found = findings.standing(seen)
    if verdict.trial_pins or not found.accepted:
        return found
    doubts = list(verdict.pin_problems)
    if not seen.report:
        outside = checks_standing(checks_of(session, verdict))
        found = Standing(outside.status, f"{found.summary} {outside.summary}".strip())
        if seen.policy.checks is None:
            doubts.append("The project has no lowerings, and its policy names no outside checks.")
    if not doubts or not found.accepted:
        return found
    if seen.overridden:
        return Standing("overridden", " ".join(["Overridden, not proved.", *doubts]))
    return Standing("inconclusive", " ".join(doubts))


def judged(session: Session, verdict: Verdict, backport: Backport | None) -> Judged:
    done = verdict.stage == "done"
    own = backport.verdict if backport and verdict.trial_pins else verdict
    assert own
    return Judged(
        policy=rules_of(verdict.branch).policy,
        stage=verdict.stage,
        outcome=verdict.outcome,
        summary=verdict.summary,
        report=verdict.report if done else None,
        waivers=waivers_of(session, verdict, backport) if verdict.outcome == "fail" else (),
        overridden=done and None in _overridden(session, own),
        follower=f"{verdict.branch.project} {verdict.branch.name}" if verdict.trial_pins else "",
    )


def waivers_of(
    session: Session, verdict: Verdict, backport: Backport | None = None
) -> Sequence[Waiver]:
    """Those for the commit, for the backport's fix, and for each fix that a pin bump carries."""
    commit = Waiver.commit == verdict.head
    # A follower's head is its branch's tip, and what was waived there was not this change.
    covered = [false() if verdict.trial_pins else and_(commit, Waiver.branch == verdict.branch)]
    for each in (backport, *backport.carries) if backport else ():
        covered.append(and_(Waiver.fix_id == each.fix_id, Waiver.branch_id == each.branch_id))
    return session.scalars(select(Waiver).where(or_(*covered)).order_by(Waiver.id)).all()


def checks_of(session: Session, verdict: Verdict) -> dict[str, Check]:
    """The state of each outside check that the policy names."""
    named = rules_of(verdict.branch).policy.checks
    if not named:
        return {}
    rows = select(OutsideCheck).filter_by(project=verdict.branch.project, commit=verdict.head)
    states: dict[str | None, Check] = {row.name: row.state for row in session.scalars(rows)}
    for name in _overridden(session, verdict):
        if states.get(name) != "success":
            states[name] = "overridden"
    return {name: states.get(name, "pending") for name in named}


def valid_approvals(backport: Backport) -> list[Approval]:
    """Those given for this verdict, or for the same patch, pins, contracts and fingerprints."""
    verdict = backport.verdict
    return [
        each
        for each in backport.approvals
        if verdict
        and each.patch == backport.patch
        and (each.verdict is verdict or _same_code(each.verdict, verdict))
    ]


def _same_code(one: Verdict, other: Verdict) -> bool:
    return one.fingerprints is not None and (one.fingerprints, one.pins, one.contracts) == (
        other.fingerprints,
        other.pins,
        other.contracts,
    )


def _is_current(verdict: Verdict) -> bool:
    branch = verdict.branch
    return (
        branch.active
        and verdict.stage != "superseded"
        and verdict.base == branch.tip
        and verdict.contracts == contracts_of(branch)
    )


def _overridden(session: Session, verdict: Verdict) -> set[str | None]:
    """The overridden outside checks, and None if the verdict itself is."""
    rows = select(Override.check).filter_by(branch_id=verdict.branch_id, commit=verdict.candidate)
    return set(session.scalars(rows))
