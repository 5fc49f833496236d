"""The process that does one job, or one self-test. It has no credentials, only a channel."""

import hashlib
import os
import signal
import sys
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from pydantic import TypeAdapter

from kernels.artifacts import Artifacts, FileStore
from kernels.errors import CherrygateError, UnavailableError
from workers.channel import Ask, ask
from workers.jobs import CompileJob, Outcome, SweepJob, Work
from workers.offers import Device, Grade
from workers.sandbox import confine
from workers.toolchains import provide, unconfined


@dataclass(frozen=True)
class _Downloads:
    channel: Connection

    def get(self, name: str) -> bytes:
        content = ask(self.channel, Ask.DOWNLOAD, name.encode())
        if hashlib.sha256(content).hexdigest() != name:
            raise UnavailableError(
                f"The service's artifact {name} is damaged. Delete it, and retry."
            )
        return content


# Each kind of work imports its own part of `kernels`, as the rest would double its start-up time.
def _compile(job: CompileJob, channel: Connection, flags: list[str]) -> Outcome:
    from kernels.compile import compile_scope

    downloads, table = _Downloads(channel), None
    if job.table:
        table = Path("lowerings.py").absolute()
        table.write_bytes(downloads.get(job.table))
    toolchain = provide(job.recipe, downloads, confine if "--confine" in flags else unconfined)
    artifacts = compile_scope(toolchain, job.scope, table, _progress, trusted="--trusted" in flags)
    names = " ".join(artifacts.manifest.files).encode()
    for name in ask(channel, Ask.LACKING, names).decode().split():
        ask(channel, Ask.UPLOAD, artifacts.store.get(name))
    return Outcome(manifest=artifacts.manifest)


def _sweep(job: SweepJob, channel: Connection) -> Outcome:
    from kernels.check import check

    store = FileStore(Path("files").absolute())
    for name in job.files:
        store.put(_Downloads(channel).get(name))
    candidate = Artifacts(job.candidate, store)
    base = Artifacts(job.base, store) if job.base else None
    report = check(job.scope, candidate, base, exhaustive=job.exhaustive, progress=_progress)
    return Outcome(report=report)


def _self_test() -> Device:
    from kernels.selftest import self_test

    graded = [
        (Grade.NATIVE if c.evidence == "native" else Grade.EMULATED if c.gpu else Grade.CPU, c)
        for c in self_test()
    ]
    graded.sort(key=lambda pair: pair[0])
    return Device(
        name=graded[-1][1].device if graded else "none",
        targets={capability.target: grade for grade, capability in graded},
    )


def _progress(what: str, done: int, total: int) -> None:
    if done == total or done % max(1, total // 20) == 0:
        print(f"{what}: {done} of {total}", flush=True)


def _die_with_worker() -> None:
    """The worker holds the other end of standard input until it dies, however it dies."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    threading.Thread(target=_die_with_worker, daemon=True).start()
    descriptor, *flags = sys.argv[1:]
    channel = Connection(int(descriptor))
    request = channel.recv_bytes()
    try:
        if not request:
            outcome = Outcome(device=_self_test())
        elif isinstance(job := TypeAdapter[Work](Work).validate_json(request), CompileJob):
            outcome = _compile(job, channel, flags)
        else:
            outcome = _sweep(job, channel)
    except CherrygateError as error:
        outcome = Outcome(error=str(error))
    except OSError as error:
        outcome = Outcome(error=f"The worker's machine failed: {error}.", transient=True)
    ask(channel, Ask.FINISH, outcome.model_dump_json().encode())


if __name__ == "__main__":
    main()
