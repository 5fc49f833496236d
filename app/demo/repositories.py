"""The demo's upstream and fork: a kernel library whose release branches pin real compilers."""

import time
from pathlib import Path

from app.demo.driver import Request
from app.git.edits import commit_files, write_commit
from app.git.objects import Signature
from app.git.repository import Repository

_PINS = {"release/2.7": "3.3.1", "release/2.8": "3.4.0", "release/2.9": "3.5.1"}

_PIN = "triton_version.txt"
_TABLE = "mathlib/lowerings.py"
_README = b"# mathlib\n\nElementwise kernels for AMD GPUs.\n"
_LOWERINGS = b'''"""The Triton expression for each op."""

LOWERINGS = {
    "tanh": "libdevice.tanh(x)",
    "exp": "libdevice.exp(x)",
}
'''
_FAST = _LOWERINGS.replace(b"libdevice.tanh", b"libdevice.fast_tanhf")
_GUARD = b"""
import importlib.metadata

if tuple(map(int, importlib.metadata.version("triton").split(".")[:2])) > (3, 6):
    LOWERINGS["exp"] = "libdevice.fast_expf(x)"
"""


def create(folder: Path) -> list[Request]:
    """Write upstream.git and fork.git, and return the fixes to ask for."""
    upstream, fork = (Repository.create(folder / name) for name in ("upstream.git", "fork.git"))
    author = Signature("mathlib", "mathlib@example.com", int(time.time()))

    def commit(parent: str, subject: str, files: dict[str, bytes]) -> str:
        return commit_files(upstream, parent, files, subject, committer=author)

    tip = write_commit(upstream, upstream.text("mktree"), [], author, author, "Start mathlib\n")
    tip = commit(tip, "Lower tanh and exp", {"README.md": _README, _TABLE: _LOWERINGS})
    releases = {}
    for branch, version in _PINS.items():
        tip = commit(tip, f"Pin Triton {version}", {_PIN: f"{version}\n".encode()})
        releases[f"refs/heads/{branch}"] = tip

    documented = _README + b"\nThey are tested on gfx942.\n"
    harmless = commit(tip, "Name the tested GPU in the README", {"README.md": documented})
    fast = commit(harmless, "Use fast_tanhf", {_TABLE: _FAST})
    # Nobody asks for this one. The watch rule suggests it, and the gate would hold it.
    guarded = commit(fast, "Use fast_expf on newer Triton", {_TABLE: _FAST + _GUARD})
    pinned = commit(harmless, "Use fast_tanhf with Triton 3.6.0", {_TABLE: _FAST, _PIN: b"3.6.0\n"})

    upstream.update_refs({"refs/heads/main": guarded, "refs/heads/triton-3.6": pinned, **releases})
    upstream.run("symbolic-ref", "HEAD", "refs/heads/main")
    upstream.run("push", "--quiet", str(fork.path), *releases)
    return [
        Request([harmless], list(_PINS)),
        Request([fast], list(_PINS)),
        Request([pinned], ["release/2.9"]),
    ]
