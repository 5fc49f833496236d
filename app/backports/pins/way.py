"""A fix's way through the pins, for people to read."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from app.backports.models import Backport, Branch, Fix
from app.backports.pins.followers import Link, links_to
from app.backports.pins.presence import contains
from app.backports.pins.targets import target_of
from app.backports.states import ON_BRANCH, OPEN, State


@dataclass(frozen=True)
class Hop:
    """Where a fix stands for one branch that pins the fix's project."""

    branch: Branch
    follows: list[str]
    """The pinned project's branch, or each that it could be."""
    pinned_commit: str
    present: bool
    """Whether the pinned commit contains the fix."""
    backport: Backport | None
    """The fix's backport on the branch that the pin follows."""
    bump: Backport | None
    waits_for: str
    """A sentence. It is empty once the fix is present."""


def way_through_pins(session: Session, fix: Fix) -> list[Hop]:
    """It runs git, so give it a session that only reads."""
    return [_hop(session, fix, link) for link in links_to(session, fix.project)]


def _hop(session: Session, fix: Fix, link: Link) -> Hop:
    backport = next((b for b in fix.backports if [b.branch.name] == link.follows), None)
    bumps = [b for b in backport.bumps if b.branch is link.branch] if backport else []
    bump = max(bumps, key=lambda each: each.id, default=None)
    present = contains(link.commit, fix)
    waits_for = "" if present else _waits_for(session, link, backport, bump)
    return Hop(link.branch, link.follows, link.commit, present, backport, bump, waits_for)


def _waits_for(
    session: Session, link: Link, backport: Backport | None, bump: Backport | None
) -> str:
    if len(link.follows) != 1:
        return (
            f"{link.commit[:12]} does not tell which branch of {link.pinned.name} the pin follows. "
            "Name it in the pin's `follows`."
        )
    source = f"{link.follows[0]} of {link.pinned.name}"
    if not backport or backport.state is State.CANCELLED:
        return f"Request the fix on {source}."
    if backport.state not in ON_BRANCH:
        return f"Its backport to {source} must land first, and is {backport.state}."
    if bump and bump.state in OPEN:
        return f"The pin bump is {bump.state}. {bump.reason}".strip()
    if bump and bump.state is State.CANCELLED:
        return "The pin bump was cancelled. Retry it, or wait for the next one."
    if target := target_of(session, link):
        return target.obstacle or "The pin bump is not open yet."
    return f"The pinned commit is past its backport, and lacks it: it was reverted on {source}."
