"""Runs a branch's code under bubblewrap, where it sees the system and little else."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

# Of /etc only what programs need to start, since services keep their secrets there.
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd", "/etc/group", "/etc/os-release"),
    *("/opt/rocm", "/sys/devices/system/cpu"),
)
_NETWORK = (
    *("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"),
    *("/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust"),
)
_ROOT = Path(__file__).parent.parent
_GPU_DEVICES = ("nvidia*", "kfd", "dri", "dxg")


@cache
def sandbox_problem() -> str | None:
    """Why there is no sandbox on this machine, if there is none."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    trial = subprocess.run([*_bubblewrap(), "true"], capture_output=True, text=True)
    return f"bubblewrap cannot run here ({trial.stderr.strip()})" if trial.returncode else None


def confine(
    command: list[str],
    *,
    read: Sequence[Path],
    write: Path,
    network: bool,
    gpu_cache: Path | None = None,
) -> list[str]:
    """The command, able to read only `read` and the system, and to change only `write`.

    With `gpu_cache` it may also use the GPUs, and keep in that folder what it compiles for them.
    """
    words = _bubblewrap()
    if network:
        words += ["--share-net", *_mounts("--ro-bind-try", _NETWORK)]
    if gpu_cache:
        devices = [path for pattern in _GPU_DEVICES for path in Path("/dev").glob(pattern)]
        words += [*_mounts("--dev-bind", devices), "--ro-bind", "/sys", "/sys"]
        words += _mounts("--bind", [gpu_cache])
    words += [*_mounts("--ro-bind", read), *_mounts("--bind", [write])]
    return [*words, "--chdir", str(write), "--", *command]


def python_path() -> list[Path]:
    """Where this process finds its packages, less the folder that it was started from."""
    entries = [Path(entry).absolute() for entry in sys.path[1:]]
    return [path for path in dict.fromkeys([*entries, _ROOT]) if path.exists()]


def own_code() -> list[Path]:
    """What it takes to run our packages. A checkout's other files may be secret, and stay out."""
    folders = [Path(sys.prefix), Path(sys.base_prefix), _ROOT / "kernels", _ROOT / "workers"]
    checkout = [_ROOT] if (_ROOT / "pyproject.toml").exists() else []
    return [*folders, *(path for path in python_path() if path not in checkout)]


def _bubblewrap() -> list[str]:
    return [
        shutil.which("bwrap") or "bwrap",
        *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
        *_mounts("--ro-bind-try", _SYSTEM),
    ]


def _mounts(option: str, paths: Sequence[Path | str]) -> list[str]:
    return [word for path in paths for word in (option, str(path), str(path))]
