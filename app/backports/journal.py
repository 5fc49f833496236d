"""The only way that a backport's state changes: by the table, under a lock, with an event."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.backports.models import Backport, Event
from app.backports.states import State, Trigger, following
from app.db import now
from app.github import outbox
from app.queue import send_after_commit

SERVICE = "cherrygate"
"""The actor of whatever no person did."""


def lock(session: Session) -> None:
    """Become the one writer of backports and verdicts, and forget what was read before.

    A decision reads many rows on several branches, and must see them all as they are.
    """
    session.connection()
    if session.info.get("locked") is session.get_transaction():
        return
    session.info["locked"] = session.get_transaction()
    if session.get_bind().dialect.name == "postgresql":
        with session.no_autoflush:
            session.execute(select(func.pg_advisory_xact_lock(func.hashtext("cherrygate gate"))))
    session.flush()
    session.expire_all()


def move(
    session: Session,
    backport: Backport,
    trigger: Trigger,
    reason: str,
    *,
    to: State | None = None,
    actor: str = SERVICE,
) -> None:
    backport.state = following(backport.state, trigger, to)
    backport.reason = reason
    backport.version += 1
    backport.updated_at = now()
    if trigger not in (Trigger.DECIDE, Trigger.LAND):
        backport.holds, backport.overridden = [], False
    note(session, backport, trigger, reason, actor=actor)
    if backport.state in (State.PICKING, State.PUSHING):
        advance(session, backport)


def note(
    session: Session, backport: Backport, action: str, detail: str, *, actor: str = SERVICE
) -> None:
    """Add to the event log, and have GitHub show the backport as it now is."""
    backport.stalled_at = None
    session.flush()
    session.add(
        Event(
            backport_id=backport.id,
            actor=actor,
            action=str(action),
            state=backport.state,
            detail=detail,
            candidate=backport.candidate,
            verdict_id=backport.verdict_id,
        )
    )
    outbox.changed(session, backport)


def advance(session: Session, backport: Backport) -> None:
    send_after_commit(session, "app.backports.tasks.advance", backport.id)
