"""The order of release branches, and the fixes that an upgrade between them would lose."""

import re
from collections.abc import Sequence

from app.git.history.presence import State


def release_order(branch: str) -> tuple[bool, list[int], str]:
    """A sort key that puts the oldest release first, and branches with no version last."""
    version = re.search(r"\d+(?:\.\d+)+", branch)
    numbers = [int(number) for number in re.findall(r"\d+", version[0] if version else branch)]
    return not numbers, numbers, branch


def gaps(states: Sequence[str]) -> list[bool]:
    """For a fix's states in release order: which branches lack it although an older one has it."""
    first = states.index(State.PRESENT) if State.PRESENT in states else len(states)
    return [place > first and state == State.MISSING for place, state in enumerate(states)]
