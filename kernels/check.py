"""From the artifacts of base and candidate to a report: sweeps whatever has changed."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kernels import reproducer, speed
from kernels.artifacts import Artifacts, FileStore
from kernels.cache import cache_dir, digest, remembered, source_version
from kernels.compare import compare
from kernels.errors import UnavailableError
from kernels.executors import executor_for
from kernels.executors.base import Executor
from kernels.executors.gpu import Gpu
from kernels.judge.question import Question
from kernels.lowering import Kernel, Lowering
from kernels.plan import op_of
from kernels.progress import Progress
from kernels.report import Finding, LoweringReport, Report
from kernels.scope import Scope
from kernels.signature import Signature
from kernels.sweep import Swept, counts_through, sweep
from kernels.targets import TARGETS, Target


def check(
    scope: Scope,
    candidate: Artifacts,
    base: Artifacts | None,
    *,
    exhaustive: bool = False,
    progress: Progress | None = None,
) -> Report:
    report = compare(scope, candidate.manifest, base.manifest if base else None)
    sides = [_sides(each) for each in (candidate, base) if each]
    done, pending = {}, []
    for lowering in (each for each in report.lowerings if each.needs_sweep):
        if executor := executor_for(lowering.target):
            pair = [side[lowering.key] for side in sides if lowering.key in side]
            pending.append(_Pending(scope, lowering, pair, executor, exhaustive))
        else:
            reason = f"Running {lowering.target} code needs such a GPU and cherrygate's gpu extra."
            done[lowering.key] = lowering.model_copy(update={"unproven": reason})
    done |= {each.key: each for each in _finish(pending, progress)}
    lowerings = tuple(done.get(each.key, each) for each in report.lowerings)
    return report.model_copy(update={"lowerings": lowerings})


@dataclass(frozen=True)
class _Side:
    lowering: Lowering
    kernel: Kernel
    store: FileStore


def _sides(artifacts: Artifacts) -> dict[str, _Side]:
    return {
        each.probe.key: _Side(each, each.result, artifacts.store)
        for each in artifacts.manifest.lowerings
        if isinstance(each.result, Kernel)
    }


@dataclass(frozen=True)
class _Pending:
    """A changed lowering that this machine can run."""

    scope: Scope
    report: LoweringReport
    sides: Sequence[_Side]
    executor: Executor[Any]
    exhaustive: bool

    @cached_property
    def question(self) -> Question:
        signature = Signature.of(op_of(self.scope, self.report), self.report.dtype)
        return Question(signature, self.report.contract)

    @property
    def counted(self) -> bool:
        return counts_through(self.executor, self.question, self.exhaustive)

    @cached_property
    def cached(self) -> Path:
        kernels = [repr((side.kernel, side.lowering.timing)) for side in self.sides]
        how = self.executor.device, self.counted, self.scope.slowdown
        return cache_dir("sweeps") / digest(kernels, repr(self.question), how, source_version())

    @property
    def target(self) -> Target:
        return TARGETS[self.report.target]

    def load(self) -> list[Any]:
        return [self.executor.load(side.kernel, side.store, self.target) for side in self.sides]

    def finish(
        self, loading: Future[list[Any]] | None, progress: Progress | None
    ) -> LoweringReport:
        """`loading` is the call of `load`, which equal lowerings share and cached ones lack."""

        def run() -> bytes:
            programs = loading.result() if loading else self.load()
            swept = sweep(self.executor, self.question, programs, self.exhaustive, progress)
            findings = (*swept.findings, *self._slowdowns(programs))
            return swept.model_copy(update={"findings": findings}).model_dump_json().encode()

        try:
            swept = Swept.model_validate_json(remembered(self.cached, run))
        except UnavailableError as error:
            return self.report.model_copy(update={"unproven": f"{self.report.label}: {error}"})
        fields = dict(swept) | {
            "findings": (*self.report.findings, *swept.findings),
            "evidence": self.executor.evidence(self.target),
            "device": self.executor.device,
            "unproven": None,
        }
        return self.report.model_copy(update=fields | self._aids(swept.findings))

    def _slowdowns(self, programs: list[Any]) -> Iterable[Finding]:
        gpu = self.executor
        if len(programs) == 1 or not isinstance(gpu, Gpu) or gpu.evidence(self.target) != "native":
            return ()
        timed = [(kernel, side.store) for side in self.sides if (kernel := side.lowering.timing)]
        differ = len({kernel.fingerprint for kernel, _ in timed}) == 2
        loops = [gpu.load(*each, self.target) for each in timed if differ]
        signature, threshold = self.question.signature, self.scope.slowdown
        return speed.slowdowns(gpu.driver, signature, programs, loops, threshold)

    def _aids(self, findings: Sequence[Finding]) -> dict[str, str | None]:
        """What a person needs to look into the findings."""
        if not findings:
            return {}
        after, *before = (side.store.get(side.kernel.assembly).decode() for side in self.sides)
        return {
            "reproducer": reproducer.script(self.scope, self.sides[0].lowering, findings),
            "assembly_diff": reproducer.assembly_diff(before[0], after) if before else None,
        }


def _finish(pending: Sequence[_Pending], progress: Progress | None) -> Iterator[LoweringReport]:
    """Emulated kernels take as long to load as to run, so a thread loads them ahead."""
    fresh = {each.cached: each for each in pending if not each.cached.exists()}
    _prepare_gpu(fresh.values(), progress)
    loader = ThreadPoolExecutor(1)
    try:
        loads = {path: loader.submit(each.load) for path, each in fresh.items()}
        for count, each in enumerate(pending, 1):
            yield each.finish(loads.get(each.cached), progress)
            if progress:
                progress("Sweeping", count, len(pending))
    finally:
        loader.shutdown(cancel_futures=True)


def _prepare_gpu(pending: Iterable[_Pending], progress: Progress | None) -> None:
    """Compile at once, on every core, what each sweep would otherwise compile by itself."""
    on_gpu = [each for each in pending if each.executor.gpu]
    if on_gpu and isinstance(gpu := on_gpu[0].executor, Gpu):
        counted = [(each.question, len(each.sides) == 2) for each in on_gpu if each.counted]
        gpu.load_judges(counted, progress)
        gpu.translate_ahead(
            [(side.kernel, side.store, each.target) for each in on_gpu for side in each.sides]
        )
