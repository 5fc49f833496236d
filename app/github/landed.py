"""From a pull request to the commits that really landed."""

import re
from dataclasses import dataclass

from app.backports.mirrors import mirror_of
from app.config.project import Project
from app.git.merge import Merger
from app.git.mirror import Mirror, Remote
from app.git.objects import Commit
from app.git.repository import Repository
from app.github.client import Client
from app.github.references import Reference
from app.github.values import Pull
from kernels.errors import InputError


class NotLandedError(InputError):
    def __init__(self, name: str, *, is_open: bool) -> None:
        why = "has not landed yet" if is_open else "was closed, and no commit that landed names it"
        super().__init__(f"{name} {why}.")
        self.is_open = is_open


@dataclass(frozen=True)
class Landed:
    commits: list[str]
    url: str
    title: str


def resolve(project: Project, reference: Reference) -> Landed:
    """A bare number is upstream's, if the project names an upstream."""
    github = project.github
    assert github
    named = reference.repository or github.upstream or github.repository
    reference = Reference(named, reference.number)
    name = f"{named}#{reference.number}"
    if not reference.is_in(github.repository) and not reference.is_in(github.upstream or ""):
        raise InputError(
            f"{name} is in neither the fork nor the upstream of {project.name}. "
            "Check the address, or set `upstream` in the project's github section."
        )
    pull = Client(github).pull(reference.number, named)
    if not pull:
        raise InputError(f"GitHub shows no pull request {name}. Name the fix by its hash.")
    if pull.state == "open":
        raise NotLandedError(name, is_open=True)
    remote: Remote = "fork" if reference.is_in(github.repository) else "upstream"
    mirror = mirror_of(project)
    tip = landed_tip(mirror, remote, pull)
    if not tip:
        raise NotLandedError(name, is_open=False)
    commits: list[str] | None = [tip]
    if pull.merged_at:
        mirror.fetch_commit(pull.head.sha, remote)
        commits = _merged_commits(mirror.repo, mirror.repo.commit(tip), pull)
    if not commits:
        raise InputError(
            f"Cannot tell whether {name} landed as {tip[:12]} alone or as several commits. "
            "Name them by their hashes."
        )
    return Landed(commits, pull.html_url, pull.title)


def landed_tip(mirror: Mirror, remote: Remote, pull: Pull) -> str | None:
    """The last commit that a closed pull request put on a branch, by a merge or a bot's push."""
    if pull.merged_at and pull.merge_commit_sha:
        return mirror.fetch_commit(pull.merge_commit_sha, remote)
    mirror.fetch(remote)
    tips = mirror.branches(remote)
    if pull.merged_at:
        mirror.fetch_commit(pull.head.sha, remote)
        return (
            _find_merge(mirror.repo, tips[pull.base.ref], pull) if pull.base.ref in tips else None
        )
    # A stacked pull request's base is a scratch branch, and its bot lands on the default one.
    branches = dict.fromkeys([pull.base.ref, mirror.default_branch(remote)])
    found = (_find_push(mirror.repo, tips[name], pull) for name in branches if name in tips)
    return next(filter(None, found), None)


def _find_push(repo: Repository, branch_tip: str, pull: Pull) -> str | None:
    """The newest landing, since one pull request can land, be reverted and land again."""
    says = re.compile(
        rf"^Pull\s+Request\s+resolved:\s+{re.escape(pull.html_url)}\b".encode(), re.I | re.M
    )
    grep = f"--grep=/pull/{pull.number}"
    for record in repo.stream("log", "-z", "-F", grep, "--format=%H%n%B", branch_tip, end=b"\0"):
        if says.search(record):
            return record.partition(b"\n")[0].decode()
    return None


def _find_merge(repo: Repository, branch_tip: str, pull: Pull) -> str | None:
    """For a version of the API that does not say which commit a merge made."""
    head = repo.commit(pull.head.sha)
    since = repo.text("rev-list", "--first-parent", branch_tip, f"^{head.sha}^").split()
    for commit in reversed(repo.commits(since)):
        squash = commit.subject.endswith(f"(#{pull.number})")
        if squash or head.sha in commit.parents[1:] or _is_copy(commit, head):
            return commit.sha
    return None


def _merged_commits(repo: Repository, tip: Commit, pull: Pull) -> list[str] | None:
    head = pull.head.sha
    if tip.sha == head:
        return _series(repo, pull.base.sha, head)
    if len(tip.parents) > 1:
        # The merge itself is the fix where it resolved something, or its side has merges.
        merged = _series(repo, tip.parents[0], tip.parents[1], merges=True)
        plain = merged == _series(repo, *tip.parents[:2])
        return merged if plain and _same_change(repo, tip, tip.parents[1]) else [tip.sha]
    own = _series(repo, tip.sha, head)
    if len(own) <= 1:
        return [tip.sha]
    return _rebased_or_squashed(repo, tip, head, own)


def _rebased_or_squashed(
    repo: Repository, tip: Commit, head: str, own: list[str]
) -> list[str] | None:
    """Both leave one new single-parent tip, so only their content tells them apart."""
    last = repo.text("rev-list", "--first-parent", f"-{len(own)}", tip.sha).split()[::-1]
    ids = _patch_ids(repo, [*own, *last])

    def alike(one: Commit, other: Commit) -> bool:
        return ids.get(one.sha) == ids.get(other.sha) or _is_copy(one, other)

    originals = repo.commits(sha for sha in own if sha in ids)  # A rebase drops empty commits.
    copies = repo.commits(last[-len(originals) :])
    if len(copies) == len(originals) and all(map(alike, copies, originals)):
        return [copy.sha for copy in copies]
    if _same_change(repo, tip, head):
        return [tip.sha]
    if any(alike(tip, original) for original in originals):
        return None
    before, after = repo.commits([tip.parents[0], head])
    with Merger(repo) as merger:
        merged = merger.merge(repo.text("merge-base", tip.sha, head), before.tree, after.tree)
    return [tip.sha] if merged.tree == tip.tree else None


def _series(repo: Repository, base: str, head: str, *, merges: bool = False) -> list[str]:
    only = () if merges else ("--no-merges",)
    return repo.text("rev-list", "--reverse", "--topo-order", *only, head, f"^{base}").split()


def _is_copy(one: Commit, other: Commit) -> bool:
    return (one.author, one.message) == (other.author, other.message)


def _same_change(repo: Repository, tip: Commit, head: str) -> bool:
    """Whether `tip` alone changes the very lines that the whole branch at `head` does."""
    fork_point = repo.text("merge-base", tip.parents[0], head)
    ids = _patch_ids(repo, [f"{tip.sha} {tip.parents[0]}", f"{head} {fork_point}"])
    return ids.get(tip.sha) == ids.get(head)


def _patch_ids(repo: Repository, commits: list[str]) -> dict[str, str]:
    """A commit may be followed by the one to compare it with. Empty changes are left out."""
    asked = "".join(f"{commit}\n" for commit in commits).encode()
    patches = repo.run("diff-tree", "--stdin", "-p", "-U0", "--full-index", stdin=asked)
    rows = repo.text("patch-id", "--stable", stdin=patches).splitlines()
    return {sha: patch for patch, sha in map(str.split, rows)}
