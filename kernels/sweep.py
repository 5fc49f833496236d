"""One sweep: a candidate's kernel, beside its base's, over a set of inputs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from kernels.errors import UnavailableError
from kernels.executors.base import COUNTED_INPUTS, Executor, counted_inputs
from kernels.judge.bits import Bits
from kernels.judge.findings import accuracy, findings
from kernels.judge.host import judge
from kernels.judge.inputs import sample
from kernels.judge.question import Question
from kernels.judge.tally import Tally
from kernels.machine import keep_freed_memory
from kernels.model import Model
from kernels.progress import Progress
from kernels.report import Accuracy, Coverage, Finding


class Swept(Model):
    """The fields of a lowering's report that a sweep fills."""

    coverage: Coverage
    inputs: int
    findings: tuple[Finding, ...]
    changed_outputs: int | None
    accuracy: Accuracy
    base_accuracy: Accuracy | None


def counts_through(executor: Executor[Any], question: Question, exhaustive: bool) -> bool:
    """A GPU always takes all of 2^32 inputs. A CPU does when it is asked to."""
    return question.signature.counted and (executor.gpu or exhaustive)


def sweep(
    executor: Executor[Any],
    question: Question,
    sides: Sequence[Any],
    exhaustive: bool = False,
    progress: Progress | None = None,
) -> Swept:
    """`sides` are the loaded candidate, then the base if there is one."""
    keep_freed_memory()
    signature = question.signature
    runs = [partial(executor.run, side, signature) for side in sides]
    counted = counts_through(executor, question, exhaustive)
    if counted:
        tally, total = executor.count_through(question, sides, progress), COUNTED_INPUTS
    else:
        inputs = sample(signature)
        tally, total = Tally(), len(inputs[0])
        judge(tally, question, inputs, [run(inputs) for run in runs])
    if tally.judged.sum() != total:
        raise UnavailableError(f"The judge saw {tally.judged.sum():,} of {total:,} inputs.")

    def inputs_at(positions: Bits) -> list[Bits]:
        if counted:
            return counted_inputs(signature, positions)
        return [each[positions] for each in inputs]

    found = tuple(findings(tally, question, inputs_at, runs))
    has_base = len(sides) == 2
    return Swept(
        coverage="exhaustive" if total == 1 << signature.input_bits else "sampled",
        inputs=total,
        findings=found,
        changed_outputs=int(tally.changed.sum()) if has_base else None,
        accuracy=accuracy(tally, 0, signature.dtype, bool(found)),
        base_accuracy=accuracy(tally, 1, signature.dtype, bool(found)) if has_base else None,
    )
