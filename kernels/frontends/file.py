"""The `file` front end: a Python file on the branch maps ops to expressions."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from kernels.cache import cache_dir, digest, remembered
from kernels.dtypes import DTYPES
from kernels.errors import UnavailableError
from kernels.lowering import Probe, Source
from kernels.model import Model
from kernels.plan import op_of, ops_of
from kernels.scope import Scope
from kernels.script import run_script
from kernels.toolchain import Toolchain

_SCRIPT = Path(__file__).with_name("file_script.py")
_IMPORT = re.compile(r"^[ \t]*(?:from(?= +\S+ +import)|import) +(\w+)", re.MULTILINE)


class _Table(Model):
    expressions: dict[str, dict[str, str | None]]
    preamble: str


def sources(
    toolchain: Toolchain, scope: Scope, probes: Sequence[Probe], path: Path
) -> dict[Probe, Source]:
    """The source of each probe that the table has."""
    cases = sorted({(probe.dtype, probe.target) for probe in probes})
    table = _read(toolchain, {"table": path.read_bytes().hex(), "cases": cases}, scope.env)
    unknown = sorted(table.expressions.keys() - ops_of("file", scope.custom_ops).keys())
    if unknown and not scope.ops:
        raise UnavailableError(
            f"The table of lowerings has no contract for {', '.join(unknown)}."
            " Add each as a custom op, or list the ops to check."
        )
    if foreign := set(_IMPORT.findall(table.preamble)) - {"triton", *sys.stdlib_module_names}:
        # Compiled kernels are cached by Triton and their own text, and would outlive its changes.
        raise UnavailableError(
            f"The table's PREAMBLE imports {', '.join(sorted(foreign))}. It may import only Triton,"
            " so put the source that it needs in it."
        )
    return {
        probe: Source(
            expression=expression,
            preamble=table.preamble,
            widen=op_of(scope, probe).widens(DTYPES[probe.dtype]),
        )
        for probe in probes
        if (expression := table.expressions.get(probe.op, {}).get(f"{probe.dtype}/{probe.target}"))
    }


def _read(toolchain: Toolchain, request: object, env: dict[str, str]) -> _Table:
    def ask() -> bytes:
        answers = list(run_script(toolchain, _SCRIPT, request, env))
        return json.dumps(answers[0] if answers else None).encode()

    path = cache_dir("tables") / digest(toolchain.key, request, env, _SCRIPT.read_text())
    try:
        return _Table.model_validate_json(remembered(path, ask))
    except ValidationError as error:
        raise UnavailableError(
            "In the table of lowerings, each expression and the PREAMBLE must be a string."
        ) from error
