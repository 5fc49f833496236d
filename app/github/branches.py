"""Release branches as people name them in labels and comments."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports.models import Branch


def release_tips(session: Session, project: str) -> dict[str, str]:
    active = select(Branch.name, Branch.tip).filter_by(project=project, active=True)
    return dict(session.execute(active).all())


def full_names(asked: Iterable[str], branches: Collection[str]) -> list[str]:
    """A pattern stands for its matches, and `2.8` for the one branch that ends in `/2.8`."""
    names = []
    for name in asked:
        endings = [branch for branch in branches if branch.endswith(f"/{name}")]
        matches = [branch for branch in branches if fnmatchcase(branch, name)]
        names += matches or (endings if len(endings) == 1 else [name])
    return list(dict.fromkeys(names))
