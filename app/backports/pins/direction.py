"""Where a pinned commit stands among the pinned project's release branches."""

from packaging.version import Version

from app.backports.mirrors import mirror_of
from app.backports.pins.config import PinConfig
from app.backports.pins.reading import version_at
from app.config.project import Project

_FORK = "refs/remotes/fork/"


def followed_branches(pin: PinConfig, branch: str, pinned: Project, commit: str) -> list[str]:
    """The release branches that a pin at `commit` may be following: one, unless that is unclear.

    It is worked out each time, because a pin can move to another series.
    """
    if branch in pin.follows:
        return [pin.follows[branch]]
    holding = list(filter(pinned.tracks, _branches_holding(pinned, commit)))
    series = len(holding) != 1 and _series(pinned, commit)
    if not series:
        return holding
    # A commit from before two branches parted is on both, and one that was rebased on neither.
    names = holding or filter(pinned.tracks, mirror_of(pinned).branches())
    return [name for name in names if _series(pinned, _FORK + name) == series] or holding


def has_landed(pin: PinConfig, pinned: Project, commit: str) -> bool:
    """Fetches before it says no, because the pin may be newer than the mirror."""

    def is_on_a_branch() -> bool:
        names = _branches_holding(pinned, commit)
        return any(pinned.tracks(name) or name in pin.follows.values() for name in names)

    if not is_on_a_branch():
        mirror_of(pinned).fetch("fork")
    return is_on_a_branch()


def only_in(project: Project, commit: str, other: str) -> list[str]:
    """The commits that `commit` has and `other` lacks, newest first. Rebased ones are in both."""
    options = ("--left-only", "--cherry-pick", "--no-merges")
    return mirror_of(project).repo.text("rev-list", *options, f"{commit}...{other}").split()


def _branches_holding(project: Project, commit: str) -> list[str]:
    options = ("--format=%(refname:lstrip=3)", f"--contains={commit}")
    return mirror_of(project).repo.text("for-each-ref", *options, _FORK).split()


def _series(project: Project, commit: str) -> tuple[int, ...] | None:
    version = version_at(project, commit)
    return Version(version).release[:2] if version else None
