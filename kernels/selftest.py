"""Shows that this machine passes a sound kernel and catches planted faults."""

import logging
from typing import Any

from kernels.catalogue import TRITON
from kernels.errors import UnavailableError
from kernels.executors import Capability, executor_for, survey
from kernels.executors.base import Executor
from kernels.judge.question import Question
from kernels.lowering import Kernel, Launch, Probe, Source
from kernels.probe.build import build_own, file_store
from kernels.probe.template import THREADS, probe_task
from kernels.report import Kind
from kernels.signature import Signature
from kernels.sweep import sweep
from kernels.targets import TARGETS

_log = logging.getLogger(__name__)

_OP = TRITON["tl.abs"]
_QUESTION = Question(Signature.of(_OP, "fp32"), _OP.contract)

# For each kind of finding, one input and its wrong result, as int32.
_FAULTS: dict[Kind, tuple[int, int]] = {
    "nan": (0x40400000, 0x7FC00000),
    "infinity": (0x41200000, 0x7F800000),
    "accuracy": (0x42140000, 0x42140001),
    "subnormal": (0x00000001, 0),
    "zero_sign": (0, -0x80000000),
}

# A machine that only emulates has no compiler, so its kernel is written out.
_IR = """
define amdgpu_kernel void @probe_kernel(ptr addrspace(1) %x, ptr addrspace(1) %y, \
ptr addrspace(1) %z, ptr addrspace(1) %out, i32 %first, i32 %mode) #0 {{
start:
  %program = call i32 @llvm.amdgcn.workgroup.id.x()
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %base = mul i32 %program, {threads}
  %offset = add i32 %base, %thread
  %counter = add i32 %first, %offset
  %counts = icmp ne i32 %mode, 1
  br i1 %counts, label %compute, label %read
read:
  %from = getelementptr i32, ptr addrspace(1) %x, i32 %offset
  %held = load i32, ptr addrspace(1) %from, align 4
  br label %compute
compute:
  %bits = phi i32 [ %counter, %start ], [ %held, %read ]
  %result0 = and i32 %bits, 2147483647
{faults}
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %offset
  %salt = and i32 %mode, -2
  %salted = xor i32 %result{last}, %salt
  store i32 %salted, ptr addrspace(1) %to, align 4
  ret void
}}
attributes #0 = {{ "denormal-fp-math-f32"="ieee" }}
"""
_IR_FAULT = """\
  %hit{index} = icmp eq i32 %bits, {at}
  %result{next} = select i1 %hit{index}, i32 {wrong}, i32 %result{index}"""


def self_test() -> list[Capability]:
    """Those of this machine's capabilities that hold up."""
    passed = []
    for capability in survey():
        executor = executor_for(capability.target)
        assert executor
        try:
            _prove(executor, capability)
            passed.append(capability)
        except UnavailableError as error:
            _log.warning("%s on %s: %s", capability.target, capability.device, error)
    return passed


def _prove(executor: Executor[Any], capability: Capability) -> None:
    faults = [[], list(_FAULTS.values())]
    if capability.evidence == "native":
        kernels = _compiled(faults, capability.target)
    else:
        kernels = [_written(each) for each in faults]
    target = TARGETS[capability.target]
    sound, faulty = (executor.load(each, file_store(), target) for each in kernels)
    # A fault in the sound kernel, or a false alarm, would show here as one more finding.
    swept = sweep(executor, _QUESTION, [faulty, sound])
    found = {
        (each.kind, each.status, each.count, int(each.examples[0].inputs[0], 16))
        for each in swept.findings
    }
    if found != {(kind, "new", 1, at) for kind, (at, _) in _FAULTS.items()}:
        raise UnavailableError(f"the self-test found {sorted(found)} instead of what it planted")


def _compiled(variants: list[list[tuple[int, int]]], target: str) -> list[Kernel]:
    probe, tasks = Probe(op=_OP.name, dtype="fp32", target=target), []
    for faults in variants:
        bits = f"{_OP.expression}.to(tl.int32, bitcast=True)"
        for at, wrong in faults:
            bits = f"tl.where(x.to(tl.int32, bitcast=True) == {at}, {wrong}, {bits})"
        source = Source(expression=f"{bits}.to(tl.float32, bitcast=True)")
        tasks.append(probe_task(_OP, probe, source))
    return build_own(tasks)


def _written(faults: list[tuple[int, int]]) -> Kernel:
    lines = (
        _IR_FAULT.format(index=index, next=index + 1, at=at, wrong=wrong)
        for index, (at, wrong) in enumerate(faults)
    )
    text = _IR.format(threads=THREADS, faults="\n".join(lines), last=len(faults))
    ir, nothing = file_store().put(text.encode()), file_store().put(b"")
    launch = Launch(
        name="probe_kernel", threads=THREADS, per_thread=1, shared_bytes=0, hidden_pointers=0
    )
    return Kernel(
        fingerprint=ir, launch=launch, ir=ir, assembly=nothing, binary=nothing, fused=False
    )
