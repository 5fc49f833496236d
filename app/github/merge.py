"""Merging a backport with GitHub's own squash, rebase or merge."""

from sqlalchemy.orm import Session

from app.backports.mirrors import mirror_of
from app.backports.models import Backport
from app.config.project import Project
from app.github.client import Client
from app.github.connection import RefusedError
from app.github.landed import landed_tip
from app.github.models import ShownPull


def is_ready(session: Session, backport: Backport) -> bool:
    """Branch protection refuses a merge until GitHub has been told that the gate passed."""
    shown = session.get(ShownPull, backport.id)
    return bool(shown and not shown.draft and shown.passed == backport.pushed_head)


def merge(project: Project, backport: Backport) -> str | None:
    """The commit that landed, or None if the base or the head is no longer the one gated."""
    assert project.github
    assert backport.pushed_head
    assert backport.pull_number
    client, mirror = Client(project.github), mirror_of(project)
    pull = client.pull(backport.pull_number)
    if pull and pull.merged_at:
        return landed_tip(mirror, "fork", pull)
    if not pull or pull.base.ref != backport.branch.name:
        return None
    # GitHub checks the head but not the base, so that is looked at as late as can be.
    mirror.fetch("fork")
    if mirror.branches().get(backport.branch.name) != backport.base:
        return None
    try:
        landed = client.merge(pull.number, backport.pushed_head, project.github.merge_method)
    except RefusedError as error:
        if error.status == 409:
            return None
        raise
    return mirror.fetch_commit(landed, "fork")
