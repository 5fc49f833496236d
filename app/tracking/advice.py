"""What a branch should take next because of what it already has, or an older branch has."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, aliased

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


class Advice(NamedTuple):
    kind: str
    fix_id: int
    branch_id: int
    take_fix_id: int
    """The fix to request for the branch. Dismissing it there silences the advice."""
    text: str


def for_fixes(session: Session, fix_ids: Collection[int]) -> list[Advice]:
    return _advice(session, Presence.fix_id.in_(fix_ids))


def for_branch(session: Session, branch: Branch) -> list[Advice]:
    return _advice(session, Presence.branch_id == branch.id)


def _advice(session: Session, cells: ColumnElement[bool]) -> list[Advice]:
    """Sequels first, and the newest fix first within each kind."""
    here = select(Presence.fix_id, Branch.id, Branch.name).join(Branch).where(cells, Branch.active)
    later = aliased(Presence)
    sequels = (
        here.add_columns(Sequel.kind, Fix.id, Fix.subject)
        .join(Sequel, Sequel.fix_id == Presence.fix_id)
        .join(Fix, Fix.id == Sequel.sequel_id)
        .join(later, (later.fix_id == Fix.id) & (later.branch_id == Branch.id))
        .where(Presence.state.in_(["present", "likely"]), later.state == "missing")
        .where(Presence.commit.is_not(None), _is_open(later))
        .order_by(Presence.fix_id.desc(), Branch.rank, Fix.id)
    )
    gaps = here.where(Presence.state == "missing", Presence.gap, _is_open(Presence))
    return [
        Advice(kind, fix, branch_id, take, _TEXTS[kind].format(branch=name, subject=subject))
        for fix, branch_id, name, kind, take, subject in session.execute(sequels)
    ] + [
        Advice("gap", fix, branch_id, fix, _TEXTS["gap"].format(branch=name))
        for fix, branch_id, name in session.execute(gaps.order_by(Presence.fix_id.desc()))
    ]


def _is_open(cell: type[Presence]) -> ColumnElement[bool]:
    landed = select(Backport.id).where(
        Backport.fix_id == cell.fix_id,
        Backport.branch_id == cell.branch_id,
        Backport.state.in_(ON_BRANCH),
    )
    return cell.dismissed_at.is_(None) & ~landed.exists()
