"""Merges Python's imports as sets of names, however each side wraps or orders them."""

import re
from collections import Counter
from collections.abc import Set
from typing import NamedTuple

_STATEMENT = re.compile(
    r"^(?:(from [\w.]+) import (?:\(([\w\s,]+)\)|([\w ,]+))|import ([\w.]+(?: as \w+)?))\n",
    re.MULTILINE,
)
_WORD = re.compile(r"(?<![\w.])\w+")
_WIDTH = 88


class _Import(NamedTuple):
    text: str = ""
    names: tuple[str, ...] = ()


def merge_imports(base: str, ours: str, theirs: str) -> tuple[str, str, str]:
    """The three versions again, with nothing left to disagree about in their imports.

    An import that the fix removes stays if the branch has uses of its own for it.
    """
    old, mine, fixed = _imports(base), _imports(ours), _imports(theirs)
    needed = (Counter(_WORD.findall(ours)) - Counter(_WORD.findall(base))).keys()
    for module in {**old, **fixed}:
        was, has, now = (side.get(module, _Import()) for side in (old, mine, fixed))
        names = _merge_names(was, has, now, needed)
        if was == now or (was == has and names == now.names):
            continue
        text = _format(module, names, has, now)
        # Where the branch has the statement, it changes there. Else the fix brings it.
        ours = _replace(ours, has.text, text)
        kept = text if has.text and was.text and now.text else ""
        base = _replace(base, was.text, kept)
        theirs = _replace(theirs, now.text, kept if has.text else text)
    return base, ours, theirs


def _imports(text: str) -> dict[str, _Import]:
    """The first top-level statement for each module."""
    found: dict[str, _Import] = {}
    for match in _STATEMENT.finditer(text):
        listed = match[2] or match[3] or match[4]
        names = tuple(" ".join(name.split()) for name in listed.split(",") if name.strip())
        found.setdefault(match[1] or listed, _Import(match[0], names))
    return found


def _merge_names(was: _Import, has: _Import, now: _Import, needed: Set[str]) -> tuple[str, ...]:
    before, here, after = ({_bound(name) for name in side.names} for side in (was, has, now))
    names = [name for name in has.names if _bound(name) not in before - after - needed]
    for name in now.names:
        if _bound(name) not in before | here:
            names.insert(sum(_order(other) < _order(name) for other in names), name)
    return tuple(names)


def _bound(name: str) -> str:
    return name.rpartition(" ")[2]


def _order(name: str) -> tuple[int, str]:
    """As isort has it: constants, classes, then the rest."""
    return 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2, name.lower()


def _format(module: str, names: tuple[str, ...], *models: _Import) -> str:
    for model in (*models, _Import()):
        if model.names == names:
            return model.text
    line = f"{module} import {', '.join(names)}\n"
    if len(line) <= max([_WIDTH + 1, *(len(m.text) for m in models if "(" not in m.text)]):
        return line
    margin = re.search(r"\(\n( +)", "".join(model.text for model in models))
    items = "".join(f"{margin[1] if margin else '    '}{name},\n" for name in names)
    return f"{module} import (\n{items})\n"


def _replace(text: str, statement: str, new: str) -> str:
    return f"\n{text}".replace(f"\n{statement}", f"\n{new}", 1)[1:] if statement else text
