"""Merges the three versions of one text file, where git would not."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from app.git.proposals.align import Edit, Overlap, apply, overlaps
from app.git.proposals.insertions import is_list, join_insertions
from app.git.proposals.lines import (
    first_text,
    indent,
    likeness,
    line_edits,
    reindent,
    split_lines,
    squeeze,
)
from app.git.proposals.methods import Method, UnresolvedError
from app.git.proposals.tokens import merge_tokens

_SAME_CODE = 0.7
_VERSION = re.compile(r"\d+(?:\.\d+){2,}")


class Stray(NamedTuple):
    """An edit to lines that are not at their place on the branch. They may have moved.

    If not, it may be left out only when it is `optional`.
    """

    edit: Edit
    optional: bool


class TextMerge:
    """`fork` is the file where the branch left upstream. It tells the branch's own edits, which
    are never overwritten, from drift: upstream's later changes, which the branch merely lacks."""

    def __init__(
        self, base: Sequence[str], ours: Sequence[str], theirs: Sequence[str], fork: Sequence[str]
    ) -> None:
        self.methods: list[Method] = []
        self.strays: list[Stray] = []
        self._base = base
        self._at_fork = {line.strip() for line in fork}
        self._own = Counter(map(str.strip, ours)) - Counter(map(str.strip, fork))
        mine, fixed = line_edits(base, ours, theirs)
        groups = overlaps(_follow_indent(base, mine, fixed), _follow_indent(base, fixed, mine))
        self.lines = apply(base, [Edit(g.start, g.end, tuple(self._settle(g))) for g in groups])

    def _settle(self, overlap: Overlap) -> Sequence[str]:
        base = self._base[overlap.start : overlap.end]
        ours, theirs = overlap.sides(self._base)
        if not overlap.theirs:
            return ours
        if not overlap.ours or (ours and ours == theirs):
            return theirs
        if not ours or not any(edit.new for edit in [*overlap.ours, *overlap.theirs]):
            return self._without_missing(overlap, base)
        found = self._combine(overlap, base, ours, theirs)
        if found is None:
            if not base:
                raise UnresolvedError
            self.strays += (Stray(edit, optional=False) for edit in overlap.theirs)
            return ours
        self.methods.append(found[0])
        return found[1]

    def _combine(
        self, overlap: Overlap, base: Sequence[str], ours: list[str], theirs: list[str]
    ) -> tuple[Method, Sequence[str]] | None:
        inserted = [line for edit in overlap.theirs for line in edit.new]
        only_inserts = all(edit.start == edit.end for edit in overlap.theirs)
        if not base:
            joined = join_insertions(ours, inserted)
            return (Method.INSERTIONS, joined) if joined else None
        unlike_upstream = {*map(str.strip, ours)} - {*map(str.strip, [*base, *theirs, ""])}
        drifted = unlike_upstream.isdisjoint(self._own)
        was, has, now = "".join(base), "".join(ours), "".join(theirs)
        if drifted and (not theirs or squeeze(base) == squeeze(ours)):
            return Method.OLDER_FORM, reindent(theirs, first_text(base), first_text(ours))
        if theirs and (merged := merge_tokens(was, has, now, drifted=drifted)):
            return Method.TOKENS, split_lines(merged)
        if drifted and _raises_version(was, has, now):
            return Method.OLDER_FORM, theirs
        adds_items = only_inserts and is_list([*ours, *theirs])
        if adds_items and (joined := join_insertions(ours, inserted)):
            return Method.INSERTIONS, joined
        if drifted and likeness(was, has) > _SAME_CODE > likeness(was, now):
            return Method.OLDER_FORM, reindent(theirs, first_text(base), first_text(ours))
        return None

    def _without_missing(self, overlap: Overlap, base: Sequence[str]) -> list[str]:
        """The fix edits lines that the branch does not have here."""
        margin = min((len(indent(line)) for line in base if line.strip()), default=0)
        kept: list[str] = []
        for edit in overlap.theirs:
            around = self._base[max(0, edit.start - 1) : edit.end + 1]
            changed = self._base[edit.start : edit.end] or around
            removed_here = all(line.strip() in self._at_fork for line in changed)
            stands_alone = edit.start == edit.end and len(indent(first_text(edit.new))) <= margin
            if stands_alone and is_list([*edit.new, *around]):
                kept += edit.new
            else:
                self.strays.append(Stray(edit, not edit.new or not (removed_here or stands_alone)))
        return kept


def _raises_version(base: str, ours: str, theirs: str) -> bool:
    """Whether the three differ only in version numbers, and the fix's are the highest."""
    if len({_VERSION.sub("", text) for text in (base, ours, theirs)}) > 1:
        return False
    was, has, now = (
        [tuple(map(int, found.split("."))) for found in _VERSION.findall(text)]
        for text in (base, ours, theirs)
    )
    return now > max(was, has)


def _follow_indent(base: Sequence[str], edits: list[Edit], others: list[Edit]) -> Iterator[Edit]:
    """Move one side's insertions sideways with the lines around, if the other side moved those."""
    moved = {
        at: line
        for edit in others
        if edit.end - edit.start == len(edit.new)
        for at, line in enumerate(edit.new, edit.start)
        if indent(line) != indent(base[at]) and likeness(line, base[at]) > _SAME_CODE
    }
    for edit in edits:
        if moved and edit.start == edit.end:
            sides = (range(edit.start - 1, -1, -1), range(edit.start, len(base)))
            near = [i for side in sides for i in islice((i for i in side if base[i].strip()), 1)]
            level = [i for i in near if indent(base[i]) == indent(first_text(edit.new))] or near[:1]
            if all(i in moved for i in level):
                edit = edit._replace(new=tuple(reindent(edit.new, base[level[0]], moved[level[0]])))
        yield edit
