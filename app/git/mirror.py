"""The service's bare copy of a project's fork and upstream."""

import base64
import os
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from filelock import FileLock

from app.git.objects import is_full_hash
from app.git.repository import GitError, Repository, UnknownRevisionError
from kernels.errors import InputError

Remote = Literal["fork", "upstream"]

_UPSTREAM_HEAD = "refs/upstream-head"
_TRANSFER_SECONDS = 3600
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance")
_GC_SETTINGS = (
    "gc.autoDetach=false",
    "gc.cruftPacks=true",
    "gc.writeCommitGraph=false",
    "repack.writeBitmaps=false",
)
_SETTINGS = {
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
    "protocol.ext.allow": "never",
}


class PushRefusedError(GitError):
    """The remote said no, and will say so again: a hook, a protection rule, a permission."""


class StaleLeaseError(GitError):
    """The remote's branch is not where the caller believed, so it was left alone."""


class Mirror:
    """Threads and processes may share one. Objects are never pruned, so a commit that the
    database names needs no ref."""

    def __init__(
        self,
        path: Path,
        fork: str,
        upstream: str | None = None,
        env: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        """`fork` and `upstream` are URLs or absolute paths; a project with no upstream is its
        own. `env` is asked for credentials before each transfer, because tokens expire."""
        path.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(path / "cherrygate.lock")
        self._urls: dict[Remote, str] = {"fork": fork, "upstream": upstream or fork}
        self._env = env
        if (path / "objects").is_dir():
            self.repo = Repository(path)
        else:
            with self._lock:
                self.repo = Repository.create(path)

    def fetch(self, *remotes: Remote) -> None:
        """Bring the branches and tags of `remotes`, or of both, up to date."""
        wanted = remotes or tuple(self._urls)
        for url, remote in {self._urls[each]: each for each in wanted}.items():
            refspecs = tuple(
                f"+refs/{kind}/*:refs/{folder}/{each}/*"
                for kind, folder in (("heads", "remotes"), ("tags", "remote-tags"))
                for each in wanted
                if self._urls[each] == url
            )
            with self._lock:
                self._drop_stale_locks()
                self._seed(remote)
                self._transfer(remote, (*_FETCH, "--prune", "--update-shallow"), refspecs)
        if "upstream" in wanted and self.upstream_head() is None:
            self._find_upstream_head()

    def fetch_commit(self, name: str, *remotes: Remote) -> str:
        """Fetch a full hash, or a full ref name such as `refs/pull/7/head`, from the first of
        `remotes` that has it (by default upstream, then the fork). Return its hash."""
        if is_full_hash(name):
            if self.repo.objects([f"{name}^{{commit}}"]) != [None]:
                return self.repo.resolve(name)
        elif not name.startswith("refs/") or not self._is_ref_name(name):
            raise InputError(f"{name!r} is neither a full hash nor a full ref name.")
        for remote in remotes or ("upstream", "fork"):
            with self._lock:
                try:
                    self._transfer(remote, _FETCH, (f"+{name}:refs/fetched",))
                except GitError as error:
                    if not re.search("find remote ref|not our ref|unadvertised", error.stderr):
                        raise
                else:
                    return self.repo.resolve("refs/fetched")
        raise UnknownRevisionError(f"No remote has {name!r}. Check the spelling, or push it first.")

    def branches(self, remote: Remote = "fork") -> dict[str, str]:
        """Branch names with their tips, as of the last fetch or push."""
        return self._refs(f"refs/remotes/{remote}/")

    def tags(self, remote: Remote = "fork") -> dict[str, str]:
        """Tag names with the hashes that they hold, as of the last fetch."""
        return self._refs(f"refs/remote-tags/{remote}/")

    def default_branch(self, remote: Remote) -> str | None:
        """Ask the remote which branch its HEAD names."""
        listing = self._transfer(remote, ("ls-remote", "--symref"), ("HEAD",))
        found = re.match(r"ref: refs/heads/(.+)\tHEAD", listing)
        return found[1] if found else None

    def upstream_head(self) -> str | None:
        """The tip of upstream's default branch, as of the last fetch."""
        [head] = self.repo.objects([_UPSTREAM_HEAD])
        return head.sha if head else None

    def push(self, commit: str, branch: str, *, expected: str | None) -> None:
        """Set the fork's `branch` to `commit`, provided that it is at `expected`
        (None: that it does not exist). Repeating a push that worked does no harm."""
        ref = f"refs/heads/{branch}"
        if not self._is_ref_name(ref):
            raise InputError(f"{branch!r} is not a valid branch name.")
        command = ("push", "--porcelain", f"--force-with-lease={ref}:{expected or ''}")
        try:
            self._transfer("fork", command, (f"{commit}:{ref}",))
        except GitError as error:
            raise _push_error(error) from None
        with self._lock:
            self.repo.update_refs({f"refs/remotes/fork/{branch}": commit})

    def tidy(self) -> None:
        """Repack if enough fetches have piled up, and extend the commit graph. One at a time."""
        with self._lock:
            self.repo.call("gc", "--auto", "--quiet", "--prune=never", settings=_GC_SETTINGS)
        # With the graph, a walk through one file's history is ten times as fast.
        for stale in self.repo.git_dir.glob("objects/info/commit-graphs/*.lock"):
            stale.unlink()
        self.repo.call("commit-graph", "write", "--reachable", "--split", "--changed-paths")

    def _refs(self, prefix: str) -> dict[str, str]:
        return {ref.removeprefix(prefix): sha for ref, sha in self.repo.refs(prefix).items()}

    def _is_ref_name(self, ref: str) -> bool:
        return "\0" not in ref and self.repo.call("check-ref-format", ref).returncode == 0

    def _find_upstream_head(self) -> None:
        """The HEAD of a fork or a local clone is whatever its owner works on, so it comes last."""
        url, named = self._urls["upstream"], self.default_branch("upstream")
        last = url == self._urls["fork"] or _is_local(url)
        names = ("main", "master", named) if last else (named, "main", "master")
        branches = self.branches("upstream")
        if name := next((name for name in names if name in branches), None):
            with self._lock:
                self.repo.run("symbolic-ref", _UPSTREAM_HEAD, f"refs/remotes/upstream/{name}")

    def _drop_stale_locks(self) -> None:
        """A killed fetch leaves locks that would refuse every later one."""
        for prefix in ("remotes", "remote-tags"):
            for lock in self.repo.git_dir.glob(f"refs/{prefix}/**/*.lock"):
                lock.unlink()
        for name in ("packed-refs.lock", "shallow.lock", "refs/fetched.lock"):
            (self.repo.git_dir / name).unlink(missing_ok=True)

    def _seed(self, remote: Remote) -> None:
        """Hard-link a local repository's objects, where a first fetch would pack them all again.

        Borrowing from the original instead would break when its owner prunes or deletes it.
        """
        source, seeds = self._urls[remote], self.repo.git_dir / "seeds"
        seed = seeds / ("fork" if source == self._urls["fork"] else remote)
        alternates = self.repo.git_dir / "objects/info/alternates"
        entry = f"../seeds/{seed.name}/objects\n"
        listed = alternates.read_text() if alternates.exists() else ""
        if entry in listed or not _is_local(source):
            return
        shutil.rmtree(seed, ignore_errors=True)
        self._transfer(remote, ("clone", "--bare", "--quiet", "--template="), (str(seed),))
        if (seed / "shallow").exists():
            raise InputError(
                f"{source} is a shallow clone, so it cannot say what a branch contains. "
                "Run `git fetch --unshallow` there and try again."
            )
        alternates.write_text(listed + entry)

    def _transfer(self, remote: Remote, command: tuple[str, ...], names: tuple[str, ...]) -> str:
        url, credentials = _split_credentials(self._urls[remote])
        env = _with_settings(self._env(), _SETTINGS | credentials)
        done = self.repo.call(*command, "--", url, *names, env=env, timeout=_TRANSFER_SECONDS)
        if done.returncode:
            said = (done.stdout + done.stderr).decode(errors="replace").strip()
            raise GitError(command[0], said)
        return os.fsdecode(done.stdout)


def _is_local(url: str) -> bool:
    return url.startswith("/") and Path(url).is_dir()


def _split_credentials(url: str) -> tuple[str, dict[str, str]]:
    """Move a password from an HTTP URL to a header, which no process list or error shows."""
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    if parts.scheme not in ("http", "https") or not login:
        return url, {}
    url = parts._replace(netloc=host).geturl()
    user, _, password = login.partition(":")
    secret = base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()
    return url, {f"http.{url}.extraHeader": f"Authorization: Basic {secret}"}


def _with_settings(env: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    """`env`, with git settings after those that it or this process already holds."""
    first = int(env.get("GIT_CONFIG_COUNT") or os.environ.get("GIT_CONFIG_COUNT") or 0)
    extended = {**env, "GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        extended |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return extended


def _push_error(error: GitError) -> GitError:
    if re.search(r"\(stale info\)|but expected|reference already exists", error.stderr):
        return StaleLeaseError("push", error.stderr)
    if re.search(r"\[remote rejected\]|returned error: 403", error.stderr):
        return PushRefusedError("push", error.stderr)
    return error
