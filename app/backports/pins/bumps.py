"""Keeps one pin bump open on each branch whose pins lack a fix that has landed."""

import logging
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import actions, journal, picking
from app.backports.branches import active_branches
from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Branch, Fix
from app.backports.pins.followers import links_from, pinning_branches
from app.backports.pins.moving import move_pin
from app.backports.pins.targets import Target, target_of
from app.backports.rules import project_of
from app.backports.states import OPEN, State, Trigger
from app.config.project import Project
from app.db import reading, transaction
from kernels.cache import digest
from kernels.errors import CherrygateError

_LISTED = 100
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Bump:
    key: str
    """Equal for two bumps that make the same change. One that a person closed stays closed."""
    subject: str
    description: str
    commits: list[str]
    carries: list[int]


def follow(project: Project) -> None:
    """Bring up to date the bumps of this project's branches, and of those that pin it."""
    with reading() as session:
        branches = active_branches(session, project.name) + pinning_branches(session, project.name)
    for branch in branches:
        try:
            while not _reconcile(branch.id):
                log.debug("%s moved on while its pin bump was made.", branch.name)
        except CherrygateError as error:
            log.warning("No pin bump for %s %s: %s", branch.project, branch.name, error)


def _open_bump(session: Session, branch: Branch) -> Backport | None:
    rows = select(Backport).join(Backport.fix).where(Fix.kind == "bump", Backport.branch == branch)
    return session.scalar(rows.where(Backport.state.in_(OPEN)))


def _reconcile(branch_id: int) -> bool:
    """False if what it worked from changed in the meantime."""
    with reading() as session:
        branch = session.get_one(Branch, branch_id)
        current = _open_bump(session, branch)
        seen = branch.tip, _content(current)
        wanted = _plan(session, branch)
    if (wanted and (wanted.key, wanted.commits)) == seen[1]:
        return True
    with transaction() as session:
        journal.lock(session)
        branch = session.get_one(Branch, branch_id)
        current = _open_bump(session, branch)
        if (branch.tip, _content(current)) != seen:
            return False
        _apply(session, branch, current, wanted)
    return True


def _content(bump: Backport | None) -> tuple[str, list[str]] | None:
    return (bump.fix.key, bump.fix.commits) if bump else None


def _plan(session: Session, branch: Branch) -> _Bump | None:
    targets = [target for link in links_from(branch) if (target := target_of(session, link))]
    targets = [target for target in targets if not target.obstacle]
    if not targets:
        return None
    repo = mirror_of(project_of(branch)).repo
    commits = [branch.tip]
    for target in targets:
        commits.append(move_pin(repo, commits[-1], target.link, target.commit))
    blocked = select(Backport).filter_by(branch=branch, state=State.BLOCKED).order_by(Backport.id)
    dependents = [
        each
        for each in session.scalars(blocked)
        if not any(picking.unmet_needs(repo, each, commits[-1]))
    ]
    picked = [commit for each in dependents for commit in (*each.prerequisites, *each.fix.commits)]
    carries = [each.id for each in (*(b for t in targets for b in t.backports), *dependents)]
    moves = " and ".join(f"the {t.link.pinned.name} pin to {t.commit[:12]}" for t in targets)
    return _Bump(
        key=digest(branch.id, repo.changes(branch.tip, commits[-1]), picked, carries),
        subject=f"Move {moves}",
        description=_describe(targets, dependents),
        commits=list(dict.fromkeys([*commits[1:], *picked])),
        carries=carries,
    )


def _describe(targets: list[Target], dependents: list[Backport]) -> str:
    parts = []
    for target in targets:
        link = target.link
        parts.append(
            f"Moves {link.pin.path} from {link.commit[:12]} to {target.commit[:12]}, "
            f"on {link.follows[0]} of {link.pinned.name}."
        )
        others = target.others
        listed = mirror_of(link.pinned).repo.commits(others[:_LISTED])
        rest = [f"and {len(others) - _LISTED} more"] if others[_LISTED:] else []
        parts += _section("For these fixes", [each.fix.subject for each in target.backports])
        parts += _section("It also brings in", [f"{c.sha[:12]} {c.subject}" for c in listed] + rest)
    parts += _section("With these changes, which need it", [b.fix.subject for b in dependents])
    return "\n\n".join(parts)


def _section(heading: str, rows: list[str]) -> list[str]:
    return ["\n- ".join([f"{heading}:", *rows])] if rows else []


def _apply(
    session: Session, branch: Branch, current: Backport | None, wanted: _Bump | None
) -> None:
    if current and current.pushed_head not in (None, *current.written):
        return  # A person has pushed to it, so its content is theirs.
    earlier = wanted and session.scalar(
        select(Fix).filter_by(project=branch.project, key=wanted.key)
    )
    if not wanted or (earlier and not (current and current.fix is earlier)):
        # One that is being picked may yet turn out to have been merged.
        if current and current.state is not State.PICKING:
            journal.move(session, current, Trigger.CANCEL, "The pins need no move any more.")
        return
    if current:
        current.fix.key, current.fix.subject = wanted.key, wanted.subject
        current.fix.commits, current.fix.description = wanted.commits, wanted.description
        if not current.rejected_by:
            journal.move(session, current, Trigger.MOVE, "The pin bump has new content.")
    else:
        fix = Fix(
            project=branch.project,
            kind="bump",
            key=wanted.key,
            subject=wanted.subject,
            description=wanted.description,
            commits=wanted.commits,
            author=journal.SERVICE,
        )
        session.add(fix)
        session.flush()
        [current] = actions.request_fix(session, journal.SERVICE, fix, [branch])
    current.carries = list(session.scalars(select(Backport).where(Backport.id.in_(wanted.carries))))
