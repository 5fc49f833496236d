"""What a commit pins."""

from contextlib import suppress

from app.backports.mirrors import mirror_of
from app.backports.pins import forms
from app.backports.pins.config import PinConfig
from app.backports.pins.presets import with_preset
from app.config.file import config
from app.config.project import Project
from app.git.mirror import Mirror
from app.git.objects import SUBMODULE, is_full_hash, is_hash
from app.git.repository import Repository, UnknownRevisionError
from kernels.errors import InputError


def read_pins(project: Project, commit: str) -> dict[str, str]:
    """Each pinned project with its full hash, and each pinned package with its version."""
    pins: dict[str, str] = {}
    for pin in project.pins:
        value = read_pin(mirror_of(project).repo, commit, pin)
        if value and pins.setdefault(pin.subject, value) != value:
            raise InputError(
                f"{pin.path} pins {pin.subject} at {value}, and another file at "
                f"{pins[pin.subject]}. Make them agree."
            )
    return pins


def read_pin(repo: Repository, commit: str, pin: PinConfig) -> str | None:
    """None where the commit has no such file."""
    if pin.form == "submodule":
        entry = repo.entries(commit, [pin.path]).get(pin.path)
        return entry.sha if entry and entry.mode == SUBMODULE else None
    content = repo.read_file(commit, pin.path)
    if content is None:
        return None
    value = forms.read(pin, content)
    return value if pin.package or is_full_hash(value) else pinned_commit(pin, value)


def pinned_commit(pin: PinConfig, name: str) -> str:
    """The full hash of a commit that the pinned project's mirror then has."""
    try:
        return find_commit(mirror_of(config().project(pin.project)), name)
    except UnknownRevisionError:
        raise InputError(
            f"{pin.path} names {name}, which is not one commit of {pin.project}. "
            "Pin the full hash of a commit that is pushed there."
        ) from None


def find_commit(mirror: Mirror, name: str) -> str:
    """Resolve a hash, fetching if the mirror lacks it. A name could have moved, so none will do."""
    if not is_hash(name):
        raise InputError(f"{name!r} is not a commit's hash.")
    with suppress(UnknownRevisionError):
        return mirror.repo.resolve(name)
    mirror.fetch("fork")
    return mirror.fetch_commit(name) if is_full_hash(name) else mirror.repo.resolve(name)


def version_at(project: Project, commit: str) -> str | None:
    """The version that a commit gives itself, where the project says how to tell."""
    path = with_preset(project.toolchain).version_source
    content = path and mirror_of(project).repo.read_file(commit, path)
    return forms.read_version(path, content) if path and content else None
