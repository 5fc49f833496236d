"""Runs a toolchain's binary on its own architecture, and AMD's LLVM IR on an NVIDIA GPU."""

import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from kernels.artifacts import FileStore
from kernels.executors.base import COUNTED_INPUTS, buffers
from kernels.executors.driver import Driver, Function, Handle
from kernels.judge.bits import Bits
from kernels.judge.device import judge_task
from kernels.judge.question import Question
from kernels.judge.tally import Tally
from kernels.lowering import Kernel
from kernels.probe.build import build_own, file_store
from kernels.progress import Progress
from kernels.report import Evidence
from kernels.signature import POISON, Signature
from kernels.targets import Target

STREAMS = 2
"""While one stream's kernel drains, the other's fills the chip."""
CHUNK_BYTES = 256 << 20
"""The results of one launch."""

_SALT = 0x7B5A5A5A
"""Used on every other turn. It flips most of the exponent, so a stale result is far off."""
_RELOCATABLE = b"\x01\x00"


class Gpu:
    gpu = True

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.device = driver.name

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
        program.start(len(output), memory, (0, 1))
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
        tables = list(map(driver.upload, tally.tables(), self._tables))
        chunk = CHUNK_BYTES * 8 // signature.result.bits
        for index, first in enumerate(range(0, COUNTED_INPUTS, chunk)):
            turn, lane = divmod(index, STREAMS)
            stream, outputs = self._lanes[lane]
            salt = _SALT * (turn % 2) if signature.salted else 0
            for program, output in zip(sides, outputs, strict=False):
                if turn == 0 or not signature.salted:
                    driver.fill(output, CHUNK_BYTES, POISON, stream)
                program.start(chunk, [output] * 4, (first, salt), stream)
            judge.start(chunk, [*outputs, *tables], (first, salt), stream)
        for memory, table in zip(tables, tally.tables(), strict=True):
            driver.download(memory, table)
        return tally

    @cached_property
    def _tables(self) -> list[Handle]:
        """Kept between sweeps, since allocating and freeing would take a fifth of one."""
        return [self.driver.allocate(table.nbytes) for table in Tally().tables()]

    @cached_property
    def _lanes(self) -> list[tuple[Handle, list[Handle]]]:
        """Each stream, with an output for the candidate and one for the base."""
        return [
            (self.driver.stream(), [self.driver.allocate(CHUNK_BYTES) for _ in range(2)])
            for _ in range(STREAMS)
        ]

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
