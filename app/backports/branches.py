"""The release branches, and the names by which people mean them."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports.models import Branch


def active_branches(session: Session, project: str | None) -> list[Branch]:
    """Oldest release first. With no project, those of each in turn."""
    rows = select(Branch).where(Branch.active).order_by(Branch.project, Branch.rank, Branch.name)
    return list(session.scalars(rows.filter_by(project=project) if project else rows))


def release_tips(session: Session, project: str) -> dict[str, str]:
    return {branch.name: branch.tip for branch in active_branches(session, project)}


def meant_by(name: str, branches: Collection[str]) -> list[str]:
    """A pattern stands for its matches, and `2.9` for the one branch that ends in `/2.9`.

    Failing those, a version stands for the one that ends in it, such as `jaxlib-v2.9`.
    """
    endings = [branch for branch in branches if branch.endswith(f"/{name}")]
    if not endings and re.fullmatch(r"v?\d+(\.\d+)+", name):
        version = re.compile(rf"(^|[-_/])v?{re.escape(name.removeprefix('v'))}$")
        endings = list(filter(version.search, branches))
    matches = [branch for branch in branches if fnmatchcase(branch, name)]
    return matches or (endings if len(endings) == 1 else [])


def full_names(asked: Iterable[str], branches: Collection[str]) -> list[str]:
    """A name that means no branch is kept, for the answer to complain of."""
    return list(
        dict.fromkeys(full for name in asked for full in meant_by(name, branches) or [name])
    )
