"""Orders what both sides inserted at one place."""

import re
from collections.abc import Sequence

from app.git.proposals.lines import first_text, indent, likeness, open_brackets

_ITEM = re.compile(r"\s*(?:(#\s*include|import|from|use|using)\s|[\w.-]+(==)|([-*]) |[^#]*(,)\s*$)")
_SAME_THING = 0.8


def is_list(lines: Sequence[str]) -> bool:
    """Whether each line is a whole item of one list: of imports, pins, bullets or values."""
    kinds = {_kind(line) for line in lines}
    return len(kinds) == 1 and None not in kinds


def join_insertions(ours: Sequence[str], theirs: Sequence[str]) -> list[str] | None:
    """None where their order could matter, or they look like two versions of one thing."""
    if _within(ours, theirs):
        return list(theirs)
    if _within(theirs, ours):
        return list(ours)
    if is_list([*ours, *theirs]):
        both = list(dict.fromkeys([*ours, *theirs]))
        if len({_name(line) for line in both}) < len(both):
            return None
        ordered = all(sorted(run, key=_key) == list(run) for run in (ours, theirs))
        return sorted(both, key=_key) if ordered else both
    paragraphs = any(not (ours[end].strip() or theirs[end].strip()) for end in (0, -1))
    first, second = first_text(ours), first_text(theirs)
    if not paragraphs or indent(first) != indent(second) or first == second:
        return None
    return [*ours, *theirs] if likeness("".join(ours), "".join(theirs)) < _SAME_THING else None


def _kind(line: str) -> tuple[str, int | None] | None:
    found = _ITEM.match(line)
    return (indent(line), found.lastindex) if found and not open_brackets(line) else None


def _name(line: str) -> str:
    """What an item sets, where it has the form `name = value` or `name: value`."""
    return re.split(r"=|: ", line)[0].strip()


def _key(line: str) -> tuple[bool, str]:
    return line.startswith("from "), line.lower()


def _within(part: Sequence[str], whole: Sequence[str]) -> bool:
    rest = iter(whole)
    return any(map(str.strip, part)) and all(line in rest for line in part)
