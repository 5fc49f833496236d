"""Finds the same fix on other branches, where a person may have resolved its conflict."""

import re
from collections.abc import Sequence

from app.git.history.wording import Claims, by_hash, read_claims
from app.git.objects import Commit
from app.git.repository import Repository


def find_copies(repo: Repository, source: Commit, tips: Sequence[str]) -> list[Commit]:
    """Picks of `source` on any branch or tag, or under `tips`, newest first. None is reverted."""
    fix = read_claims(source.message)
    # Branch tags and pull request numbers come and go, but the text between them stays.
    subject = max(re.split(r"\[[^]]*\]|\(#\d+\)", source.message.partition("\n")[0]), key=len)
    cues = [source.sha[:7], subject.strip(), *fix.pulls, *fix.origins]
    found = repo.text(
        *("rev-list", "--no-merges", f"--max-age={source.author.time}", "--fixed-strings"),
        *(f"--grep={cue}" for cue in cues if cue and "\0" not in cue),
        *("--branches", "--remotes", "--tags", *tips, "--"),
    )
    claims = {commit: read_claims(commit.message) for commit in repo.commits(found.split())}
    undone = tuple(name for said in claims.values() for name in said.reverts if by_hash(name))
    return [
        commit
        for commit, said in claims.items()
        if commit.parents
        and commit.sha != source.sha
        and not commit.sha.startswith(undone)
        and _is_copy(source, fix, commit, said)
    ]


def _is_copy(source: Commit, fix: Claims, commit: Commit, said: Claims) -> bool:
    hashes = tuple(filter(by_hash, said.origins))
    names_it = source.sha.startswith(hashes) or bool({*fix.pulls} & {*said.origins})
    if said.title != fix.title:
        # A squash of several picks would bring the others along.
        return names_it and len(hashes) < 2 and said.undoes == fix.undoes
    return (
        names_it
        or commit.author == source.author
        or commit.sha.startswith(tuple(filter(by_hash, fix.origins)))
        or bool({*fix.pulls} & {*said.pulls})
    )
