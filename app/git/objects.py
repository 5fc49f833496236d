"""Git's objects as values. Bytes are kept as git stores them."""

import re
from typing import NamedTuple

SUBMODULE = "160000"
SYMLINK = "120000"
REGULAR = "100644"

HASH = "[0-9a-fA-F]{7,64}"
"""A pattern for a hash as people write it: in either case, and perhaps abbreviated."""

_HEADER = re.compile(rb"^(\w+) (.*)$", re.MULTILINE)
_SIGNATURE = re.compile(r"(.*?) ?<(.*)> *(-?\d*) *(\S*)")


class Object(NamedTuple):
    sha: str
    kind: str
    data: bytes


class Entry(NamedTuple):
    """What a tree holds at one path."""

    mode: str
    sha: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Change(NamedTuple):
    """One path's difference between two trees. The paths differ only for a rename."""

    path: str
    old_path: str
    old: Entry | None
    new: Entry | None


class Signature(NamedTuple):
    name: str
    email: str
    time: int
    zone: str = "+0000"

    def __str__(self) -> str:
        return f"{self.name} <{self.email}> {self.time} {self.zone}"


class Commit(NamedTuple):
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: Signature
    committer: Signature
    message: str

    @property
    def subject(self) -> str:
        return " ".join(self.message.strip().partition("\n\n")[0].split())


def is_hash(text: str) -> bool:
    return bool(re.fullmatch(HASH, text))


def is_full_hash(text: str) -> bool:
    return len(text) in (40, 64) and is_hash(text)


def parse_commit(sha: str, data: bytes) -> Commit:
    head, _, message = data.partition(b"\n\n")
    pairs = _HEADER.findall(head)
    fields = dict(pairs)
    encoding = fields.get(b"encoding", b"utf-8").decode("latin-1")
    return Commit(
        sha=sha,
        tree=fields[b"tree"].decode(),
        parents=tuple(value.decode() for name, value in pairs if name == b"parent"),
        author=parse_signature(_decode(fields[b"author"], encoding)),
        committer=parse_signature(_decode(fields[b"committer"], encoding)),
        message=_decode(message, encoding),
    )


def _decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except (LookupError, UnicodeDecodeError):
        return data.decode("latin-1")  # Git reads a commit that is not UTF-8 the same way.


def parse_signature(line: str) -> Signature:
    found = _SIGNATURE.match(line)
    name, email, time, zone = found.groups() if found else (line, "", "", "")
    return Signature(name, email, int(time or 0), zone or "+0000")
