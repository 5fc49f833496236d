"""A line diff that knows which line became which, even where it was reworded or wrapped."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from app.git.proposals.align import MOST_CELLS, Edit, anchors, best_pairs, gaps
from app.git.repository import Repository

_ALIKE = 0.5
_LONGEST_WRAP = 12
Block = tuple[range, range]


def decode(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def encode(lines: Iterable[str]) -> bytes:
    return "".join(lines).encode(errors="surrogateescape")


def read_texts(repo: Repository, *names: str) -> list[str | None]:
    """None for what is missing, binary, or no file."""
    return [
        decode(blob.data) if blob and blob.kind == "blob" and b"\0" not in blob.data else None
        for blob in repo.objects(names)
    ]


def split_lines(text: str) -> list[str]:
    """Only a newline ends a line, as in git. `str.splitlines` knows more endings."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def with_line_ends_of(ours: str, *upstream: str) -> Sequence[str]:
    """Upstream's versions as they would be in a file that the branch converted to or from CRLF."""

    def is_crlf(text: str) -> bool:
        return text.count("\r\n") == text.count("\n") > 0

    if is_crlf(ours) and not any("\r\n" in text for text in upstream):
        return [text.replace("\n", "\r\n") for text in upstream]
    if "\r\n" not in ours and all(map(is_crlf, upstream)):
        return [text.replace("\r\n", "\n") for text in upstream]
    return upstream


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())] if line.strip() else ""


def squeeze(lines: Sequence[str]) -> str:
    return "".join("".join(lines).split())


@lru_cache(maxsize=2048)  # An entry takes kilobytes, and stays as long as the service runs.
def _trigrams(text: str) -> frozenset[str]:
    text = f"^{squeeze([text])}$"
    return frozenset(text[i : i + 3] for i in range(max(1, len(text) - 2)))


def likeness(old: str, new: str) -> float:
    """From 0 to 1, whatever the spacing."""
    one, other = _trigrams(old), _trigrams(new)
    return 2 * len(one & other) / (len(one) + len(other))


def line_edits(base: Sequence[str], *sides: Sequence[str]) -> list[list[Edit]]:
    """Each side's edits. Where all sides have some, each changed line is an edit of its own."""
    blocks = [_changed_blocks(base, side) for side in sides]

    def contested(was: range) -> bool:
        return all(any(was.start <= a.stop and a.start <= was.stop for a, _ in b) for b in blocks)

    return [
        [
            Edit(was.start, was.stop, tuple(side[now.start : now.stop]))
            for a, b in changed
            for was, now in (_pieces(base, side, a, b) if contested(a) else [(a, b)])
            if base[was.start : was.stop] != side[now.start : now.stop]
        ]
        for side, changed in zip(sides, blocks, strict=True)
    ]


def first_text(lines: Iterable[str]) -> str:
    return next((line for line in lines if line.strip()), "")


def reindent(lines: Iterable[str], old: str, new: str) -> list[str]:
    """Move lines sideways by as much as line `old` moved to become line `new`."""
    was, now = indent(old), indent(new)
    return [
        now + line[len(was) :] if line.strip() and line.startswith(was) else line for line in lines
    ]


def _changed_blocks(old: Sequence[str], new: Sequence[str]) -> list[Block]:
    """A quick, coarse diff: the stretches between lines that are unique on both sides."""
    between = gaps(anchors(old, new), len(old), len(new))
    return [(a, b) for a, b in between if old[a.start : a.stop] != new[b.start : b.stop]]


def _pieces(old: Sequence[str], new: Sequence[str], a: range, b: range) -> list[Block]:
    """Cut a block into lines that correspond, and the runs of lines between those."""
    before, after = old[a.start : a.stop], new[b.start : b.stop]
    if len(a) * len(b) > MOST_CELLS:
        return _split_large(old, new, a, b)
    pairs = best_pairs(
        lambda i, j: _weight(before[i], after[j]),
        [_cut_cost(old, i) for i in range(a.start, a.stop + 1)],
        [_cut_cost(new, j) for j in range(b.start, b.stop + 1)],
    )
    matched = [(a[i : i + 1], b[j : j + 1]) for i, j in pairs]
    for n, (was, now) in enumerate(matched):
        if old[was.start] != new[now.start]:
            low = [r.stop for r in matched[n - 1]] if n else (a.start, b.start)
            high = [r.start for r in matched[n + 1]] if n + 1 < len(matched) else (a.stop, b.stop)
            was = _widen(old, was, range(low[0], high[0]), new[now.start])
            now = _widen(new, now, range(low[1], high[1]), "".join(old[was.start : was.stop]))
            matched[n] = was, now
    pieces = []
    i, j = a.start, b.start
    for was, now in matched:
        pieces += [(range(i, was.start), range(j, now.start)), (was, now)]
        i, j = was.stop, now.stop
    return [*pieces, (range(i, a.stop), range(j, b.stop))]


def _split_large(old: Sequence[str], new: Sequence[str], a: range, b: range) -> list[Block]:
    """Too large to compare each line with each: cut it at lines that are unique within it."""
    if pairs := anchors(old[a.start : a.stop], new[b.start : b.stop]):
        inner = gaps(pairs, len(a), len(b))
        cut = ((a[x.start : x.stop], b[y.start : y.stop]) for x, y in inner)
        return [piece for x, y in cut for piece in _pieces(old, new, x, y)]
    while a and b and old[a[0]] == new[b[0]]:
        a, b = a[1:], b[1:]
    while a and b and old[a[-1]] == new[b[-1]]:
        a, b = a[:-1], b[:-1]
    return [(a, b)]


def _weight(old: str, new: str) -> float:
    """Long lines say more about where they are than a brace or a blank line does."""
    alike = 1.1 if old == new else likeness(old, new)
    if alike < _ALIKE:
        return 0
    return alike * min(2, 0.4 + min(len(old.strip()), len(new.strip())) / 15)


def _cut_cost(lines: Sequence[str], at: int) -> float:
    """People add and remove whole blocks: these start after a blank line, and far to the left."""
    if at in (0, len(lines)):
        return 0.02
    line = lines[at]
    if not line.strip():
        return 0.12
    depth = min(len(indent(line).expandtabs()), 40) / 1000
    closes = 0.08 if line.lstrip()[0] in ")]}" else 0
    return depth + closes + (0.08 if lines[at - 1].strip() else 0.02)


def _widen(lines: Sequence[str], span: range, room: range, other: str) -> range:
    """Take in the unpaired lines around `span` that are the rest of a wrapped `other`."""

    def fit(wider: range) -> float:
        part = lines[wider.start : wider.stop]
        if not all(map(str.strip, part)):
            return 0
        text = "".join(part)
        return likeness(text, other) + 0.2 * (open_brackets(text) == open_brackets(other))

    starts = range(span.start, max(room.start, span.start - _LONGEST_WRAP) - 1, -1)
    stops = range(span.stop, min(room.stop, span.stop + _LONGEST_WRAP) + 1)
    return max((range(start, stop) for start in starts for stop in stops), key=fit)


def open_brackets(text: str) -> int:
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
