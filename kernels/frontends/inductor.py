"""The `inductor` front end: the branch's own torch._inductor says what it emits for each op."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from kernels.cache import cache_dir, digest, source_version, write_atomically
from kernels.catalogue import ATEN
from kernels.dtypes import DTYPES
from kernels.errors import UnavailableError
from kernels.flags import FLAG_SETS
from kernels.frontends.inductor_kernel import InductorKernel
from kernels.lowering import Failure, Probe, Source
from kernels.machine import cores
from kernels.script import run_script
from kernels.targets import TARGETS
from kernels.toolchain import Toolchain

_MOST_PROCESSES = 8
_SCRIPT = Path(__file__).with_name("inductor_script.py")
_ANSWER: TypeAdapter[InductorKernel | Failure] = TypeAdapter(InductorKernel | Failure)
_ANSWERS = TypeAdapter(list[Source | Failure])


def sources(
    toolchain: Toolchain, probes: Sequence[Probe], env: Mapping[str, str]
) -> dict[Probe, Source | Failure]:
    """Inductor reads its flags and its vendor on import, so each pair of them gets a process."""
    groups = defaultdict(list)
    for probe in probes:
        groups[probe.target, probe.flag_set].append(probe)
    share = min(max(1, cores() // len(groups)), _MOST_PROCESSES)
    with ThreadPoolExecutor(cores()) as pool:
        parts = pool.map(partial(_sources_of_group, toolchain, env, share), groups.values())
        return {probe: source for part in parts for probe, source in part.items()}


def _sources_of_group(
    toolchain: Toolchain, env: Mapping[str, str], processes: int, probes: Sequence[Probe]
) -> dict[Probe, Source | Failure]:
    target, env = TARGETS[probes[0].target], {**env, **FLAG_SETS[probes[0].flag_set].env}
    cases = sorted({(probe.op, probe.dtype) for probe in probes})
    request = {
        "target": {"name": target.name, "triton": target.triton},
        "cases": [(op, DTYPES[dtype].long_name, ATEN[op].arity) for op, dtype in cases],
    }
    cached = cache_dir("inductor") / digest(
        toolchain.key, request, env, source_version("frontends")
    )
    if not cached.exists():
        said = run_script(toolchain, _SCRIPT, {**request, "processes": processes}, env)
        answers = list(map(_ANSWER.validate_python, said))
        if len(answers) != len(cases):
            raise UnavailableError(f"{toolchain.label} stopped before it answered for every op.")
        found = [
            answer if isinstance(answer, Failure) else answer.source(op)
            for (op, _), answer in zip(cases, answers, strict=True)
        ]
        write_atomically(cached, _ANSWERS.dump_json(found))
    by_case = dict(zip(cases, _ANSWERS.validate_json(cached.read_bytes()), strict=True))
    return {probe: by_case[probe.op, probe.dtype] for probe in probes}
