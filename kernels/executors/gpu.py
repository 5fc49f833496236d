"""Runs a toolchain's binary on its own architecture, and AMD's LLVM IR on an NVIDIA GPU."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property

from kernels.artifacts import FileStore
from kernels.executors.base import COUNTED_INPUTS, buffers
from kernels.executors.driver import Driver, Function, Handle
from kernels.executors.images import emulated_image, native_image
from kernels.judge.bits import Bits
from kernels.judge.device import judge_task
from kernels.judge.question import Question
from kernels.judge.tally import Tally
from kernels.lowering import Kernel
from kernels.machine import cores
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
_TRANSLATIONS_WORTH_A_PROCESS = 20


class Gpu:
    gpu = True

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.device = driver.name
        self._judges: dict[tuple[Question, bool], Function] = {}

    def evidence(self, target: Target) -> Evidence | None:
        architecture = self.driver.architecture
        # Every sm_8x runs sm_80's binaries as they are. Later ones are tied to one chip.
        if target.name == architecture or (target.name, architecture[:-1]) == ("sm_80", "sm_8"):
            return "native"
        return "emulated" if (target.vendor, self.driver.vendor) == ("amd", "nvidia") else None

    def load(self, kernel: Kernel, store: FileStore, target: Target) -> Function:
        if self.evidence(target) == "native":
            image = native_image(kernel, store, target)
        else:
            image = emulated_image(kernel, store, target, self.driver.architecture)
        return self.driver.load(image, kernel.launch)

    def run(self, program: Function, signature: Signature, inputs: Sequence[Bits]) -> Bits:
        operands, output = buffers(signature, inputs, program.launch.block)
        memory = [self.driver.upload(each) for each in (*operands, output)]
        program.start(len(output), memory, (0, 1))
        self.driver.download(memory[-1], output)
        return output[: len(inputs[0])]

    def count_through(
        self, question: Question, sides: Sequence[Function], progress: Progress | None
    ) -> Tally:
        driver, signature, tally = self.driver, question.signature, Tally()
        self.load_judges([(question, len(sides) == 2)])
        judge = self._judges[question, len(sides) == 2]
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

    def load_judges(
        self, sweeps: Sequence[tuple[Question, bool]], progress: Progress | None = None
    ) -> None:
        """The judge for each question, with or without a base. They compile on every core."""
        missing = list(set(sweeps) - self._judges.keys())
        if missing:
            tasks = [judge_task(*each, self.driver.architecture) for each in missing]
            for key, kernel in zip(missing, build_own(tasks, progress), strict=True):
                self._judges[key] = self.driver.load(file_store().get(kernel.binary), kernel.launch)

    def translate_ahead(self, kernels: Sequence[tuple[Kernel, FileStore, Target]]) -> None:
        """Do on every core the part of `load` that emulation needs. `load` reports what fails."""
        emulated = [each for each in kernels if self.evidence(each[2]) == "emulated"]
        processes = min(cores(), len(emulated) // _TRANSLATIONS_WORTH_A_PROCESS)
        if processes > 1:
            with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
                for each in emulated:
                    pool.submit(emulated_image, *each, self.driver.architecture)
