"""An upstream and a fork of PyTorch that hold the released Inductor sources, and three fixes."""

import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from app.demo.driver import Request
from app.git.edits import commit_files
from app.git.objects import Signature
from app.git.repository import Repository
from workers.toolchains import from_spec

RELEASES = {
    "release/2.7": ("2.7.1", "3.3.1"),
    "release/2.8": ("2.8.0", "3.4.0"),
    "release/2.9": ("2.9.1", "3.5.1"),
}

_PIN = ".ci/docker/triton_version.txt"
_CODEGEN = "torch/_inductor/codegen/triton.py"
_PRECISE = b"""        return f"libdevice.tanh({x})"\n"""
_FAST = b"""        if torch.version.hip:
            return f"libdevice.fast_tanhf({x})"
"""
_GUARDED = b"""        import triton

        newer = tuple(map(int, triton.__version__.split(".")[:2])) > (3, 5)
        wide = getattr(V.kernel.cse.varname_map.get(x), "dtype", None) == torch.float64
        if torch.version.hip and newer and not wide:
            return f"libdevice.fast_tanhf({x})"
"""
_FIND_TORCH = "import importlib.util; print(importlib.util.find_spec('torch').origin)"


def create(folder: Path) -> list[Request]:
    """Write upstream.git and fork.git, and return the fixes to ask for."""
    upstream, fork = (Repository.create(folder / name) for name in ("upstream.git", "fork.git"))
    author = Signature("example", "example@example.com", int(time.time()))
    for branch, (torch, triton) in RELEASES.items():
        files = _inductor_sources(torch) | {_PIN: f"{triton}\n".encode()}
        tip = _commit_release(upstream, author, f"Release {torch}", files)
        upstream.update_refs({f"refs/heads/{branch}": tip, f"refs/tags/v{torch}": tip})
    upstream.run("symbolic-ref", "HEAD", "refs/heads/main")
    upstream.run("push", "--quiet", str(fork.path), *RELEASES)

    def fix(name: str, subject: str, shortcut: bytes, more: dict[str, bytes]) -> list[str]:
        edited = {_CODEGEN: files[_CODEGEN].replace(_PRECISE, shortcut + _PRECISE)}
        commit = commit_files(upstream, tip, edited | more, subject, committer=author)
        upstream.update_refs({f"refs/heads/{name}": commit})
        return [commit]

    everywhere, pin = list(RELEASES), {_PIN: b"3.6.0\n"}
    return [
        Request(fix("fast", "Emit fast_tanhf", _FAST, {}), everywhere),
        Request(fix("guarded", "Emit fast_tanhf above Triton 3.5", _GUARDED, {}), everywhere),
        Request(fix("pinned", "The same, with Triton 3.6.0", _GUARDED, pin), ["release/2.9"]),
    ]


def _inductor_sources(version: str) -> dict[str, bytes]:
    """From the wheel that the gate itself will use, so it is downloaded once."""
    toolchain = from_spec(f"torch=={version}")
    with TemporaryDirectory() as scratch:
        script = Path(scratch, "find_torch.py")
        script.write_text(_FIND_TORCH)
        found = subprocess.check_output(toolchain.command(script, Path(scratch), {}), text=True)
    site = Path(found.strip()).parents[1]
    paths = site.glob("torch/_inductor/**/*.py")
    return {str(path.relative_to(site)): path.read_bytes() for path in paths}


def _commit_release(
    repo: Repository, author: Signature, subject: str, files: dict[str, bytes]
) -> str:
    """A commit on main that holds just these files."""
    parent = repo.refs("refs/heads/main").get("refs/heads/main")
    head = f"commit refs/heads/main\ncommitter {author}\ndata <<END\n{subject}\nEND\n"
    head += f"from {parent}\ndeleteall\n" if parent else ""
    blobs = [
        b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(content), content)
        for path, content in files.items()
    ]
    repo.run("fast-import", "--quiet", stdin=b"".join([head.encode(), *blobs]))
    return repo.resolve("main")
