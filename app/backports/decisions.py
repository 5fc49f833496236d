"""Applies the policy's decision to a backport."""

from sqlalchemy.orm import Session

from app.backports import facts, journal, policy, verdicts
from app.backports.models import Backport, Verdict
from app.backports.states import GATED, State, Trigger


def decide(session: Session, backport: Backport) -> policy.Decision | None:
    """The caller holds the lock. None means that the state is not the policy's to decide."""
    if backport.state not in GATED or backport.rejected_by:
        return None
    decision = policy.decide(facts.gather(session, backport))
    if decision.state is State.PICKING:
        journal.move(session, backport, Trigger.MOVE, decision.reason)
        return decision
    backport.holds, backport.overridden = list(decision.holds), decision.overridden
    if (decision.state, decision.reason) != (backport.state, backport.reason):
        journal.move(session, backport, Trigger.DECIDE, decision.reason, to=decision.state)
        if decision.merge:
            journal.advance(session, backport)
    return decision


def decide_all(session: Session, verdict: Verdict) -> None:
    for backport in verdicts.backports_of(session, verdict):
        decide(session, backport)


def run_again(session: Session, verdict: Verdict) -> None:
    verdicts.run_again(session, verdict)
    decide_all(session, verdict)
