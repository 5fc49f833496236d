"""What a person needs to look into a finding: a script that shows it, and the changed assembly."""

import difflib
import re
from collections.abc import Sequence

from kernels.lowering import Lowering
from kernels.plan import op_of
from kernels.probe.template import probe_task
from kernels.report import Finding
from kernels.scope import Scope
from kernels.signature import Signature

MOST_DIFF_LINES = 400

_SCRIPT = """\
# Run this on {target} with the toolchain in question and PyTorch.
{environment}import torch
{kernel}

CASES = [  # finding, operands, expected result
{cases}]

for finding, operands, expected in CASES:
    x, y, z = (
        torch.tensor([bits] * {block}, dtype=torch.uint{operand.bits})\
.view(torch.{operand.long_name}).cuda()
        for bits in (*operands, 0, 0)[:3]
    )
    out = torch.empty_like(x, dtype=torch.{result.long_name})
    probe_kernel[(1,)](x, y, z, out, 0, 1, {options})
    got = out[0].cpu()
    print(finding, [each[0].item() for each in (x, y, z)[: len(operands)]], "gives", got.item())
    pattern = got.view(torch.uint{result.bits}).item()
    print(f"  got {{pattern:#0{digits}x}}, expected {{expected:#0{digits}x}}")
"""

# Comments, blank lines, and the notes that tell the runtime about arguments.
_NOT_CODE = re.compile(r"(;|//).*|\.amdgpu_metadata(?s:.*)\.end_amdgpu_metadata")


def script(scope: Scope, lowering: Lowering, findings: Sequence[Finding]) -> str | None:
    """The probe's own kernel, run on each finding's first input. None if no finding has one."""
    cases = [
        f'    ("{each.status} {each.kind}", [{", ".join(first.inputs)}], {first.expected}),\n'
        for each in findings
        for first in each.examples[:1]
    ]
    if not cases:
        return None
    probe, op = lowering.probe, op_of(scope, lowering.probe)
    task = probe_task(op, probe, lowering.source)
    signature = Signature.of(op, probe.dtype)
    options = task.options | {"num_warps": task.warps}
    return _SCRIPT.format(
        target=probe.target,
        environment=f"import os\n\nos.environ.update({scope.env!r})\n\n" if scope.env else "",
        kernel=task.text,
        cases="".join(cases),
        block=task.threads * task.per_thread,
        operand=signature.dtype,
        result=signature.result,
        digits=2 + signature.result.bits // 4,
        options=", ".join(f"{name}={value}" for name, value in options.items()),
    )


def assembly_diff(base: str, candidate: str) -> str:
    sides = (
        [" ".join(line.split()) for line in _NOT_CODE.sub("", text).splitlines() if line.strip()]
        for text in (base, candidate)
    )
    lines = list(difflib.unified_diff(next(sides), next(sides), "base", "candidate", lineterm=""))
    if len(lines) > MOST_DIFF_LINES:
        lines[MOST_DIFF_LINES:] = [f"... and {len(lines) - MOST_DIFF_LINES} more lines"]
    return "\n".join(lines)
