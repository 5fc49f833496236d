"""Where a pin should move: as far along the branch that it follows as its fixes need."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Branch, Fix
from app.backports.pins.direction import only_in
from app.backports.pins.followers import Link
from app.backports.pins.presence import contains
from app.backports.states import ON_BRANCH, State
from app.git.repository import Repository


@dataclass(frozen=True)
class Target:
    link: Link
    commit: str
    """Always one that the followed branch has."""
    backports: list[Backport]
    """The pinned project's backports that the move brings."""
    others: list[str]
    """The other commits that it brings, newest first."""
    obstacle: str
    """Why the pin must be left to a person, if it must."""


def target_of(session: Session, link: Link) -> Target | None:
    """None where the pin lacks nothing that was asked for, or follows no one branch."""
    rows = select(Branch).filter_by(project=link.pinned.name, active=True)
    sources = session.scalars(rows.where(Branch.name.in_(link.follows))).all()
    if len(sources) != 1:
        return None
    [source], repo = sources, mirror_of(link.pinned).repo
    ahead = _between(repo, link.commit, source.tip)
    if not ahead:
        return None

    def is_brought(fix: Fix) -> bool:
        return contains(source.tip, fix) and not contains(link.commit, fix)

    backports = [b for b in _on_branch(session, source, ahead) if b.landed or is_brought(b.fix)]
    unrequested = _needed(session, link) - {each.fix for each in backports}
    # What was on the branch before it was asked for has no commit of ours to stop at.
    wanted = {each.landed or source.tip for each in backports}
    wanted |= {source.tip} if any(map(is_brought, unrequested)) else set()
    if not wanted:
        return None
    commit = next(each for each in ahead if each in wanted)
    if not wanted <= set(_between(repo, link.commit, commit)):
        commit = source.tip
    ours = {each for backport in backports for each in _commits_of(repo, backport)}
    others = [each for each in only_in(link.pinned, commit, link.commit) if each not in ours]
    return Target(link, commit, backports, others, _obstacle(link, commit))


def _between(repo: Repository, old: str, new: str) -> list[str]:
    return repo.text("rev-list", "--topo-order", f"{old}..{new}").split()


def _commits_of(repo: Repository, backport: Backport) -> list[str]:
    """What it landed as. Other people's commits may lie between those and its base."""
    base, candidate, landed = backport.base, backport.candidate, backport.landed
    if not (base and candidate and landed):
        return [landed] if landed else []
    own = {(c.author, c.message) for c in repo.commits(_between(repo, base, candidate))}
    since = repo.commits(_between(repo, base, landed))
    return [landed, *(c.sha for c in since if (c.author, c.message) in own)]


def _on_branch(session: Session, source: Branch, commits: list[str]) -> list[Backport]:
    """The backports that landed as one of these commits, or were found to be in one."""
    seen_in = func.coalesce(Backport.landed, Backport.base)
    rows = (
        select(Backport.id, seen_in).filter_by(branch=source).where(Backport.state.in_(ON_BRANCH))
    )
    among = set(commits)
    found = [number for number, commit in session.execute(rows) if commit in among]
    return list(
        session.scalars(select(Backport).where(Backport.id.in_(found)).order_by(Backport.id))
    )


def _needed(session: Session, link: Link) -> set[Fix]:
    """The pinned project's fixes that backports of the following branch wait for."""
    blocked = session.scalars(select(Backport).filter_by(branch=link.branch, state=State.BLOCKED))
    return {fix for each in blocked for fix in each.fix.needs if fix.project == link.pinned.name}


def _obstacle(link: Link, commit: str) -> str:
    dropped = only_in(link.pinned, link.commit, commit)
    if not dropped:
        return ""
    return (
        f"Moving {link.pin.path} to {commit[:12]} would drop {len(dropped)} of the commits that "
        f"it has now, such as {dropped[0][:12]}. Move it by hand if that is meant."
    )
