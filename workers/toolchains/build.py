"""Runs a project's build command on a commit's sources, within its limits."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name
from uv import find_uv_bin

from kernels.cache import cache_dir
from kernels.errors import UnavailableError
from workers.toolchains.confine import Confine, clean_start
from workers.toolchains.recipe import Build, Files

_LOGS_KEPT = 200
_LOG_TAIL_BYTES = 2000
_TIMED_OUT = 124


def build_wheel(build: Build, files: Files, confine: Confine, scratch: Path) -> Path:
    """The wheel, somewhere in the empty folder `scratch`."""
    sources, wheels, home = scratch / "sources", scratch / "wheels", scratch / "home"
    for folder in (sources, wheels, home):
        folder.mkdir(parents=True)
    _check_out(build.commit, files.get(build.source), sources)
    uv = Path(find_uv_bin())
    python = Path(sys.executable).resolve()
    subprocess.run([python, "-m", "venv", "--without-pip", scratch / "venv"], check=True)
    (scratch / "venv/bin/uv").symlink_to(uv)
    variables = {
        "PATH": f"{scratch}/venv/bin:/usr/local/bin:/usr/bin:/bin",
        "VIRTUAL_ENV": str(scratch / "venv"),
        "HOME": str(home),
        "TMPDIR": str(home),
        "LANG": "C.UTF-8",
        **build.how.env,
        "CHERRYGATE_WHEELS": str(wheels),
    }
    command = confine(
        [*clean_start(sources, variables), *_limited(build)],
        read=[Path(sys.base_prefix), uv],
        write=scratch,
        network=build.how.network,
    )
    log = _new_log(build)
    print(f"Building {build.package} at {build.commit[:12]}. Its log is {log}", file=sys.stderr)
    status = _run(command, log)
    found = [w for w in wheels.glob("*.whl") if not w.is_symlink() and _is_of(w, build.package)]
    if status or len(found) != 1:
        raise _failure(build, status, len(found), log)
    return found[0]


def _check_out(commit: str, pack: bytes, sources: Path) -> None:
    """A shallow clone, because build scripts ask git for the version and the submodules."""

    def git(*arguments: str, stdin: bytes = b"") -> None:
        env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", *arguments]
        done = subprocess.run(command, cwd=sources, env=env, input=stdin, capture_output=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise UnavailableError(f"Could not unpack the sources of {commit[:12]}: {said}")

    git("init", "--quiet", "--template=")
    (sources / ".git/shallow").write_text(f"{commit}\n")
    git("index-pack", "--stdin", stdin=pack)
    git("checkout", "--quiet", "--detach", commit)


def _limited(build: Build) -> list[str]:
    """The limits are part of the command, so they hold even if this process is killed."""
    how = build.how
    script = f"ulimit -d {int(how.memory_gb * 2**20)}\n{how.command}"
    timeout = ["timeout", "--kill-after=10", f"{how.minutes * 60:f}"]
    return [*timeout, "bash", "-e", "-o", "pipefail", "-c", script]


def _run(command: list[str], log: Path) -> int:
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0
        )
    try:
        return process.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _new_log(build: Build) -> Path:
    folder = cache_dir("build-logs")
    with suppress(FileNotFoundError):
        for old in sorted(folder.iterdir(), key=lambda log: -log.stat().st_mtime)[_LOGS_KEPT:]:
            old.unlink()
    return folder / f"{build.package}-{build.commit[:12]}-{build.key[:8]}.log"


def _is_of(wheel: Path, package: str) -> bool:
    return canonicalize_name(wheel.name.partition("-")[0]) == package


def _failure(build: Build, status: int, wheels: int, log: Path) -> UnavailableError:
    if status == _TIMED_OUT:
        cause = f"ran past its limit of {build.how.minutes:g} minutes"
    elif status:
        cause = f"ended with status {status} (each process may use {build.how.memory_gb:g} GB)"
    else:
        cause = f"left {wheels} wheels of {build.package} in $CHERRYGATE_WHEELS, and not one"
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_TAIL_BYTES))
        tail = file.read().decode(errors="replace").strip()
    return UnavailableError(
        f"The build of {build.package} at {build.commit[:12]} {cause}. "
        f"Its log is {log} on the worker, and ends:\n{tail}"
    )
