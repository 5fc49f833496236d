"""The history index: what is known of each commit, read from git once and only when needed.

Its three levels cost more in turn: the message, the changed paths, and the changed lines.
"""

import hashlib
import os
from array import array
from collections.abc import Iterable
from typing import Any, NamedTuple
from zlib import crc32

from app.git.history.diffs import Files, Patch, read_files, read_patches
from app.git.history.store import Table
from app.git.history.wording import Claims, is_hash, read_claims
from app.git.repository import Repository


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
    """Each `load_` method fetches many commits at once, which the getters would do one by one."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._summaries = Table("summaries", lambda r: Summary(*r[:4], Claims._make(r[4])))
        self._files: Table[Files] = Table("files", lambda row: row)
        self._lines = Table("lines", lambda r: Lines(r[0], array("I", r[1]), array("I", r[2])))
        self._line_sets: dict[str, LineSet] = {}
        self._hashes: dict[str, str | None] = {}

    def load_summaries(self, commits: Iterable[str]) -> None:
        self._summaries.load(commits, self._read_summaries)

    def load_files(self, commits: Iterable[str]) -> None:
        self._files.load(commits, lambda batch: read_files(self.repo, batch))

    def load_lines(self, commits: Iterable[str]) -> None:
        commits = list(commits)
        self.load_files(commits)
        self._lines.load(commits, self._read_lines)
        for commit in commits:
            self._lines.values.setdefault(commit, _UNREADABLE)

    def load_hashes(self, names: Iterable[str]) -> None:
        """Look up the hashes that messages quote, which may be abbreviated or from elsewhere."""
        new = {name for name in names if name not in self._hashes and is_hash(name)}
        self._hashes.update((name, name) for name in new if name in self._summaries.values)
        if asked := [name for name in new if name not in self._hashes]:
            questions = "".join(f"{name}^{{commit}}\n" for name in asked).encode()
            # A partial clone would otherwise ask its remote for each foreign hash.
            env = {"GIT_NO_LAZY_FETCH": "1"}
            answers = self.repo.text("cat-file", "--batch-check", stdin=questions, env=env)
            for name, answer in zip(asked, answers.split("\n"), strict=True):
                sha, kind, *_ = answer.split()
                self._hashes[name] = sha if kind == "commit" else None

    def load_origins(self, commits: Iterable[str]) -> None:
        """Follow origin lines, and those of the commits that they name."""
        seen: set[str] = set()
        while names := {name for c in commits for name in self.claims(c).origins} - seen:
            seen |= names
            self.load_hashes(names)
            commits = [sha for name in names if (sha := self._hashes.get(name))]
            self.load_summaries(commits)

    def summary(self, commit: str) -> Summary:
        if commit not in self._summaries.values:
            self.load_summaries([commit])
        return self._summaries.values[commit]

    def claims(self, commit: str) -> Claims:
        return self.summary(commit).claims

    def files(self, commit: str) -> Files:
        if commit not in self._files.values:
            self.load_files([commit])
        return self._files.values[commit]

    def file_names(self, commit: str) -> set[str]:
        """The changed paths without their folders, which move between branches."""
        return {path.rpartition("/")[2] for path in self.files(commit)}

    def lines(self, commit: str) -> Lines:
        if commit not in self._lines.values:
            self.load_lines([commit])
        return self._lines.values[commit]

    def line_set(self, commit: str) -> LineSet:
        if commit not in self._line_sets:
            self._line_sets[commit] = LineSet(self.lines(commit))
        return self._line_sets[commit]

    def names(self, commit: str) -> tuple[str, ...]:
        """Every name by which a message may mean `commit`."""
        claims = self.claims(commit)
        origins = self.origins(commit) if claims.origins else ()
        return (commit, claims.title, *claims.pulls, *origins)

    def known_hash(self, name: str) -> str | None:
        """The commit that a loaded hash names, if the repository has it."""
        return self._hashes.get(name)

    def expand(self, name: str) -> str:
        """A claim's name, with a hash in full if the repository has that commit."""
        if name not in self._hashes:
            self.load_hashes([name])
        return self._hashes.get(name) or name

    def origins(self, commit: str) -> set[str]:
        """The names of what `commit` was picked from, through any chain of picks."""
        found: set[str] = set()
        pending = list(self.claims(commit).origins)
        while pending:
            name = pending.pop()
            if (origin := self.expand(name)) not in found:
                found.add(origin)
                if self._hashes.get(name):
                    pending += self.claims(origin).origins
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
        patches = read_patches(self.repo, commits)
        return {sha: _lines(self._files.values[sha], patch) for sha, patch in patches.items()}


def _lines(files: Files, patch: Patch) -> tuple[str, bytes, bytes]:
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
