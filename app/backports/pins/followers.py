"""Which release branches follow which, through their pins."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy.orm import Session

from app.backports.branches import active_branches
from app.backports.mirrors import mirror_of
from app.backports.models import Branch
from app.backports.pins.config import PinConfig
from app.backports.pins.direction import followed_branches
from app.backports.pins.reading import pinned_commit, read_pin
from app.config.file import config
from app.config.project import Project
from kernels.errors import InputError


@dataclass(frozen=True)
class Link:
    """A release branch's pin on a commit of another project."""

    branch: Branch
    pin: PinConfig
    pinned: Project
    commit: str
    follows: list[str]
    """The pinned project's branch, or each that it could be."""


def links_from(branch: Branch) -> Iterator[Link]:
    """A broken pin is left out. It makes every verdict on its own branch inconclusive."""
    project = config().project(branch.project)
    for pin in (pin for pin in project.pins if pin.project):
        with suppress(InputError):
            if name := read_pin(mirror_of(project).repo, branch.tip, pin):
                pinned, commit = config().project(pin.project), pinned_commit(pin, name)
                follows = followed_branches(pin, branch.name, pinned, commit)
                yield Link(branch, pin, pinned, commit, follows)


def links_to(session: Session, project_name: str) -> list[Link]:
    links = (link for b in pinning_branches(session, project_name) for link in links_from(b))
    return [link for link in links if link.pinned.name == project_name]


def pinning_branches(session: Session, project_name: str) -> list[Branch]:
    """The release branches of every project that pins this one."""
    projects = config().projects.values()
    names = [each.name for each in projects if any(p.project == project_name for p in each.pins)]
    return [branch for name in sorted(names) for branch in active_branches(session, name)]


def followers(session: Session, project: Project, branch_name: str) -> list[Branch]:
    """The branches whose compiler may one day be built from this branch."""
    links = links_to(session, project.name)
    following = (
        link.branch for link in links if link.pin.toolchain and branch_name in link.follows
    )
    return list(dict.fromkeys(following))
