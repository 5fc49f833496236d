"""What a branch should take next because of what it already has, or an older branch has."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.backports.models import Backport, Branch, Fix
from app.backports.states import ON_BRANCH
from app.tracking.models import Presence, Sequel

_TEXTS = {
    "revert": "{branch} has this fix, and upstream reverted it: {subject}",
    "partial_revert": "{branch} has this fix, and upstream reverted part of it: {subject}",
    "reland": "{branch} has this fix, and upstream replaced it with another form: {subject}",
    "follow_up": "{branch} has this fix, but not its follow-up: {subject}",
    "gap": "An older branch has this fix, so an upgrade to {branch} would lose it.",
}
_LANDED = select(Backport.id).where(
    Backport.fix_id == Presence.fix_id,
    Backport.branch_id == Presence.branch_id,
    Backport.state.in_(ON_BRANCH),
)
_OPEN = Presence.dismissed_at.is_(None) & ~_LANDED.exists()


class Advice(NamedTuple):
    kind: str
    fix_id: int
    branch_id: int
    take_fix_id: int
    """The fix to request for the branch. Dismissing it there silences the advice."""
    text: str


def for_fixes(session: Session, fix_ids: Collection[int]) -> list[Advice]:
    sequels = _sequels(session, Sequel.fix_id.in_(fix_ids))
    return sequels + _gaps(session, Presence.fix_id.in_(fix_ids))


def for_branch(session: Session, branch: Branch) -> list[Advice]:
    return _sequels(session, Branch.id == branch.id) + _gaps(
        session, Presence.branch_id == branch.id
    )


def _sequels(session: Session, chosen: ColumnElement[bool]) -> list[Advice]:
    """Sequels are few and cells are many, so cells are only ever looked up by their key."""
    cell = select(Presence.fix_id).where(Presence.branch_id == Branch.id)
    took = cell.where(Presence.fix_id == Sequel.fix_id, Presence.commit.is_not(None))
    lacks = cell.where(Presence.fix_id == Sequel.sequel_id, Presence.state == "missing", _OPEN)
    query = (
        select(Sequel.kind, Sequel.fix_id, Branch.id, Fix.id, Branch.name, Fix.subject)
        .select_from(Sequel)
        .join(Fix, Fix.id == Sequel.sequel_id)
        .join(Branch, (Branch.project == Fix.project) & Branch.active)
        .where(chosen, took.where(Presence.state != "reverted").exists(), lacks.exists())
        .order_by(Sequel.fix_id.desc(), Branch.rank, Sequel.sequel_id)
    )
    return [
        Advice(kind, fix, branch, take, _TEXTS[kind].format(branch=name, subject=subject))
        for kind, fix, branch, take, name, subject in session.execute(query)
    ]


def _gaps(session: Session, chosen: ColumnElement[bool]) -> list[Advice]:
    query = select(Presence.fix_id, Branch.id, Branch.name).select_from(Presence).join(Branch)
    query = query.where(chosen, Presence.gap, Branch.active, _OPEN)
    return [
        Advice("gap", fix, branch, fix, _TEXTS["gap"].format(branch=name))
        for fix, branch, name in session.execute(query.order_by(Presence.fix_id.desc()))
    ]
