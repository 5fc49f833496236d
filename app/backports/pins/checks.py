"""What a maintainer must look at before a change to a pin is approved."""

from collections.abc import Iterator

from packaging.version import Version

from app.backports.mirrors import mirror_of
from app.backports.pins import forms
from app.backports.pins.config import PinConfig
from app.backports.pins.direction import has_landed, only_in
from app.backports.pins.reading import pinned_commit, read_pin, version_at
from app.config.file import config
from app.config.project import Project
from app.git.repository import Repository
from kernels.errors import InputError


def pin_problems(project: Project, base: str, candidate: str) -> list[str]:
    """Only pins whose files the candidate changes are looked at."""
    if not project.pins:
        return []
    repo = mirror_of(project).repo
    changed = {change.path for change in repo.changes(base, candidate)}
    problems: list[str] = []
    for pin in project.pins:
        if changed & {pin.path, pin.version_file, *pin.companions}:
            try:
                problems += _problems(repo, pin, base, candidate)
            except InputError as error:
                problems.append(str(error))
    return problems


def _problems(repo: Repository, pin: PinConfig, base: str, candidate: str) -> Iterator[str]:
    new = read_pin(repo, candidate, pin)
    try:
        old = read_pin(repo, base, pin)
    except InputError:
        old = None  # The candidate may be what mends the file.
    if not new:
        yield from [f"The pin {pin.path} is removed."] if old else []
    elif pin.package:
        if old and Version(new) < Version(old):
            yield f"{pin.path} moves {pin.package} backwards, from {old} to {new}."
    else:
        pinned, new = config().project(pin.project), pinned_commit(pin, new)
        if new != old:
            yield from _move_problems(pin, pinned, old, new)
        if old and new != old:
            yield from _left_behind(repo, pin, base, candidate, old)
        yield from _version_problems(repo, pin, candidate, version_at(pinned, new))


def _move_problems(pin: PinConfig, pinned: Project, old: str | None, new: str) -> Iterator[str]:
    if not has_landed(pin, pinned, new):
        yield (
            f"{pin.path} names {new[:12]}, which is on no release branch of {pinned.name}. "
            "Pin the commit that landed: a squash merge gives it a new hash."
        )
    if old and (dropped := only_in(pinned, pinned_commit(pin, old), new)):
        yield (
            f"{pin.path} moves backwards or to another series: {new[:12]} lacks "
            f"{len(dropped)} of the commits of {old[:12]}, such as {dropped[0][:12]}."
        )


def _left_behind(
    repo: Repository, pin: PinConfig, base: str, candidate: str, old: str
) -> Iterator[str]:
    for path in pin.companions:
        if old.encode() in (repo.read_file(candidate, path) or b""):
            yield f"{path} still names {old[:12]}. Move it with {pin.path}."
    before, after = (
        forms.read_checksum(pin, repo.read_file(commit, pin.path) or b"")
        for commit in (base, candidate)
    )
    if after and after == before:
        yield f"{pin.path} has a new commit and the old checksum. Move them together."


def _version_problems(
    repo: Repository, pin: PinConfig, candidate: str, expected: str | None
) -> Iterator[str]:
    if pin.version_file and (content := repo.read_file(candidate, pin.version_file)) is not None:
        stated = forms.read_version(pin.version_file, content)
        if expected and Version(stated).release != Version(expected).release:
            yield f"{pin.version_file} says {stated}, but the pinned commit is of {expected}."
