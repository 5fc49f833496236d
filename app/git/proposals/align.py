"""Finds what corresponds in two sequences, and merges two sets of edits to one sequence."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

Pair = tuple[int, int]
MOST_CELLS = 250_000


class Edit(NamedTuple):
    """The base's items `start:end` became `new`."""

    start: int
    end: int
    new: tuple[str, ...]


class Overlap(NamedTuple):
    """The edits of both sides to the base's items `start:end`. One side may have none."""

    start: int
    end: int
    ours: list[Edit]
    theirs: list[Edit]

    def sides(self, base: Sequence[str]) -> tuple[list[str], list[str]]:
        """What each side made of those items."""
        span = self.start, self.end
        return apply(base, self.ours, *span), apply(base, self.theirs, *span)


def apply(
    base: Sequence[str], edits: Iterable[Edit], start: int = 0, end: int | None = None
) -> list[str]:
    """`base[start:end]` after `edits`, which lie in it, in order."""
    result: list[str] = []
    for edit in edits:
        result += [*base[start : edit.start], *edit.new]
        start = edit.end
    return [*result, *base[start:end]]


def anchors(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """The longest ordered run of items that occur once on each side, as in patience diff."""
    place = _unique_places(new)
    origin = {place[item]: i for item, i in _unique_places(old).items() if item in place}
    if sorted(origin) == list(origin):  # Nothing has moved, as is usual.
        return list(zip(origin.values(), origin, strict=True))
    ends: list[int] = []
    before: dict[int, int] = {}
    for j in origin:
        length = bisect_left(ends, j)
        before[j] = ends[length - 1] if length else -1
        ends[length : length + 1] = [j]
    run = []
    j = ends[-1] if ends else -1
    while j >= 0:
        run.append((origin[j], j))
        j = before[j]
    return run[::-1]


def _unique_places(items: Sequence[str]) -> dict[str, int]:
    places = dict(zip(items, count()))
    for item, times in Counter(items).items():
        if times > 1:
            del places[item]
    return places


def best_pairs(
    weight: Callable[[int, int], float], old_cuts: Sequence[float], new_cuts: Sequence[float]
) -> list[Pair]:
    """The ordered pairs of greatest weight, less the cost of each place where a gap opens or ends.

    A list of cuts has a cost for the place before each item, and one for the end. Items whose
    weight is zero are never paired.
    """
    never = float("-inf")
    rows, columns = len(old_cuts), len(new_cuts)
    paired = [[never] * columns for _ in range(rows)]
    gapped = [[never] * columns for _ in range(rows)]
    paired[0][0] = 0
    for i in range(rows):
        here, gaps, above, left = paired[i], gapped[i], gapped[i - 1], never
        for j in range(columns):
            cut = old_cuts[i] + new_cuts[j]
            left = gaps[j] = max(left, above[j], here[j] - cut)
            if i + 1 < rows and j + 1 < columns and (gain := weight(i, j)):
                paired[i + 1][j + 1] = gain + max(here[j], left - cut)

    pairs = []
    i, j = rows - 1, columns - 1
    while i and j:
        if paired[i][j] < (score := gapped[i][j]) - old_cuts[i] - new_cuts[j]:
            while paired[i][j] - (old_cuts[i] + new_cuts[j]) != score:
                i, j = (i - 1, j) if i and gapped[i - 1][j] == score else (i, j - 1)
        if i and j:
            i, j = i - 1, j - 1
            pairs.append((i, j))
    return pairs[::-1]


def gaps(pairs: Iterable[Pair], old_size: int, new_size: int) -> Iterator[tuple[range, range]]:
    """What lies between the pairs, on each side."""
    old_at = new_at = 0
    for i, j in [*pairs, (old_size, new_size)]:
        if i > old_at or j > new_at:
            yield range(old_at, i), range(new_at, j)
        old_at, new_at = i + 1, j + 1


def overlaps(ours: Iterable[Edit], theirs: Iterable[Edit]) -> list[Overlap]:
    """Group edits that share an item, or insert at one place. Touching is not overlapping."""
    groups: list[Overlap] = []
    for edit, side in sorted([*((e, 0) for e in ours), *((e, 1) for e in theirs)]):
        last = groups[-1] if groups else None
        if last and (edit.start < last.end or last.start == edit.end):
            group = groups[-1] = last._replace(end=max(last.end, edit.end))
        else:
            groups.append(group := Overlap(edit.start, edit.end, [], []))
        (group.theirs if side else group.ours).append(edit)
    return groups
