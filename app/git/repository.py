"""The one place that runs git.

Outside text goes through `resolve` before it reaches a command line, and paths follow `--`.
Paths are `str` in the form of `os.fsdecode`, so any bytes survive the round trip.
"""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import copy
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from app.git.objects import Change, Commit, Entry, Object, parse_commit
from app.git.reader import Reader, read_answer
from kernels.errors import InputError, UnavailableError

# Settings that would make an answer depend on whose machine gave it, or run their programs.
_SETTINGS = (
    "color.ui=false",
    f"core.attributesFile={os.devnull}",
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "core.quotePath=false",
    "core.splitIndex=false",
    "diff.renameLimit=7000",
    "diff.suppressBlankEmpty=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showSignature=false",
)
_GIT = ("git", *(word for setting in _SETTINGS for word in ("-c", setting)))
_ENVIRONMENT = {
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_CAT_FILE = ("cat-file", "--batch", "-z")
_BAD_USAGE = 129
_NOT_INHERITED = {
    "GIT_ATTR_SOURCE",
    "GIT_DIFF_OPTS",
    "GIT_DIR",
    "GIT_EXTERNAL_DIFF",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
}


class GitError(UnavailableError):
    """Git failed or ran out of time. `stderr` is what it said."""

    def __init__(self, command: str, stderr: str) -> None:
        super().__init__(f"git {command} failed: {stderr}")
        self.stderr = stderr


class UnknownRevisionError(InputError):
    """A name that is no commit in the repository."""


class ShallowError(InputError):
    """The answer lies in history that a shallow clone left out."""

    def __init__(self, lacking: str) -> None:
        super().__init__(
            f"This is a shallow clone, and it lacks {lacking}. "
            "Run `git fetch --unshallow` and try again."
        )


class Repository:
    """A local repository, bare or not. Threads may share it."""

    _reader: Reader | None = None

    def __init__(self, path: Path | None = None, env: Mapping[str, str] | None = None) -> None:
        """Open the repository that holds `path`, or else the one that git would use here.

        `env` goes to every git process: the way to pass credentials.
        """
        inherited = {k: v for k, v in os.environ.items() if k not in _NOT_INHERITED}
        self._env = inherited | _ENVIRONMENT | dict(env or {})
        self.path = (path or Path()).absolute()
        if not self.path.is_dir():
            raise InputError(f"There is no folder {self.path}. Give the path of a git repository.")
        named = {}
        if path is None:
            named = {k: os.environ[k] for k in ("GIT_DIR", "GIT_WORK_TREE") if k in os.environ}
        elif (path / "HEAD").is_file() and (path / "objects").is_dir():
            named = {"GIT_DIR": "."}
        try:
            found = self.text("rev-parse", "--absolute-git-dir", "--show-cdup", env=named)
        except GitError as error:
            raise InputError(f"Cannot use {self.path} as a repository: {error.stderr}") from None
        git_dir, _, to_top = found.partition("\n")
        self.git_dir = Path(git_dir)
        self.path = (self.path / to_top).resolve()
        self._env["GIT_DIR"] = git_dir

    @classmethod
    def create(cls, path: Path, env: Mapping[str, str] | None = None) -> Self:
        """Make a bare repository at `path` unless there is one, and open it."""
        path.mkdir(parents=True, exist_ok=True)
        if not (path / "HEAD").exists():
            maker = cls.__new__(cls)
            maker.path, maker._env = path, {"PATH": os.environ.get("PATH", os.defpath)}
            maker.run("init", "--bare", "--quiet", "--template=")
        return cls(path, env)

    @contextmanager
    def reading(self) -> Iterator[Self]:
        """The same repository, for work that reads many objects a few at a time."""
        if self._reader:
            yield self
            return
        opened = copy(self)
        opened._reader = Reader([*_GIT, *_CAT_FILE], self.path, self._env)
        with closing(opened._reader):
            yield opened

    def call(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        settings: Iterable[str] = (),
        timeout: float | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git and leave the exit status to the caller. A setting is `name=value`."""
        options = [word for setting in settings for word in ("-c", setting)]
        try:
            return subprocess.run(
                [*_GIT, *options, *arguments],
                input=stdin,
                capture_output=True,
                cwd=cwd or self.path,
                env=self._env | dict(env or {}),
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise GitError(arguments[0], f"no answer within {timeout:g} s") from None

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        ok: Sequence[int] = (0,),
    ) -> bytes:
        """Git's output. An exit status outside `ok` raises GitError."""
        done = self.call(*arguments, stdin=stdin, env=env, timeout=timeout)
        if done.returncode == _BAD_USAGE:
            self._require_recent_git()
        if done.returncode not in ok:
            raise GitError(arguments[0], done.stderr.decode(errors="replace").strip())
        return done.stdout

    def text(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        """Git's output without its last newline."""
        return os.fsdecode(self.run(*arguments, stdin=stdin, env=env)).removesuffix("\n")

    def stream(self, *arguments: str, stdin: bytes = b"", end: bytes = b"\n") -> Iterator[bytes]:
        """Git's output as it comes, split at the byte `end`. Stopping early stops git."""
        with TemporaryFile() as source, TemporaryFile() as errors:
            source.write(stdin)
            source.seek(0)
            with subprocess.Popen(
                [*_GIT, *arguments],
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=self.path,
                env=self._env | {"GIT_FLUSH": "0"},
            ) as process:
                assert process.stdout
                rest = b""
                while chunk := os.read(process.stdout.fileno(), max(1 << 16, len(rest))):
                    *records, rest = (rest + chunk).split(end)
                    yield from records
                if rest:
                    yield rest
            if process.returncode:
                errors.seek(0)
                raise GitError(arguments[0], errors.read().decode(errors="replace").strip())

    @property
    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def objects(self, names: Iterable[str]) -> list[Object | None]:
        """Read objects in one process, by hash, ref or `commit:path`. None where there is none."""
        asked = [os.fsencode(name).replace(b"\0", b"\\0") for name in names]
        if not asked:
            return []
        if self._reader and (found := self._reader.read(asked)):
            return found
        output = BytesIO(self.run(*_CAT_FILE, stdin=b"\0".join(asked) + b"\0"))
        return [read_answer(output, name) for name in asked]

    def commits(self, revisions: Iterable[str]) -> list[Commit]:
        """Read commits in one process. A revision may be any text from outside.

        As in `git switch`, a branch that just one remote has may go by its short name.
        """
        names = [revision.strip() for revision in revisions]
        try:
            objects = self.objects(f"{name}^{{commit}}" for name in names)
        except GitError as error:  # Git gives up on a name such as `main@{99}`.
            raise UnknownRevisionError(f"Cannot read {', '.join(names)}: {error.stderr}") from None
        return [
            parse_commit(found.sha, found.data)
            if found and found.kind == "commit"
            else self._remote_branch(name)
            for name, found in zip(names, objects, strict=True)
        ]

    def commit(self, revision: str) -> Commit:
        return self.commits([revision])[0]

    def resolve(self, revision: str) -> str:
        """The full hash of the commit that `revision` names."""
        return self.commit(revision).sha

    def read_file(self, commit: str, path: str) -> bytes | None:
        [found] = self.objects([f"{commit}:{path}"])
        return found.data if found and found.kind == "blob" else None

    def entries(self, tree: str, paths: Iterable[str] = ()) -> dict[str, Entry]:
        """Every file, symlink and submodule of a tree or commit, or those under `paths`."""
        listing = self.text("ls-tree", "-rz", "--full-tree", "--end-of-options", tree, *paths)
        rows = (row.split("\t", 1) for row in listing.split("\0")[:-1])
        return {path: Entry(head[:6], head.rpartition(" ")[2]) for head, path in rows}

    def changes(self, old: str, new: str, *, renames: bool = False) -> list[Change]:
        """The paths that differ between two trees or commits."""
        options = ("-r", "-z", "-M" if renames else "--no-renames", "--ignore-submodules=none")
        output = self.text("diff-tree", *options, "--end-of-options", old, new, "--")
        fields = iter(output.split("\0")[:-1])
        changes = []
        for head in fields:
            old_mode, new_mode, old_sha, new_sha, status = head[1:].split()
            old_path = next(fields)
            changes.append(
                Change(
                    path=next(fields) if status[0] == "R" else old_path,
                    old_path=old_path,
                    old=None if status == "A" else Entry(old_mode, old_sha),
                    new=None if status == "D" else Entry(new_mode, new_sha),
                )
            )
        return changes

    def contains(self, tip: str, commit: str) -> bool:
        """A commit contains itself. None contains one that the repository lacks."""
        done = self.call("merge-base", "--is-ancestor", "--end-of-options", commit, tip)
        if done.returncode > 1 and self.objects([commit]) != [None]:
            raise GitError("merge-base", done.stderr.decode(errors="replace").strip())
        return done.returncode == 0

    def merge_base(self, one: str, other: str) -> str | None:
        """Their best common ancestor, if they have one."""
        found = self.run("merge-base", "--end-of-options", one, other, ok=(0, 1))
        return found.decode().strip() or None

    def refs(self, *prefixes: str) -> dict[str, str]:
        """Full ref names under `prefixes`, such as `refs/heads/`, with their hashes."""
        listing = self.text("for-each-ref", "--format=%(refname) %(objectname)", "--", *prefixes)
        return dict(row.split(" ") for row in listing.split("\n") if row)

    def update_refs(self, refs: Mapping[str, str | None], *, only_new: bool = False) -> None:
        """Set full ref names all at once, or none of them. None deletes a ref."""
        if any(not ref.startswith("refs/") or "\0" in ref for ref in refs):
            raise InputError(f"Each of {list(refs)} must be a full ref name, starting with refs/.")
        verb, old = ("create", "") if only_new else ("update", "\0")
        orders = (
            f"{verb} {ref}\0{sha}\0{old}" if sha else f"delete {ref}\0\0"
            for ref, sha in refs.items()
        )
        self.run("update-ref", "--stdin", "-z", stdin=os.fsencode("".join(orders)))

    def _require_recent_git(self) -> None:
        version = self.text("version").split()[2]
        if [int(part) for part in version.split(".")[:2]] < [2, 39]:
            raise UnavailableError(f"This is git {version}. Install git 2.39 or later.")

    def _remote_branch(self, name: str) -> Commit:
        remote = [ref for ref in self.refs("refs/remotes/") if ref.split("/", 3)[3:] == [name]]
        if len(remote) == 1:
            return self.commit(remote[0])
        done = self.call("rev-parse", "--verify", "--end-of-options", name.replace("\0", ""))
        if remote:
            advice = f"Several remotes have it: name one of {', '.join(remote)}."
        elif b"is ambiguous" in done.stderr:
            advice = "Several objects start that way: give more of the hash."
        elif self.is_shallow:
            advice = "This is a shallow clone: fetch it, or run `git fetch --unshallow`."
        else:
            advice = "Check the spelling, or fetch it first."
        raise UnknownRevisionError(f"Unknown commit or branch {name!r} in {self.path}. {advice}")
