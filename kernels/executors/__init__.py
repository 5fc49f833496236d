"""Where lowerings run, and which place this machine offers for each target."""

from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from kernels.errors import UnavailableError
from kernels.model import Model
from kernels.report import Evidence
from kernels.targets import TARGETS

if TYPE_CHECKING:
    from kernels.executors.base import Executor


class Capability(Model):
    target: str
    evidence: Evidence
    device: str
    gpu: bool


def survey() -> list[Capability]:
    """The best evidence that this machine can give for each target that it can run."""
    return [
        Capability(target=name, evidence=evidence, device=executor.device, gpu=executor.gpu)
        for name, target in TARGETS.items()
        if (executor := executor_for(name)) and (evidence := executor.evidence(target))
    ]


def executor_for(target: str) -> "Executor[Any] | None":
    for opener in (_gpu, _cpu):
        if (executor := opener()) and executor.evidence(TARGETS[target]):
            return executor
    return None


@cache
def _gpu() -> "Executor[Any] | None":
    """A GPU is of use only with Triton, which compiles its judge."""
    if find_spec("triton"):
        from kernels.executors.driver import Driver
        from kernels.executors.gpu import Gpu

        for vendor in ("nvidia", "amd"):
            with suppress(OSError, UnavailableError):
                return Gpu(Driver(vendor))
    return None


@cache
def _cpu() -> "Executor[Any]":
    from kernels.executors.cpu import Cpu

    return Cpu()
