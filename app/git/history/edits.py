"""Tells whether the edits of a patch are made in some version of their files."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from app.git.history.diffs import Hunk
from app.git.objects import SUBMODULE
from app.git.repository import Repository

_MARGINS = (0, 1, 2, 4, 8, 16, 32, 64)
_FILES_AT_ONCE = 100
_TELLING_LENGTH = 10


class Tally(NamedTuple):
    """A fix's edits, counted by how the place of each reads in some commit."""

    made: int = 0
    """As the fix left it."""
    unmade: int = 0
    """As the fix found it."""
    unclear: int = 0
    """Neither way: the code is different there, or gone."""

    @property
    def complete(self) -> bool:
        return self.made > 0 and not self.unmade and not self.unclear


class FileEdit(NamedTuple):
    """One file of a fix, as `mode hash` before it, after it, and in the tree that is asked."""

    old: str
    new: str
    here: str
    hunks: list[Hunk]


def edit_states(repo: Repository, files: list[FileEdit], exact: bool) -> list[list[bool | None]]:
    """For each edit of each file: True if it is made, False if it is not, None if unclear.

    Unless `exact`, an edit counts as made if its lines are anywhere in the file. That spares
    reading two more versions, and is enough to doubt other evidence.
    """
    states: list[list[bool | None]] = [[] for _ in files]
    by_blob = sorted(range(len(files)), key=lambda number: files[number].here)
    for start in range(0, len(files), _FILES_AT_ONCE):
        batch = {number: files[number] for number in by_blob[start : start + _FILES_AT_ONCE]}
        edited = [
            f for f in batch.values() if f.hunks and f.new and f.here not in (f.old, f.new, "")
        ]
        texts = _read(repo, (file.here for file in edited))
        unsure = [f for f in edited if f.here in texts and _is_unsure(f, texts[f.here], exact)]
        versions = {"": _framed(b"")} | _read(repo, (v for f in unsure for v in (f.old, f.new)))
        for number, file in batch.items():
            known = versions if file in unsure else None
            states[number] = list(_states(file, texts.get(file.here), known))
    return states


def _read(repo: Repository, entries: Iterable[str]) -> dict[str, bytes]:
    wanted = [entry for entry in set(entries) if entry and not entry.startswith(SUBMODULE)]
    blobs = zip(wanted, repo.objects(entry[7:] for entry in wanted), strict=True)
    return {entry: _framed(blob.data) for entry, blob in blobs if blob}


def _framed(data: bytes) -> bytes:
    """Give a file a first and a last line, so that its ends serve as context like any other."""
    return b"\n\0start\n" + data + (b"\0end\n" if data[-1:] in b"\n" else b"\n\0cut\n")


def _passage(lines: list[bytes]) -> bytes:
    return b"\n".join([b"", *lines, b""])


def _is_unsure(file: FileEdit, text: bytes, exact: bool) -> bool:
    return bool(file.old) and any(
        _passage(hunk.before) in text
        or (exact if _passage(hunk.after) in text else _keeps_removed_lines(hunk, text))
        for hunk in file.hunks
    )


def _telling(lines: list[bytes], text: bytes) -> list[bool]:
    """For each line that is long enough to mean something, whether `text` has it."""
    return [_passage([line]) in text for line in lines if len(line.strip()) >= _TELLING_LENGTH]


def _keeps_removed_lines(hunk: Hunk, text: bytes) -> bool:
    kept = _telling(hunk.removed, text)
    return bool(kept) and all(kept) and not any(_telling(hunk.added, text))


def _states(
    file: FileEdit, text: bytes | None, versions: dict[str, bytes] | None
) -> Iterator[bool | None]:
    old, new, here, hunks = file
    if not here:
        yield None if new else True  # A branch may have no use for a file.
    elif here in (old, new):
        yield from [here == new] * max(1, len(hunks))
    elif not new:
        yield False
    else:
        if old and old[:6] != new[:6]:
            yield here[:6] == new[:6]
        if old[7:] == new[7:]:
            return
        if not hunks or text is None or (versions and not {old, new} <= versions.keys()):
            yield None
        elif versions:
            before, after = _Version(versions[old]), _Version(versions[new])
            yield from (_state(hunk, before, after, text) for hunk in hunks)
        else:
            yield from (_passage(hunk.after) in text or None for hunk in hunks)


class _Version:
    def __init__(self, text: bytes) -> None:
        self.text = text
        self._lines = text.split(b"\n")[1:-1]

    def around(self, span: range, margin: int) -> bytes:
        return _passage(self._lines[max(0, span.start - margin) : span.stop + margin])


def _state(hunk: Hunk, before: _Version, after: _Version, text: bytes) -> bool | None:
    """Files repeat themselves, so the context grows until it tells this place from all others."""
    old_span, new_span = hunk.spans
    made = None
    for margin in _MARGINS:
        old, new = before.around(old_span, margin), after.around(new_span, margin)
        has_old, has_new = old in text, new in text
        if not has_old and not has_new:
            break
        if before.text.count(old) > 1 or after.text.count(new) > 1:
            continue
        only_before, only_after = old not in after.text, new not in before.text
        if has_old and only_before:
            return False
        made = made or (has_new and only_after) or None
        if only_before and only_after:
            break
    # The lines that the fix got rid of give it away, even in other surroundings.
    if not made and _keeps_removed_lines(hunk, text):
        return None if any(_telling(hunk.removed, after.text)) else False
    return made
