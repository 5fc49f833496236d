"""Finds the place that a fix's lines have moved to, in their own file or another."""

import os
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from app.git.proposals.align import Edit
from app.git.proposals.insertions import is_list
from app.git.proposals.lines import encode, first_text, reindent, squeeze
from app.git.proposals.syntax import C_FAMILY
from app.git.repository import Repository

_LEAST_EVIDENCE = 24
_MOST_FILES = 20
_CONTEXTS = ((3, 3), (1, 1), (3, 0), (0, 3), (1, 0), (0, 1), (0, 0))


def relocate(
    base: Sequence[str], edit: Edit, ours: Sequence[str], upstream: Sequence[str] | None
) -> Edit | None:
    """The same edit on `ours`, if its lines are at just one place there.

    `upstream` is upstream's version of `ours`, where that is not `base`. Lines that upstream has
    there as well are a likeness, and no move.
    """
    for above, below in _CONTEXTS:
        start = max(0, edit.start - above)
        wanted = base[start : edit.end + below]
        places = _find(wanted, ours) if _is_telling(wanted) else []
        if len(places) != 1:
            continue
        if _find(wanted, base) == [start] if upstream is None else not _find(wanted, upstream):
            at = places[0] + edit.start - start
            new = reindent(edit.new, first_text(wanted), first_text(ours[places[0] :]))
            return Edit(at, at + edit.end - edit.start, tuple(new))
    return None


def likely_files(
    repo: Repository, tree: str, path: str, base: Sequence[str], edits: Iterable[Edit]
) -> list[str]:
    """The other files of `path`'s language that have the longest line of one of the edits."""
    around = (base[e.start : e.end] or base[max(0, e.start - 1) : e.end + 1] for e in edits)
    longest = (max(map(str.strip, lines), key=len, default="") for lines in around)
    patterns = encode(f"{line}\n" for line in longest if len(line) >= _LEAST_EVIDENCE // 3)
    if not patterns:
        return []
    suffix = PurePosixPath(path).suffix
    found = repo.call(
        *("grep", "-lzIF", "--no-recurse-submodules", "--no-color", "-f", "-", tree, "--"),
        *(f"*{kind}" for kind in (C_FAMILY if suffix in C_FAMILY else [suffix])),
        stdin=patterns,
        # A partial clone would else download every file, one at a time.
        env={"GIT_LITERAL_PATHSPECS": "0", "GIT_NO_LAZY_FETCH": "1"},
    )
    paths = [name.partition(":")[2] for name in os.fsdecode(found.stdout).split("\0")[:-1]]
    return [other for other in paths if other != path] if len(paths) <= _MOST_FILES else []


def _is_telling(lines: Sequence[str]) -> bool:
    """One line, or a few imports, turn up in many places without having moved there."""
    text = [line for line in lines if line.strip()]
    return len(text) > 1 and len(squeeze(text)) >= _LEAST_EVIDENCE and not is_list(text)


def _find(wanted: Sequence[str], lines: Sequence[str]) -> list[int]:
    needle, bare = [line.strip() for line in wanted], [line.strip() for line in lines]
    starts = (i for i, line in enumerate(bare) if line == needle[0])
    return [i for i in starts if bare[i : i + len(needle)] == needle]
