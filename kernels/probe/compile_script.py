"""Compiles kernels inside a toolchain. It is started by path and imports nothing of ours.

It reads request.json and prints one JSON line for each task. Compiles run in forked children,
because an LLVM error aborts its whole process and must cost only the task that caused it.
"""

import base64
import dataclasses
import importlib.util
import inspect
import json
import multiprocessing
import os
import re
import signal
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

# Before 3.5 Triton wants an outside linker for AMD. This one hands back the assembled object.
NO_LINKER = '#!/bin/sh\n[ $# -lt 6 ] || cat "$4" > "$6"\n'
CRASHES = (signal.SIGABRT, signal.SIGSEGV, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)

Json = dict[str, Any]


def ast_source(kernel: Any, types: list[str]) -> Any:
    import triton.compiler as compiler

    signature = dict(zip(kernel.arg_names, types, strict=True))
    pointers = [index for index, name in enumerate(types) if name.startswith("*")]
    if "constexprs" in inspect.signature(compiler.ASTSource).parameters:
        aligned: Any = {(index,): [["tt.divisibility", 16]] for index in pointers}
    else:
        from triton.backends.compiler import AttrsDescriptor

        aligned = AttrsDescriptor.from_hints(dict.fromkeys(pointers, 16))
    return compiler.ASTSource(kernel, signature, attrs=aligned)


def compile_task(index: int, task: Json) -> Json:
    import triton
    from triton.backends.compiler import GPUTarget

    path = Path(f"task_{index}.py").absolute()
    path.write_text(task["text"], encoding="utf-8")
    spec = importlib.util.spec_from_file_location("probe", path)
    assert spec
    assert spec.loader
    module = sys.modules["probe"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    target = GPUTarget(*task["target"])
    known = dataclasses.asdict(triton.compiler.make_backend(target).parse_options({}))
    options = {name: value for name, value in task["options"].items() if name in known}
    source = ast_source(getattr(module, task["name"]), task["types"])
    kernel = triton.compile(source, target=target, options=options)
    assembly, binary = ("ptx", "cubin") if target.backend == "cuda" else ("amdgcn", "hsaco")
    return {
        "ir": kernel.asm["llir"],
        "assembly": kernel.asm[assembly],
        "binary": base64.b64encode(kernel.asm[binary]).decode(),
        "shared_bytes": kernel.metadata.shared,
        "fused": kernel.metadata.enable_fp_fusion,
    }


def describe(error: BaseException, log: str) -> Json:
    """The innermost cause, and whether it arose before any lowering began."""
    from triton.compiler import CompilationError

    in_front_end = isinstance(error, CompilationError | AttributeError)
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, OSError | MemoryError):
        return {"unfinished": f"{type(error).__name__}: {error}"}
    text = getattr(error, "error_message", None) or f"{type(error).__name__}: {error}"
    return {"error": diagnostic(log + text) or text, "lacking": in_front_end}


def diagnostic(log: str) -> str:
    found = re.search(r"LLVM ERROR:.*|Assertion .*|\berror *: (?!Internal Triton).*", log)
    return found[0] if found else ""


def serve(connection: Connection, tasks: list[Json], seconds: int) -> None:
    while True:
        index = connection.recv()
        log = Path(f"task_{index}.log")
        with log.open("wb") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        signal.alarm(seconds)
        try:
            result = compile_task(index, tasks[index])
        except Exception as error:
            result = describe(error, log.read_text(errors="replace"))
        signal.alarm(0)
        connection.send(result)


def death(index: int, status: int, seconds: int) -> Json:
    if status == -signal.SIGALRM:
        return {"unfinished": f"The compiler ran for more than {seconds} s."}
    if status < 0 and -status not in CRASHES:
        return {"unfinished": f"The compiler was stopped by {signal.Signals(-status).name}."}
    log = Path(f"task_{index}.log").read_text(errors="replace")
    cause = diagnostic(log) or (signal.Signals(-status).name if status < 0 else f"status {status}")
    return {"error": f"The compiler aborted: {cause}", "lacking": False}


def results(tasks: list[Json], processes: int, seconds: int) -> Iterator[tuple[int, Json]]:
    context = multiprocessing.get_context("fork")
    waiting = list(reversed(range(len(tasks))))
    idle: list[tuple[Any, Any]] = []
    busy: dict[Any, tuple[Any, int]] = {}
    while waiting or busy:
        while waiting and len(busy) < processes:
            if not idle:
                ours, theirs = context.Pipe()
                child = context.Process(target=serve, args=(theirs, tasks, seconds), daemon=True)
                child.start()
                theirs.close()
                idle.append((ours, child))
            connection, child = idle.pop()
            busy[connection] = child, waiting[-1]
            connection.send(waiting.pop())
        ready: list[Any] = wait(busy)
        for connection in ready:
            child, index = busy.pop(connection)
            try:
                yield index, connection.recv()
                idle.append((connection, child))
            except EOFError:
                child.join()
                yield index, death(index, child.exitcode or 0, seconds)


def prepare_triton() -> None:
    """Import it for every child. It would hash its own files, for a cache that starts empty."""
    import triton.compiler.compiler
    import triton.runtime.cache

    for module in (triton.runtime.cache, triton.compiler.compiler):
        module.triton_key = lambda: ""


def main() -> None:
    request = json.loads(Path("request.json").read_bytes())
    linker = Path("no-linker").absolute()
    linker.write_text(NO_LINKER)
    linker.chmod(0o755)
    os.environ["TRITON_HIP_LLD_PATH"] = str(linker)
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        prepare_triton()
        for index, result in results(request["tasks"], request["processes"], request["seconds"]):
            print(json.dumps({"index": index, **result}), file=answers, flush=True)


if __name__ == "__main__":
    main()
