"""A maintainer's decision that a branch does not need a fix."""

from sqlalchemy.orm import Session

from app.backports import actions, journal
from app.backports.models import Branch, Fix
from app.backports.rules import project_of
from app.backports.states import OPEN
from app.db import now
from app.errors import ConflictError
from app.tracking import presence
from app.tracking.models import Presence
from kernels.errors import InputError


def dismiss(session: Session, actor: str, fix: Fix, branch: Branch, reason: str) -> Presence:
    """An open backport is cancelled. No rule requests the fix there again, but a person may."""
    if not (reason := reason.strip()):
        raise InputError("Give a reason. It is recorded with your name.")
    cell = _cell(session, fix, branch)
    if cell.state == "present":
        raise ConflictError(f"{branch.name} has this fix, so there is nothing to dismiss.")
    cell.dismissed_by, cell.dismissed_reason, cell.dismissed_at = actor, reason, now()
    for backport in fix.backports:
        if backport.branch_id == branch.id and backport.state in OPEN:
            actions.cancel(session, actor, backport, f"Dismissed: {reason}")
    return cell


def restore(session: Session, fix: Fix, branch: Branch) -> Presence:
    cell = _cell(session, fix, branch)
    cell.dismissed_by = cell.dismissed_reason = cell.dismissed_at = None
    return cell


def _cell(session: Session, fix: Fix, branch: Branch) -> Presence:
    journal.lock(session)
    if branch.project != fix.project or not branch.active:
        raise InputError(f"{branch.name} is not a release branch of {fix.project}.")
    if not session.get(Presence, (fix.id, branch.id)):
        found = presence.on_tip(project_of(branch), fix, branch.tip)
        presence.store(session, branch.id, {fix.id: found})
    return session.get_one(Presence, (fix.id, branch.id))
