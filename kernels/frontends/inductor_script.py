"""Asks a toolchain's Inductor for each op's Triton kernel. It imports nothing of ours.

An op takes the path that torch.compile gives it: decomposition, lowering, scheduling and code
generation. Its tensors are fake and its GPU is a stand-in, so nothing runs.
"""

import ast
import gc
import inspect
import json
import os
import textwrap
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

Json = dict[str, Any]


def pretend_gpu(target: Json) -> None:
    """Answer the questions by which Inductor tells one vendor or architecture from another."""
    import torch
    import torch.utils._triton
    import triton
    from triton.backends.compiler import GPUTarget

    name, gpu = target["name"], GPUTarget(*target["triton"])
    if gpu.backend == "hip":
        torch.version.hip, torch.version.cuda = torch.version.hip or "7.0.0", None
        major, minor = divmod(int(name[3:-1]), 10)
    else:
        torch.version.hip, torch.version.cuda = None, torch.version.cuda or "12.8"
        major, minor = divmod(gpu.arch, 10)
    properties = SimpleNamespace(
        name=name,
        gcnArchName=name,
        major=major,
        minor=minor,
        warp_size=gpu.warp_size,
        multi_processor_count=128,
        regs_per_multiprocessor=65536,
        max_threads_per_multi_processor=2048,
    )
    for module, function, result in (
        (torch.cuda, "is_available", True),
        (torch.cuda, "device_count", 1),
        (torch.cuda, "current_device", 0),
        (torch.cuda, "get_device_name", name),
        (torch.cuda, "get_device_capability", (major, minor)),
        (torch.cuda, "get_device_properties", properties),
        (torch._subclasses.fake_tensor, "init_gpu_context", None),
        (torch.utils._triton, "triton_hash_with_backend", ""),
    ):
        setattr(module, function, lambda *_, result=result, **__: result)
    triton.runtime.driver.set_active(SimpleNamespace(get_current_target=lambda: gpu))


def generate(op: str, dtype: str, arity: int) -> tuple[str, list[str]]:
    """The Python module that Inductor writes for one call of the op, and its inputs' names."""
    import torch
    from torch._inductor.debug import DebugContext
    from torch._inductor.decomposition import select_decomp_table
    from torch._inductor.graph import GraphLowering
    from torch._inductor.virtualized import V
    from torch.fx.experimental.proxy_tensor import make_fx
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    mode = torch._subclasses.FakeTensorMode(shape_env=ShapeEnv())
    with mode:
        inputs = [
            torch.empty(4096, dtype=getattr(torch, dtype), device="cuda:0") for _ in range(arity)
        ]
        traced = make_fx(lambda *x: (getattr(torch, op)(*x),), select_decomp_table())(*inputs)
    with V.set_fake_mode(mode), V.set_debug_handler(DebugContext()):
        graph = GraphLowering(traced, example_inputs=inputs, shape_env=mode.shape_env)
        with V.set_graph_handler(graph):
            graph.run(*inputs)
            return graph.codegen()[0].value, graph.graph_input_names


def definitions(kernel: str) -> dict[str, str]:
    """Code that defines each global that the kernel's body uses, given only Triton."""
    tree = ast.parse(kernel)
    namespace: Json = {}
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            exec(ast.unparse(node), namespace)
    found: dict[str, str] = {}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            collect(node, namespace, found)
    return found


def collect(function: Any, namespace: Json, found: dict[str, str]) -> None:
    """Add what a function refers to. A helper loses the name of its module."""
    used = {
        node.id: namespace[node.id]
        for statement in function.body
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and node.id in namespace
    }
    if helpers := used.pop("triton_helpers", None):
        used |= {
            node.attr: getattr(helpers, node.attr)
            for node in ast.walk(function)
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "triton_helpers"
        }
    for name, value in used.items():
        if name not in found:
            found[name] = definition(name, value)
            if hasattr(value, "fn"):
                collect(ast.parse(found[name]).body[0], value.fn.__globals__, found)


def definition(name: str, value: Any) -> str:
    if isinstance(value, ModuleType):
        return f"import {value.__name__} as {name}"
    if hasattr(value, "fn"):
        source = textwrap.dedent(inspect.getsource(value.fn)).rstrip()
        return source.replace(f"def {value.fn.__name__}(", f"def {name}(", 1)
    if getattr(value, "__module__", "").startswith("triton.") and hasattr(value, "__name__"):
        return f"from {value.__module__} import {value.__name__} as {name}"
    return f"{name} = tl.constexpr({getattr(value, 'value', value)!r})"


def ask(op: str, dtype: str, arity: int) -> Json:
    module, inputs = generate(op, dtype, arity)
    calls = [
        (ast.unparse(node.func), node.args)
        for node in ast.walk(ast.parse(module))
        if isinstance(node, ast.Call)
    ]
    kernels = [arguments[1] for name, arguments in calls if name == "async_compile.triton"]
    launches = [arguments for name, arguments in calls if name.endswith(".run")]
    if len(launches) != 1 or any(name.startswith("torch.ops.aten.") for name, _ in calls):
        return {"message": f"Inductor does not make {op} one Triton kernel.", "lacking": True}
    kernel, arguments = ast.literal_eval(kernels[0]), list(map(ast.unparse, launches[0]))
    return {
        "kernel": kernel,
        "positions": [arguments.index(name) if name in arguments else None for name in inputs],
        "definitions": list(definitions(kernel).values()),
    }


def answer(case: tuple[str, str, int]) -> Json:
    try:
        return ask(*case)
    except (OSError, MemoryError):
        raise  # The machine's fault, which must not be recorded as the branch's.
    except Exception as error:
        cause = " ".join(str(error).split())[:400]
        return {"message": f"Inductor raised {type(error).__name__}: {cause}"}


def main() -> None:
    request = json.loads(Path("request.json").read_bytes())
    first, *rest = request["cases"]
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        pretend_gpu(request["target"])
        found = [answer(first)]  # It imports the rest of Inductor, which the children inherit.
        gc.freeze()
        with ProcessPoolExecutor(request["processes"], get_context("fork")) as pool:
            found += pool.map(answer, rest)
        answers.writelines(f"{json.dumps(each)}\n" for each in found)


if __name__ == "__main__":
    main()
