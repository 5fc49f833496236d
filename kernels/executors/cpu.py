"""Runs AMD's LLVM IR on the CPU."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from kernels.artifacts import FileStore
from kernels.emulate import host
from kernels.executors.base import COUNTED_INPUTS, buffers, counted_inputs
from kernels.judge.bits import Bits
from kernels.judge.host import judge
from kernels.judge.question import Question
from kernels.judge.tally import Tally
from kernels.lowering import Kernel
from kernels.machine import cores
from kernels.progress import Progress
from kernels.report import Evidence
from kernels.signature import Signature
from kernels.targets import Target

_CHUNK = 1 << 16
"""Small enough that the judge's temporary arrays stay in cache."""
_PART = 1 << 25

Loaded = tuple[host.HostKernel, int]


class Cpu:
    device = "CPU"
    gpu = False

    def evidence(self, target: Target) -> Evidence | None:
        return "emulated" if target.vendor == "amd" else None

    def load(self, kernel: Kernel, store: FileStore, target: Target) -> Loaded:
        return host.load(kernel, store, target), kernel.launch.block

    def run(self, program: Loaded, signature: Signature, inputs: Sequence[Bits]) -> Bits:
        function, block = program
        operands, output = buffers(signature, inputs, block)
        x, y, z = (each.ctypes.data for each in operands)
        function(x, y, z, output.ctypes.data, 0, 1, len(output) // block)
        return output[: len(inputs[0])]

    def count_through(
        self, question: Question, sides: Sequence[Loaded], progress: Progress | None
    ) -> Tally:
        total, starts = Tally(), range(0, COUNTED_INPUTS, _PART)
        with ThreadPoolExecutor(cores()) as pool:
            for done, tally in enumerate(pool.map(partial(self.part, question, sides), starts), 1):
                total.add(tally)
                if progress:
                    progress("Counting through 2^32 inputs", done, len(starts))
        return total

    def part(self, question: Question, sides: Sequence[Loaded], start: int) -> Tally:
        tally, steps = Tally(), np.arange(_CHUNK, dtype=np.uint32)
        for first in range(start, start + _PART, _CHUNK):
            inputs = counted_inputs(question.signature, steps + np.uint32(first))
            results = [self.run(side, question.signature, inputs) for side in sides]
            judge(tally, question, inputs, results, first)
        return tally
