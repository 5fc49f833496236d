"""Release branches as people name them in labels and comments."""

from collections.abc import Collection, Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports.models import Branch
from app.backports.naming import meant_by


def release_tips(session: Session, project: str) -> dict[str, str]:
    active = select(Branch.name, Branch.tip).filter_by(project=project, active=True)
    return dict(session.execute(active).all())


def full_names(asked: Iterable[str], branches: Collection[str]) -> list[str]:
    """A name that means no branch is kept, for the answer to complain of."""
    return list(
        dict.fromkeys(full for name in asked for full in meant_by(name, branches) or [name])
    )
