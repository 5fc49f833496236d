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
    holding = _branches_holding(pinned, commit)
    series = len(holding) != 1 and _series(pinned, commit)
    if not series:
        return holding
    # A commit from before two branches parted is on both, and one that was rebased on neither.
    names = holding or filter(pinned.tracks, mirror_of(pinned).branches())
    return [name for name in names if _series(pinned, _FORK + name) == series] or holding


def has_landed(project: Project, commit: str) -> bool:
    """Fetches before it says no, because the pin may be newer than the mirror."""
    if not _branches_holding(project, commit):
        mirror_of(project).fetch("fork")
    return bool(_branches_holding(project, commit))


def only_in(project: Project, commit: str, other: str) -> list[str]:
    """The commits that `commit` has and `other` lacks, newest first. Rebased ones are in both."""
    options = ("--left-only", "--cherry-pick", "--no-merges")
    return mirror_of(project).repo.text("rev-list", *options, f"{commit}...{other}").split()


def _branches_holding(project: Project, commit: str) -> list[str]:
    mirror = mirror_of(project)
    tips = {name: tip for name, tip in mirror.branches().items() if project.tracks(name)}
    return [name for name, tip in tips.items() if mirror.repo.is_ancestor(commit, tip)]


def _series(project: Project, commit: str) -> tuple[int, ...] | None:
    version = version_at(project, commit)
    return Version(version).release[:2] if version else None
