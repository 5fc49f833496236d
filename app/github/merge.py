"""Merging a backport with GitHub's own squash, rebase or merge."""

from app.backports.mirrors import mirror_of
from app.backports.models import Backport
from app.config.project import Project
from app.github.client import Client
from app.github.connection import OutageError, RefusedError
from app.github.landed import landed_tip


def merge(project: Project, backport: Backport) -> str | None:
    """The commit that landed, or None if the base or the head is no longer the one gated.

    OutageError means that the caller should come again later.
    """
    assert project.github
    assert backport.pushed_head
    if not backport.pull_number:
        raise OutageError("The pull request is not open yet.")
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
