"""What every executor does."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np

from kernels.artifacts import FileStore
from kernels.judge.bits import Bits, bits_type
from kernels.judge.question import Question
from kernels.judge.tally import Tally
from kernels.lowering import Kernel
from kernels.progress import Progress
from kernels.report import Evidence
from kernels.signature import POISON, Signature
from kernels.targets import Target

Program = TypeVar("Program")
"""A kernel that is loaded and ready to run."""

COUNTED_INPUTS = 1 << 32


class Executor(Protocol[Program]):
    device: str
    gpu: bool

    def evidence(self, target: Target) -> Evidence | None:
        """How it runs code for a target, or None if it cannot."""

    def load(self, kernel: Kernel, store: FileStore, target: Target) -> Program:
        """It may be called from one other thread."""

    def run(self, program: Program, signature: Signature, inputs: Sequence[Bits]) -> Bits:
        """The result for each of some inputs."""

    def count_through(
        self, question: Question, sides: Sequence[Program], progress: Progress | None
    ) -> Tally:
        """Judge all 2^32 inputs. `sides` are the candidate, then the base if there is one."""


def buffers(signature: Signature, inputs: Sequence[Bits], block: int) -> tuple[list[Bits], Bits]:
    """Three operands and a poisoned output, each a whole number of blocks long."""
    length = -(-len(inputs[0]) // block) * block
    operands = [each if len(each) == length else np.resize(each, length) for each in inputs]
    output = np.full(length * signature.result.bits // 16, POISON, np.uint16)
    return [*operands, *operands[:1] * 2][:3], output.view(bits_type(signature.result))


def counted_inputs(signature: Signature, counter: Bits) -> list[Bits]:
    """The operands that uint32 counter values stand for."""
    if signature.arity == 1:
        return [counter]
    return [(counter >> 16).astype(np.uint16), counter.astype(np.uint16)]
