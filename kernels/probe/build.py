"""Compiles tasks with a toolchain, and caches each result."""

import base64
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from kernels.artifacts import FileStore
from kernels.cache import cache_dir, digest, source_version, write_atomically
from kernels.errors import UnavailableError
from kernels.lowering import Failure, Kernel, Launch
from kernels.machine import cores
from kernels.probe.template import Task
from kernels.progress import Progress
from kernels.script import run_script
from kernels.targets import Target
from kernels.toolchain import Toolchain, own_toolchain

SECONDS_FOR_ONE_KERNEL = 300

_SCRIPT = Path(__file__).with_name("compile_script.py")
_RESULT: TypeAdapter[Kernel | Failure] = TypeAdapter(Kernel | Failure)


def file_store() -> FileStore:
    return FileStore(cache_dir("lowerings", "files"))


def build(
    toolchain: Toolchain,
    tasks: Sequence[Task],
    env: Mapping[str, str],
    progress: Progress | None = None,
    origin: str = "",
) -> list[Kernel | Failure]:
    """The result of each task. Its files are in `file_store()`.

    A task's text runs in the compiler's process and could alter its neighbours' results. So code
    that nobody vouches for names itself in `origin`: it reads the common cache and fills its own.
    """
    common, own = (
        cache_dir("lowerings", digest(toolchain.triton_key, env, each, source_version("probe")))
        for each in ("", origin)
    )
    names = [digest(vars(task)) for task in tasks]
    paths = [common / name if (common / name).exists() else own / name for name in names]
    if wanted := {p: task for p, task in zip(paths, tasks, strict=True) if not p.exists()}:
        from filelock import FileLock  # It is slow to import.

        # Base and candidate often ask for nearly the same at once. The second then finds it.
        with FileLock(min(wanted).with_suffix(".lock")):
            if missing := [(path, task) for path, task in wanted.items() if not path.exists()]:
                _compile(toolchain, missing, env, progress)
    return [_RESULT.validate_json(path.read_bytes()) for path in paths]


def _compile(
    toolchain: Toolchain,
    missing: Sequence[tuple[Path, Task]],
    env: Mapping[str, str],
    progress: Progress | None,
) -> None:
    request = {
        "tasks": [_request(task) for _, task in missing],
        "processes": cores(),
        "seconds": SECONDS_FOR_ONE_KERNEL,
    }
    for done, answer in enumerate(run_script(toolchain, _SCRIPT, request, env), 1):
        path, task = missing[answer["index"]]
        write_atomically(path, _RESULT.dump_json(_result(toolchain, task, answer)))
        if progress:
            progress(f"Compiling with {toolchain.label}", done, len(missing))
    if not all(path.exists() for path, _ in missing):
        raise UnavailableError(f"{toolchain.label} stopped before it compiled every kernel.")


def build_own(tasks: Sequence[Task], progress: Progress | None = None) -> list[Kernel]:
    """Compile kernels of ours, with the Triton that is installed beside us."""
    results = build(own_toolchain(), tasks, {}, progress)
    for result in results:
        if isinstance(result, Failure):
            raise UnavailableError(f"This machine's own Triton does not work: {result.message}")
    return [result for result in results if isinstance(result, Kernel)]


def _request(task: Task) -> dict[str, object]:
    options = task.options | {"num_warps": task.warps}
    return vars(task) | {"target": Target.named(task.target).triton, "options": options}


def _result(toolchain: Toolchain, task: Task, answer: dict[str, Any]) -> Kernel | Failure:
    # Imported here because a compile that is wholly cached has no use for an ELF reader.
    from elftools.common.exceptions import ELFError

    from kernels.probe.fingerprint import fingerprint

    if "unfinished" in answer:
        raise UnavailableError(f"{toolchain.label} could not finish. {answer['unfinished']}")
    if "error" in answer:
        return Failure(message=" ".join(answer["error"].split())[:500], lacking=answer["lacking"])
    definition = re.search(rf"^define .*@{task.name}\(.*", answer["ir"], re.MULTILINE)
    launch = Launch(
        name=task.name,
        threads=task.threads,
        per_thread=task.per_thread,
        shared_bytes=answer["shared_bytes"],
        hidden_pointers=max(0, definition[0].count(" %") - len(task.types)) if definition else 0,
    )
    binary, store = base64.b64decode(answer["binary"]), file_store()
    try:
        identity = fingerprint(binary, launch, task.target)
    except (ELFError, ValueError) as error:
        raise UnavailableError(f"{toolchain.label} gave an unreadable binary: {error}") from error
    return Kernel(
        fingerprint=identity,
        launch=launch,
        fused=answer["fused"],
        ir=store.put(answer["ir"].encode()),
        assembly=store.put(answer["assembly"].encode()),
        binary=store.put(binary),
    )
