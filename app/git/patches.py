"""Patches: a candidate's, how it differs from upstream's, and conflict markers in it."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from app.git.objects import Entry
from app.git.repository import Repository
from app.git.sources import read_sources

# A line of equals signs alone is no marker: it also underlines headings.
_MARKER = re.compile(rb"^(?:<{7,}|>{7,})(?: [^\n]*|\r?)$", re.MULTILINE)
_DIFF = ("diff-tree", "-r", "-M", "--patch", "--full-index", "--ignore-submodules=none")


def patch(repo: Repository, base: str, candidate: str) -> str:
    """The unified diff between two commits, to be shown."""
    return repo.run(*_DIFF, "--end-of-options", base, candidate, "--").decode(errors="replace")


def interdiff(repo: Repository, commits: Sequence[str], base: str, candidate: str) -> str:
    """A diff from upstream's patch to the candidate's: empty if they change the same lines."""
    options = (*_DIFF, "--unified=0", "--root", "--no-commit-id", "--stdin")
    upstream = "".join(f"{c.sha} {parent or ''}\n" for c, parent in read_sources(repo, commits))
    old, new = repo.commits([base, candidate])
    picked = repo.text("rev-list", "--reverse", "--no-merges", new.sha, f"^{old.sha}", "--") + "\n"
    before, after = (
        list(_changed_lines(repo.run(*options, stdin=shas.encode()))) for shas in (upstream, picked)
    )
    lines = difflib.unified_diff(before, after, "upstream's patch", "this patch", lineterm="")
    return "".join(f"{line}\n" for line in lines)


def conflict_markers(repo: Repository, base: str, candidate: str) -> list[str]:
    """The paths that have conflict markers in `candidate` that they lack in `base`."""
    changes = repo.changes(base, candidate, renames=True)
    after = _markers(repo, [change.new for change in changes])
    if not any(after):
        return []
    before = _markers(repo, [change.old for change in changes])
    return [c.path for c, old, new in zip(changes, before, after, strict=True) if new - old]


def _markers(repo: Repository, entries: list[Entry | None]) -> list[Counter[bytes]]:
    blobs = repo.objects(entry.sha if entry and entry.is_file else "" for entry in entries)
    return [Counter(_MARKER.findall(blob.data) if blob else ()) for blob in blobs]


def _changed_lines(diff: bytes) -> Iterator[str]:
    """A patch without what differs merely because it lies elsewhere: line numbers and hashes."""
    in_hunks = False
    for line in diff.decode(errors="replace").split("\n")[:-1]:
        if line.startswith("diff --git "):
            in_hunks = False
            yield line
        elif line.startswith("@@"):
            in_hunks = True
        elif in_hunks or not line.startswith(("index ", "--- ", "+++ ", "similarity ")):
            yield line
