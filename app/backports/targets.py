"""From the names or patterns that a person types to release branches."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy.orm import Session

from app.backports.branches import active_branches, meant_by
from app.backports.mirrors import mirror_of
from app.backports.models import Branch
from app.config.project import Project
from app.db import reading
from app.tracking import refresh
from kernels.errors import InputError


def find(project: Project, names: Sequence[str]) -> list[int]:
    """The ids of the branches. It fetches if one is unknown, or is known to have moved."""
    with suppress(InputError), reading() as session:
        found, heads = matching(session, project.name, names), mirror_of(project).branches()
        if all(heads.get(branch.name) == branch.tip for branch in found):
            return [branch.id for branch in found]
    refresh.refresh(project)
    with reading() as session:
        return [branch.id for branch in matching(session, project.name, names)]


def matching(session: Session, project: str, names: Sequence[str]) -> list[Branch]:
    """No names mean all."""
    branches = active_branches(session, project)
    if not branches:
        raise InputError(f"No branch of {project} matches `branches` in the configuration.")
    chosen: set[str] = set()
    for name in (name.strip().removeprefix("refs/heads/") for name in names):
        if not (found := meant_by(name, [each.name for each in branches])):
            known = ", ".join(each.name for each in branches[-12:])
            raise InputError(f"{project} has no release branch {name!r}. The newest are: {known}.")
        chosen.update(found)
    return [each for each in branches if each.name in chosen or not names]
