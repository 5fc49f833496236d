"""Runs a toolchain's binary on its own architecture, and AMD's LLVM IR on an NVIDIA GPU."""

import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from kernels.artifacts import FileStore
from kernels.executors.base import COUNTED_INPUTS, buffers
from kernels.executors.driver import Driver, Function, Handle
from kernels.judge.bits import Bits, bits_type
from kernels.judge.device import judge_task
from kernels.judge.question import Question
from kernels.judge.tally import Tally
from kernels.lowering import Kernel
from kernels.probe.build import build_own, file_store
from kernels.progress import Progress
from kernels.report import Evidence
from kernels.signature import Signature
from kernels.targets import Target

STREAMS = 3
"""While one stream's kernel drains, the others' fill the chip."""
CHUNK_BYTES = 16 << 20
"""The results of one launch. The judge reads them while they are still in L2."""

_RELOCATABLE = b"\x01\x00"


class Gpu:
    gpu = True

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.device = driver.name
        self._poisoned: dict[tuple[int, str], Handle] = {}

    def evidence(self, target: Target) -> Evidence | None:
        architecture = self.driver.architecture
        # Every sm_8x runs sm_80's binaries as they are. Later ones are tied to one chip.
        if target.name == architecture or (target.name, architecture[:-1]) == ("sm_80", "sm_8"):
            return "native"
        return "emulated" if (target.vendor, self.driver.vendor) == ("amd", "nvidia") else None

    def load(self, kernel: Kernel, store: FileStore, target: Target) -> Function:
        if self.evidence(target) == "native":
            return self.driver.load(_linked(store.get(kernel.binary), target), kernel.launch)
        from kernels.emulate import nvidia  # LLVM is loaded only to emulate.

        ptx = nvidia.to_ptx(kernel, store, target, self.driver.architecture)
        return self.driver.load(ptx.encode(), kernel.launch)

    def run(self, program: Function, signature: Signature, inputs: Sequence[Bits]) -> Bits:
        operands, output = buffers(signature, inputs, program.launch.block)
        memory = [self.driver.upload(each) for each in (*operands, output)]
        program.bind(memory, len(output), last=1)(0)
        self.driver.download(memory[-1], output)
        return output[: len(inputs[0])]

    def prepare(self, sweeps: Sequence[tuple[Question, bool]], progress: Progress | None) -> None:
        self._judges(sweeps, progress)

    def count_through(
        self, question: Question, sides: Sequence[Function], progress: Progress | None
    ) -> Tally:
        driver, signature, tally = self.driver, question.signature, Tally()
        (kernel,) = self._judges([(question, len(sides) == 2)], None)
        judge = driver.load(file_store().get(kernel.binary), kernel.launch)
        tables = [driver.upload(table) for table in tally.tables()]
        chunk = CHUNK_BYTES * 8 // signature.result.bits // len(sides)
        lanes = []
        for lane, stream in enumerate(self._streams):
            outputs = [self._output(lane * 2 + side, signature) for side in range(len(sides))]
            steps = [
                program.bind([output] * 4, chunk, last=0, stream=stream)
                for program, output in zip(sides, outputs, strict=True)
            ]
            lanes.append([*steps, judge.bind([outputs[0], outputs[-1], *tables], chunk, 0, stream)])
        for index, first in enumerate(range(0, COUNTED_INPUTS, chunk)):
            for start in lanes[index % STREAMS]:
                start(first)
        for memory, table in zip(tables, tally.tables(), strict=True):
            driver.download(memory, table)
        return tally

    @cached_property
    def _streams(self) -> list[Handle]:
        return [self.driver.stream() for _ in range(STREAMS)]

    def _output(self, index: int, signature: Signature) -> Handle:
        """A poisoned buffer. The judge leaves it poisoned, so the next sweep can have it."""
        key = index, signature.result.name
        if key not in self._poisoned:
            length = CHUNK_BYTES * 8 // signature.result.bits
            poison = np.full(length, signature.poison, bits_type(signature.result))
            self._poisoned[key] = self.driver.upload(poison)
        return self._poisoned[key]

    def _judges(
        self, sweeps: Sequence[tuple[Question, bool]], progress: Progress | None
    ) -> list[Kernel]:
        tasks = [judge_task(*each, self.driver.architecture) for each in sweeps]
        return build_own(tasks, progress)


def _linked(binary: bytes, target: Target) -> bytes:
    """Old releases leave AMD code unlinked. This machine's own Triton has a linker inside it."""
    if target.vendor != "amd" or binary[16:18] != _RELOCATABLE:
        return binary
    from triton._C.libtriton import amd

    with tempfile.TemporaryDirectory() as folder:
        unlinked, linked = Path(folder, "unlinked"), Path(folder, "linked")
        unlinked.write_bytes(binary)
        amd.link_hsaco(str(unlinked), str(linked))
        return linked.read_bytes()
