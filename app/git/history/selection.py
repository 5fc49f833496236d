"""Turns what a person typed into the commits and branches to ask about."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from fnmatch import fnmatchcase

from app.git.history.index import Index
from app.git.history.releases import release_order
from app.git.objects import is_full_hash
from app.git.repository import GitError, Repository
from kernels.errors import InputError

_UPSTREAMS = (
    *(f"refs/remotes/upstream/{name}" for name in ("HEAD", "main", "master")),
    *(f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master")),
    *(f"refs/heads/{name}" for name in ("main", "master", "trunk", "develop")),
)


def guess_upstream(repo: Repository) -> str | None:
    refs = repo.refs(*_UPSTREAMS)
    return next((ref.split("/", 2)[2] for ref in _UPSTREAMS if ref in refs), None)


def expand_branches(repo: Repository, names: Iterable[str]) -> list[str]:
    """Replace each pattern with the local branches that it matches, or else the remote ones."""
    expanded = []
    for name in names:
        if not re.search(r"[*?\[]", name):
            expanded.append(name)
            continue
        branches = [ref.split("/", 2)[2] for ref in repo.refs("refs/heads/", "refs/remotes/")]
        matched = [branch for branch in branches if fnmatchcase(branch, name)]
        tracked = [b for b in branches if fnmatchcase(b, f"origin/{name}")]
        matched += [b for b in tracked if b.removeprefix("origin/") not in matched]
        if not matched:
            raise InputError(f"No branch matches {name!r}. `git branch --all` lists them.")
        expanded += sorted(matched, key=release_order)
    return list(dict.fromkeys(expanded))


def named_commits(repo: Repository, names: Sequence[str], upstream: str | None) -> list[str]:
    """A name is a commit, a range `OLD..NEW`, or `#N` for a pull request that landed upstream."""
    index = Index(repo)
    index.load_hashes(filter(is_full_hash, names))
    commits = []
    for name in names:
        old, dots, new = name.partition("..")
        if dots:
            ends = repo.commits([old or "HEAD", new or "HEAD"])
            commits += list_commits(repo, ends[1].sha, [ends[0].sha])
        elif re.fullmatch(r"#\d+", name):
            commits += _pull_request(index, name, upstream)
        else:
            commits.append(index.known_hash(name) or repo.resolve(name))
    return commits


def shared_history(repo: Repository, tips: Sequence[str]) -> list[str]:
    """The newest commits that all `tips` contain."""
    return repo.run("merge-base", "--octopus", "--all", *tips, ok=(0, 1)).decode().split()


def list_commits(
    repo: Repository,
    tip: str,
    without: Iterable[str],
    *,
    since: datetime | None = None,
    paths: Sequence[str] = (),
    words: Sequence[str] = (),
) -> list[str]:
    """The commits of `tip` that no commit of `without` has, oldest first, leaving out merges."""
    limits = [f"--max-age={int(since.timestamp())}"] if since else []
    limits += ["--fixed-strings", "--regexp-ignore-case", *(f"--grep={word}" for word in words)]
    names = [tip, *(f"^{commit}" for commit in without)]
    options = ("--no-merges", "--reverse", "--date-order", "--full-history", *limits)
    try:
        return repo.text("rev-list", *options, *names, "--", *paths).split()
    except GitError as error:
        if not re.search("pathspec|outside repository", error.stderr):
            raise
        raise InputError(f"--path takes a path in the repository. {error.stderr}") from None


def _pull_request(index: Index, name: str, upstream: str | None) -> list[str]:
    if upstream is None:
        raise InputError(f"To find the pull request {name}, name its branch with --upstream.")
    pattern = f"--grep=(#|/pull/){name[1:]}([^0-9]|$)"
    mentions = index.repo.text("rev-list", "-E", pattern, "--reverse", upstream, "--").split()
    index.summaries.load(mentions)
    if landed := [commit for commit in mentions if name in index.claims[commit].pulls]:
        return landed
    raise InputError(f"No upstream commit says that it came from {name}. Give its hash instead.")
