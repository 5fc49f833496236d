"""The order of release branches, and the fixes that an upgrade between them would lose."""

import re
from collections.abc import Sequence

from app.git.history.presence import State


def release_order(branch: str) -> tuple[bool, list[int], str]:
    """A sort key that puts the oldest release first, and branches with no version last."""
    version = re.search(r"\d+(?:\.\d+)+", branch)
    numbers = [int(number) for number in re.findall(r"\d+", version[0] if version else branch)]
    return not numbers, numbers, branch


def gaps(cells: Sequence[tuple[str, str | None]]) -> list[bool]:
    """From a fix's state and commit on each branch, in release order: which branches lack it
    although an older one took it. With no commit, the older one may never have needed it."""
    took = (
        place for place, (state, commit) in enumerate(cells) if state == State.PRESENT and commit
    )
    first = next(took, len(cells))
    return [place > first and state == State.MISSING for place, (state, _) in enumerate(cells)]
