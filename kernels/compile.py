"""Compiles every lowering of a scope with one toolchain."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from kernels.artifacts import Artifacts
from kernels.cache import digest
from kernels.dtypes import DTYPES
from kernels.frontends import file
from kernels.lowering import Failure, Kernel, Lowering, Manifest, Probe, Source
from kernels.plan import op_of, plan
from kernels.probe.build import build, file_store
from kernels.probe.template import Task, probe_task, timing_task
from kernels.progress import Progress
from kernels.scope import Scope
from kernels.targets import TARGETS
from kernels.toolchain import Toolchain


def compile_scope(
    toolchain: Toolchain,
    scope: Scope,
    table: Path | None = None,
    progress: Progress | None = None,
    *,
    trusted: bool = True,
) -> Artifacts:
    """`table` is the `file` front end's file, or None on a commit that does not have it.

    Only what `trusted` code compiles is reused for other commits.
    """
    probes, lowerings = plan(scope), []
    for frontend in dict.fromkeys(probe.frontend for probe in probes):
        asked = [probe for probe in probes if probe.frontend == frontend]
        sources = _sources(toolchain, scope, asked, table)
        tasks = {
            probe: _tasks(scope, probe, source)
            for probe, source in sources.items()
            if isinstance(source, Source)
        }
        origin = "" if trusted else digest(toolchain.key, sorted(set(map(repr, sources.values()))))
        flat = [task for group in tasks.values() for task in group]
        results = iter(build(toolchain, flat, scope.env, progress, origin))
        lowerings += [
            _lowering(probe, source, [next(results) for _ in tasks[probe]])
            if isinstance(source, Source)
            else Lowering(probe=probe, source=Source(expression=""), result=source)
            for probe, source in sources.items()
        ]
    manifest = Manifest(toolchain=toolchain.label, env=scope.env, lowerings=tuple(lowerings))
    return Artifacts(manifest, file_store())


def _sources(
    toolchain: Toolchain, scope: Scope, probes: Sequence[Probe], table: Path | None
) -> Mapping[Probe, Source | Failure]:
    match probes[0].frontend:
        case "inductor":
            from kernels.frontends import inductor

            return inductor.sources(toolchain, probes, scope.env)
        case "file":
            return file.sources(toolchain, scope, probes, table) if table else {}
    return {
        probe: op_of(scope, probe).source(TARGETS[probe.target].vendor, DTYPES[probe.dtype])
        for probe in probes
    }


def _tasks(scope: Scope, probe: Probe, source: Source) -> list[Task]:
    arguments = op_of(scope, probe), probe, source
    return [task for task in (probe_task(*arguments), timing_task(*arguments)) if task]


def _lowering(probe: Probe, source: Source, results: list[Kernel | Failure]) -> Lowering:
    failure = next((each for each in results if isinstance(each, Failure)), None)
    if failure:
        # A branch that emits an expression needs it to compile. The catalogue only asks.
        lacking = failure.lacking and probe.frontend == "triton"
        result = Failure(message=failure.message, lacking=lacking)
        return Lowering(probe=probe, source=source, result=result)
    kernel, *timing = (each for each in results if isinstance(each, Kernel))
    return Lowering(probe=probe, source=source, result=kernel, timing=next(iter(timing), None))
