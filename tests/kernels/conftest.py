from dataclasses import dataclass, replace

import pytest

from kernels.dtypes import DTYPES
from kernels.executors import executor_for, survey
from kernels.executors.cpu import Cpu
from kernels.judge.question import Question
from kernels.lowering import Source
from kernels.plan import contract_of, op_of, plan
from kernels.probe.build import build, file_store
from kernels.probe.template import probe_task
from kernels.scope import Scope
from kernels.signature import Signature
from kernels.sweep import sweep
from kernels.targets import TARGETS
from kernels.toolchain import own_toolchain


@dataclass
class Rig:
    """Compiles expressions with a real toolchain and runs them on one executor."""

    toolchain: object
    executor: object
    target: str

    def load(self, op, dtype, *expressions, edit=lambda text: text):
        """The op's question, and a program for each expression. None is the op's own."""
        scope = Scope(targets=(self.target,), ops=(op,), dtypes=(dtype,))
        probe, target = plan(scope)[0], TARGETS[self.target]
        row = op_of(scope, probe)
        own = row.source(target.vendor, DTYPES[dtype])
        sources = [Source(expression=e, widen=own.widen) if e else own for e in expressions]
        tasks = [probe_task(row, probe, source) for source in sources]
        tasks[0] = replace(tasks[0], text=edit(tasks[0].text))
        kernels = build(self.toolchain, tasks, {})
        question = Question(Signature.of(row, dtype), contract_of(scope, probe))
        return question, [self.executor.load(each, file_store(), target) for each in kernels]

    def sweep(self, op, dtype, *expressions, exhaustive=False, **options):
        question, programs = self.load(op, dtype, *expressions, **options)
        return sweep(self.executor, question, programs, exhaustive)


@pytest.fixture(scope="session")
def native_target():
    native = [each.target for each in survey() if each.evidence == "native"]
    if not native:
        pytest.skip("needs a GPU and the gpu extra")
    return native[0]


@pytest.fixture(scope="session")
def native(native_target):
    return Rig(own_toolchain(), executor_for(native_target), native_target)


@pytest.fixture(scope="session")
def emulated_on_gpu(native):
    return replace(native, target="gfx942", executor=executor_for("gfx942"))


@pytest.fixture(scope="session")
def cpu(toolchain):
    return Rig(toolchain("triton==3.6.0"), Cpu(), "gfx942")


@pytest.fixture(
    params=["cpu", *(pytest.param(n, marks=pytest.mark.gpu) for n in ("native", "emulated_on_gpu"))]
)
def rig(request):
    return request.getfixturevalue(request.param)
