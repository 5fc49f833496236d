"""Merges two edits to the same lines, token by token."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from app.git.proposals.align import MOST_CELLS, Edit, Overlap, apply, best_pairs, gaps, overlaps

# A version or a decimal number is one token: half of one side's and half of the other's is neither.
_TOKEN = re.compile(r"\s*(?:\d+(?:\.\w+)+|\w+|[-=!<>&|+:*/]=|&&|\|\||->|::|\S)")


class _Side(NamedTuple):
    """One side in terms of the base's tokens: its edits, and the space it puts at each."""

    edits: list[Edit]
    spaces: dict[int, str]


def merge_tokens(base: str, ours: str, theirs: str, *, drifted: bool) -> str | None:
    """None where both sides changed one token in different ways.

    `drifted` says that `ours` differs only by lacking upstream's earlier changes.
    """
    old, mine, fixed = _split(base), _split(ours), _split(theirs)
    if len(old) * max(len(mine), len(fixed)) > MOST_CELLS:
        return None
    our_side, their_side = _side(old, mine), _side(old, fixed)
    kept = [
        _respace(their_side.spaces.get(i, _space(token)) + token.lstrip(), old, i, our_side)
        for i, token in enumerate(old)
    ]
    our_edits = [_follow_layout(edit, old, their_side) for edit in our_side.edits]
    their_edits = [_follow_layout(edit, old, our_side) for edit in their_side.edits]
    edits: list[Edit] = []
    for overlap in overlaps(our_edits, their_edits):
        new = _settle(old, overlap, drifted)
        if new is None or (edits and _joined(old, edits[-1], overlap, new)):
            return None
        edits.append(Edit(overlap.start, overlap.end, tuple(new)))
    return "".join(apply(kept, edits))


def _split(text: str) -> list[str]:
    """Tokens, each with the space before it. The last one is just the space at the end."""
    return [*_TOKEN.findall(text.rstrip()), text[len(text.rstrip()) :]]


def _space(token: str) -> str:
    return token[: len(token) - len(token.lstrip())]


def _respace(token: str, old: Sequence[str], at: int, other: _Side) -> str:
    """Unless the token's side changed the space before the base's token `at`, the other decides."""
    if _space(token) != _space(old[at]):
        return token
    return other.spaces.get(at, _space(token)) + token.lstrip()


def _follow_layout(edit: Edit, old: Sequence[str], other: _Side) -> Edit:
    """Space new tokens as the other side spaces their place, or the next item of their list."""
    new = list(edit.new)
    if new:
        new[0] = _respace(new[0], old, edit.start, other)
    if len(new) > 1 and new[0] == old[edit.end] == ",":
        new[1] = _respace(new[1], old, edit.end + 1, other)
    return edit._replace(new=tuple(new))


def _side(old: Sequence[str], new: Sequence[str]) -> _Side:
    before, after = [token.strip() for token in old], [token.strip() for token in new]
    worth = [9 if not word else 1 if word[0].isalnum() else 0.5 for word in before]
    pairs = best_pairs(
        lambda i, j: worth[i] + 0.05 * (old[i] == new[j]) if before[i] == after[j] else 0,
        _cuts(old),
        _cuts(new),
    )
    changed = gaps(pairs, len(old), len(new))
    edits = [Edit(a.start, a.stop, tuple(new[b.start : b.stop])) for a, b in changed]
    replaced = {edit.start: _space(edit.new[0]) for edit in edits if edit.new}
    return _Side(edits, replaced | {i: _space(new[j]) for i, j in pairs})


def _cuts(tokens: Sequence[str]) -> list[float]:
    """An edit most likely starts with a line. Both sides must cut a list alike: at its commas."""
    costs = (
        0.05 if "\n" in t else 0.07 if t == "," else 0.1 if _space(t) else 0.12 for t in tokens
    )
    return [*costs, 0]


def _joined(old: Sequence[str], last: Edit, overlap: Overlap, new: Sequence[str]) -> bool:
    """Edits that meet with no space or comma between them are edits to one expression."""
    if last.end != overlap.start:
        return False
    following = [*new, *old[overlap.start :]][0]
    return not (_space(following) or following == "," or last.new[-1:] == (",",))


def _settle(old: Sequence[str], overlap: Overlap, drifted: bool) -> list[str] | None:
    ours, theirs = overlap.sides(old)
    if not overlap.theirs:
        return ours
    if not overlap.ours or [t.strip() for t in ours] == [t.strip() for t in theirs]:
        return theirs
    # The fix removes tokens that the branch lacks, or has in an older form.
    only_removals = not any(edit.new for edit in [*overlap.ours, *overlap.theirs])
    return [] if only_removals or (drifted and not theirs) else None
