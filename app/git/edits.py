"""Writes blobs, trees and commits with no work tree and no ref."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from app.git.objects import REGULAR, Entry, Signature, parse_signature
from app.git.repository import Repository


def default_committer(repo: Repository) -> Signature:
    """The user's git identity, or cherrygate's own where none is configured."""
    done = repo.call("var", "GIT_COMMITTER_IDENT", settings=["user.useConfigOnly=true"])
    if done.returncode:
        return Signature("cherrygate", "cherrygate@localhost", int(time.time()))
    return parse_signature(done.stdout.decode(errors="replace"))


def write_blob(repo: Repository, content: bytes) -> str:
    return repo.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content)


def write_tree(repo: Repository, tree: str, entries: Mapping[str, Entry | None]) -> str:
    """`tree` with these paths set. None removes one."""
    gone = Entry("0", "0" * len(tree))
    orders = "".join(f"{' '.join(entry or gone)}\t{path}\0" for path, entry in entries.items())
    with TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        repo.run("read-tree", "--no-sparse-checkout", tree, env=env)
        repo.run("update-index", "-z", "--index-info", stdin=os.fsencode(orders), env=env)
        return repo.text("write-tree", "--missing-ok", env=env)


def format_commit(
    tree: str, parents: Sequence[str], author: Signature, committer: Signature, message: str
) -> bytes:
    head = [f"tree {tree}", *(f"parent {sha}" for sha in parents)]
    return "\n".join([*head, f"author {author}", f"committer {committer}", "", message]).encode()


def write_commit(
    repo: Repository,
    tree: str,
    parents: Sequence[str],
    author: Signature,
    committer: Signature,
    message: str,
) -> str:
    data = format_commit(tree, parents, author, committer, message)
    return repo.text("hash-object", "-w", "-t", "commit", "--stdin", stdin=data)


def commit_files(
    repo: Repository,
    parent: str,
    files: Mapping[str, bytes | Entry | None],
    message: str,
    *,
    committer: Signature | None = None,
) -> str:
    """A commit on `parent` that changes `files`. A file keeps its mode."""
    base = repo.commit(parent)
    modes = {path: entry.mode for path, entry in repo.entries(base.tree, files).items()}
    entries = {
        path: Entry(modes.get(path, REGULAR), write_blob(repo, content))
        if isinstance(content, bytes)
        else content
        for path, content in files.items()
    }
    committer = committer or default_committer(repo)
    tree = write_tree(repo, base.tree, entries)
    return write_commit(repo, tree, [base.sha], committer, committer, message.rstrip() + "\n")
