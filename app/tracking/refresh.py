"""Fetches a project, and makes its recorded branches agree with the fork's."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import changes, journal, moves
from app.backports.mirrors import mirror_of
from app.backports.models import Branch
from app.config.project import Project
from app.db import transaction
from app.git.history.releases import release_order
from app.git.mirror import Remote
from app.queue import send


def refresh(project: Project) -> None:
    """The fork comes first, so that its pushes are seen while upstream is out of reach."""
    mirror = mirror_of(project)
    remotes: list[Remote] = ["fork"] if project.upstream else ["fork", "upstream"]
    mirror.fetch(*remotes)
    with transaction() as session:
        journal.lock(session)
        heads = mirror.branches()
        _record_branches(session, project, heads)
        changes.heads_fetched(session, project, heads)
    try:
        if project.upstream:
            mirror.fetch("upstream")
    finally:
        send("app.tracking.tasks.survey", project.name)


def upstream_tip(project: Project) -> str | None:
    """As of the last fetch."""
    mirror, name = mirror_of(project), project.tracking.upstream_branch
    return mirror.branches("upstream").get(name) if name else mirror.upstream_head()


def _record_branches(session: Session, project: Project, heads: dict[str, str]) -> None:
    known = {b.name: b for b in session.scalars(select(Branch).filter_by(project=project.name))}
    names = sorted(filter(project.tracks, heads), key=release_order)
    moved: list[tuple[Branch, str | None]] = []
    for rank, name in enumerate(names):
        branch = known.pop(name, None) or Branch(project=project.name, name=name)
        if (branch.tip, branch.active) != (heads[name], True):
            moved.append((branch, branch.tip))
        branch.tip, branch.rank, branch.active = heads[name], rank, True
        session.add(branch)
    for branch in known.values():
        if branch.active:
            branch.active = False
            moved.append((branch, branch.tip))
    session.flush()
    for branch, old_tip in moved:
        moves.branch_moved(session, branch, old_tip)
