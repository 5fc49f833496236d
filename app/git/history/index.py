"""The history index: what is known of each commit, read from git once and only when needed.

Its three levels cost more in turn: the message, the changed paths, and the changed lines.
"""

import hashlib
import os
from array import array
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple
from zlib import crc32

from app.git.history.diffs import Files, Patch, Patches, read_files
from app.git.history.store import Memo, Table
from app.git.history.wording import Claims, by_hash, read_claims
from app.git.repository import Repository
from app.git.weak import weak


class Summary(NamedTuple):
    subject: str
    author: str
    authored_at: int
    committed_at: int
    claims: Claims


class Lines(NamedTuple):
    """A commit's changed lines, as checksums that ignore indentation and place."""

    patch_id: str
    """Equal for commits that add and remove the same bytes in the same files."""
    added: "array[int]"
    removed: "array[int]"

    @property
    def size(self) -> int:
        return len(self.added) + len(self.removed)

    @property
    def inverse(self) -> "Lines":
        return Lines("", self.removed, self.added)


class LineSet:
    """The lines that some commits changed, ready to be compared with many others."""

    def __init__(self, *changes: Lines) -> None:
        self._added = {line for lines in changes for line in lines.added}
        self._removed = {line for lines in changes for line in lines.removed}

    def share_of(self, lines: Lines) -> float:
        """How much of `lines` is among these, from 0 to 1."""
        added, removed = self._added.intersection, self._removed.intersection
        return (len(added(lines.added)) + len(removed(lines.removed))) / max(1, lines.size)


_UNREADABLE = Lines("", array("I"), array("I"))


class Index:
    """Each table is keyed by a commit's full hash."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.summaries = summaries = Table("summaries", weak(self._read_summaries), _summary)
        files: Table[Files] = Table("files", partial(read_files, repo), dict)
        self.files = files
        self.lines = lines = Table("lines", weak(self._read_lines), _unpack_lines, _UNREADABLE)
        self.patches = Patches(repo)
        self.claims = Memo(lambda commit: summaries[commit].claims)
        self.line_set = Memo(lambda commit: LineSet(lines[commit]))
        self.file_names = Memo(lambda commit: {p.rpartition("/")[2] for p in files[commit]})
        """The changed paths without their folders, which move between branches."""
        self.origins = Memo(weak(self._origins))
        """The names of what a commit was picked from, through any chain of picks."""
        self.names = Memo(weak(self._names))
        """Every name by which a message may mean a commit, and its author and time."""
        self._hashes: dict[str, str | None] = {}

    def load_hashes(self, names: Iterable[str]) -> None:
        """Look up the hashes that messages quote, which may be abbreviated or from elsewhere."""
        new = {name for name in names if name not in self._hashes and by_hash(name)}
        self._hashes.update((name, name) for name in new if name in self.summaries)
        if asked := [name for name in new if name not in self._hashes]:
            questions = "".join(f"{name}^{{commit}}\n" for name in asked).encode()
            # A partial clone would otherwise ask its remote for each foreign hash.
            env = {"GIT_NO_LAZY_FETCH": "1"}
            answers = self.repo.text("cat-file", "--batch-check", stdin=questions, env=env)
            for name, answer in zip(asked, answers.split("\n"), strict=True):
                sha, kind, *_ = answer.split()
                self._hashes[name] = sha if kind == "commit" else None

    def load_origins(self, commits: Iterable[str]) -> set[str]:
        """Follow origin lines, and those of the commits that they name. Return those commits."""
        seen: set[str] = set()
        while names := {name for c in commits for name in self.claims[c].origins} - seen:
            seen |= names
            self.load_hashes(names)
            commits = list(filter(None, map(self.known_hash, names)))
            self.summaries.load(commits)
        return set(filter(None, map(self.known_hash, seen)))

    def same_patch(self, one: str, other: str) -> bool:
        if self.files[one] == self.files[other]:
            return bool(self.files[one])
        return "" != self.lines[one].patch_id == self.lines[other].patch_id

    def known_hash(self, name: str) -> str | None:
        """The commit that a loaded hash names, if the repository has it."""
        return self._hashes.get(name)

    def expand(self, name: str) -> str:
        """A claim's name, with a hash in full if the repository has that commit."""
        if name not in self._hashes:
            self.load_hashes([name])
        return self._hashes.get(name) or name

    def _names(self, commit: str) -> tuple[str, ...]:
        _, author, time, _, claims = self.summaries[commit]
        names = (commit, claims.title, f"@{time} {author}", *claims.pulls)
        return (*names, *self.origins[commit]) if claims.origins else names

    def _origins(self, commit: str) -> set[str]:
        found: set[str] = set()
        pending = list(self.claims[commit].origins)
        while pending:
            name = pending.pop()
            if (origin := self.expand(name)) not in found:
                found.add(origin)
                if self._hashes.get(name):
                    pending += self.claims[origin].origins
        return found

    def _read_summaries(self, commits: list[str]) -> dict[str, Any]:
        return {
            c.sha: (
                c.subject,
                c.author.name,
                c.author.time,
                c.committer.time,
                tuple(read_claims(c.message)),
            )
            for c in self.repo.commits(commits)
        }

    def _read_lines(self, commits: list[str]) -> dict[str, Any]:
        self.files.load(commits)
        patches = self.patches.read(commits)
        return {sha: _pack_lines(self.files[sha], patch) for sha, patch in patches.items()}


def _summary(row: tuple[Any, ...]) -> Summary:
    return Summary._make((*row[:-1], Claims._make(row[-1])))


def _unpack_lines(row: tuple[str, bytes, bytes]) -> Lines:
    return Lines(row[0], array("I", row[1]), array("I", row[2]))


def _pack_lines(files: Files, patch: Patch) -> tuple[str, bytes, bytes]:
    identity = hashlib.sha256()
    added: list[bytes] = []
    removed: list[bytes] = []
    for path, (old, new) in files.items():
        hunks = patch.hunks(old, new)
        plus = [line for hunk in hunks for line in hunk.added]
        minus = [line for hunk in hunks for line in hunk.removed]
        if not hunks:
            # A binary file is known by its hash, and a change of mode alone by the mode.
            width = 6 if old[7:] == new[7:] else None
            plus, minus = [new[:width].encode()], [old[:width].encode()]
        modes = "" if old[:6] == new[:6] else old[:6] + ">" + new[:6]
        header = os.fsencode(f"\0{path}\0{modes} {len(plus)} {len(minus)}")
        identity.update(b"\n".join([header, *plus, *minus]))
        added += plus
        removed += minus
    return identity.hexdigest()[:32] if files else "", _checksums(added), _checksums(removed)


def _checksums(lines: list[bytes]) -> bytes:
    return array("I", map(crc32, filter(None, set(map(bytes.strip, lines))))).tobytes()
