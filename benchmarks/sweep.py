"""Times the exhaustive fp32 tanh sweep on a GPU, beside eager PyTorch and torch.compile.

    python -m benchmarks.sweep

It needs the gpu extra and torch. Each method runs this environment's `libdevice.tanh` over all
2^32 inputs and measures it against an fp64 reference. The peers count only NaN and accuracy
breaches; cherrygate gives every kind of finding, examples and the error by input range.
"""

import statistics
import time
from functools import partial

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from kernels.compile import compile_scope
from kernels.executors import executor_for, survey
from kernels.judge.question import Question
from kernels.plan import contract_of, op_of
from kernels.scope import Scope
from kernels.signature import Signature
from kernels.sweep import sweep
from kernels.targets import TARGETS
from kernels.toolchain import own_toolchain

CHUNK = 1 << 28
RUNS = 7


@triton.jit
def tanh_kernel(x_ptr, out_ptr, BLOCK_SIZE: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    tl.store(out_ptr + offsets, libdevice.tanh(tl.load(x_ptr + offsets)))


def torch_inputs(first):
    return (torch.arange(CHUNK, device="cuda", dtype=torch.int32) + first).view(torch.float32)


def torch_judge(x, got):
    exact = torch.tanh(x.double())
    power = (exact.view(torch.int64) & (0x7FF << 52)).clamp(min=(1023 - 126) << 52)
    error = (got.double() - exact).abs() * ((2046 << 52) - power + (23 << 52)).view(torch.float64)
    return (error > 5).sum(), (got.isnan() != exact.isnan()).sum(), error.nan_to_num(0).max()


def eager_judge(_first, x, got):
    return torch_judge(x, got)


@torch.compile
def compiled_judge(first, _x, got):
    """Once fused, making the inputs again is quicker than reading them."""
    return torch_judge(torch_inputs(first), got)


def torch_sweep(make_inputs, judge):
    got, results = torch.empty(CHUNK, device="cuda"), []
    for first in torch.arange(-(1 << 31), 1 << 31, CHUNK, device="cuda").int():
        x = make_inputs(first)
        tanh_kernel[(CHUNK // 1024,)](x, got, 1024)
        results.append(judge(first, x, got))
    return torch.stack([value for result in results for value in result]).tolist()


def cherrygate_sweep(target, sides=1):
    scope = Scope(targets=(target,), ops=("libdevice.tanh",), dtypes=("fp32",))
    artifacts, executor = compile_scope(own_toolchain(), scope), executor_for(target)
    (lowering,) = artifacts.manifest.lowerings
    probe = lowering.probe
    question = Question(Signature.of(op_of(scope, probe), "fp32"), contract_of(scope, probe))
    program = executor.load(lowering.result, artifacts.store, TARGETS[target])
    return partial(sweep, executor, question, [program] * sides)


def milliseconds(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def main():
    native = next(each for each in survey() if each.evidence == "native")
    methods = {
        "cherrygate": cherrygate_sweep(native.target),
        "cherrygate, base and candidate": cherrygate_sweep(native.target, sides=2),
        "cherrygate, gfx942 emulated": cherrygate_sweep("gfx942"),
        "torch.compile": partial(torch_sweep, torch.compile(torch_inputs), compiled_judge),
        "eager PyTorch": partial(torch_sweep, torch_inputs, eager_judge),
    }
    first = {name: milliseconds(work) for name, work in methods.items()}
    turns = [{name: milliseconds(work) for name, work in methods.items()} for _ in range(RUNS)]
    medians = {name: statistics.median(turn[name] for turn in turns) for name in methods}
    print(f"{native.device}, torch {torch.__version__}, Triton {triton.__version__}")
    print(f"{'method':32}{'median ms':>10}{'first ms':>10}{'ratio':>8}")
    for name, median in medians.items():
        print(f"{name:32}{median:10.1f}{first[name]:10.0f}{median / medians['cherrygate']:8.2f}")


if __name__ == "__main__":
    main()
