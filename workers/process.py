"""Starts a child with a clean environment, and holds it to limits on time and memory."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

import psutil

from kernels.cache import cache_dir
from workers.channel import Ask, receive
from workers.jobs import Outcome
from workers.sandbox import confine, own_code, python_path, sandbox_problem

LOG_BYTES = 64 * 1024

_LEFTOVER_SECONDS = 2 * 24 * 3600
_FOR_ALL = (
    "PATH",
    "LANG",
    "LD_LIBRARY_PATH",
    "CUDA_HOME",
    "ROCM_PATH",
    "CC",
    "TRITON_LIBCUDA_PATH",
)
_FOR_INSTALLING = ("HOME", "TMPDIR", "XDG_", "UV_", "PIP_", "SSL_")

Variables = Mapping[str, str]


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_gb: float


class Child:
    """A running `workers.child`."""

    def __init__(self, process: subprocess.Popen[bytes], channel: Connection, log: IO[bytes]):
        self._process, self._channel, self._log = process, channel, log
        self._stopped: Outcome | None = None
        self._tail = b""

    def converse(self, request: bytes, answer: Callable[[Ask, bytes], bytes]) -> Outcome:
        """Hand over the request, and serve the child until it has an outcome or dies."""
        try:
            self._channel.send_bytes(request)
            while (message := receive(self._channel))[0] != Ask.FINISH:
                self._channel.send_bytes(answer(*message))
            outcome = Outcome.model_validate_json(message[1])
        except (EOFError, OSError, ValueError) as error:
            outcome = self._stopped or self._crash(error)
        return outcome.model_copy(update={"log": self.log()})

    def log(self) -> str:
        """The end of what it has printed. A heartbeat may ask just after the file is closed."""
        with suppress(ValueError, OSError):
            size = os.fstat(self._log.fileno()).st_size
            self._tail = os.pread(self._log.fileno(), LOG_BYTES, max(0, size - LOG_BYTES))
        return self._tail.decode(errors="replace")

    def stop(self, reason: str, *, transient: bool = False) -> None:
        self._stopped = self._stopped or Outcome(error=reason, transient=transient)
        for process in self._family():
            with suppress(psutil.Error):
                process.kill()
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def watch(self, limits: Limits, ended: threading.Event) -> None:
        deadline = time.monotonic() + limits.seconds
        while not ended.wait(0.5):
            if time.monotonic() > deadline:
                self.stop(f"The job ran past its limit of {limits.seconds:g} s.")
            elif self._memory() > limits.memory_gb * 2**30:
                self.stop(f"The job used more than its limit of {limits.memory_gb:g} GB of memory.")

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            head = psutil.Process(self._process.pid)
            return [head, *head.children(recursive=True)]
        return []

    def _memory(self) -> int:
        """What is resident. A limit on address space would keep CUDA from starting."""
        total = 0
        for process in self._family():
            with suppress(psutil.Error):
                memory = process.memory_info()
                total += memory.rss - memory.shared
        return total

    def _crash(self, error: Exception) -> Outcome:
        last_line = self.log().strip().rpartition("\n")[2][:300]
        cause = last_line if isinstance(error, EOFError | ConnectionError) else str(error)[:300]
        return Outcome(error=f"The job's process died ({cause or 'no message'}).", transient=True)


@contextmanager
def child(limits: Limits, device: Variables | None, *, trusted: bool) -> Iterator[Child]:
    """`device` has the variables that select one, or is None for a compile."""
    _remove_leftovers()
    ours, theirs = Pipe()
    with (
        tempfile.TemporaryDirectory(dir=cache_dir("scratch"), ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as log,
        ours,
    ):
        command = [sys.executable, "-P", "-m", "workers.child", str(theirs.fileno())]
        command, variables = (
            _for_compile(command, trusted)
            if device is None
            else _for_sweep(command, Path(folder), device, trusted)
        )
        inherited = {name: os.environ[name] for name in _FOR_ALL if name in os.environ}
        with theirs:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env={**inherited, **variables, "PYTHONPATH": ":".join(map(str, python_path()))},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        running, ended = Child(process, ours, log), threading.Event()
        threading.Thread(target=running.watch, args=(limits, ended), daemon=True).start()
        with process:
            try:
                yield running
            finally:
                ended.set()
                running.stop("The job has ended.")


def _remove_leftovers() -> None:
    """A process that is killed leaves its scratch folder behind."""
    for folder in cache_dir("scratch").iterdir():
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _LEFTOVER_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def _for_compile(command: list[str], trusted: bool) -> tuple[list[str], Variables]:
    """The child is our own code, which needs the package index. It confines the toolchain."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_FOR_INSTALLING) or name.lower().endswith("_proxy")
    }
    variables["CHERRYGATE_CACHE"] = str(cache_dir())
    flags = {"--confine": not sandbox_problem(), "--trusted": trusted}
    return [*command, *(flag for flag, given in flags.items() if given)], variables


def _for_sweep(
    command: list[str], scratch: Path, device: Variables, trusted: bool
) -> tuple[list[str], Variables]:
    """The child executes a branch's machine code, so all of it is confined.

    Its cache outlives it only where that code cannot write to it (on a GPU) and has been
    vouched for (it shares the device's memory with the job's other lowerings).
    """
    on_gpu = any(device.values())
    cache = cache_dir("gpu-sweeps") if on_gpu and trusted else scratch
    if not sandbox_problem():
        command = confine(
            command,
            read=own_code(),
            write=scratch,
            network=False,
            gpu_cache=cache if on_gpu else None,
        )
    folders = {"TMPDIR": scratch, "HOME": cache, "CHERRYGATE_CACHE": cache}
    return command, {**device, **{name: str(path) for name, path in folders.items()}}
