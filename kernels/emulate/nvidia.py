"""Compiles an emulated kernel to PTX."""

import llvmlite.binding as llvm

from kernels.artifacts import FileStore
from kernels.emulate.code import POINTER
from kernels.emulate.rewriter import PARAMETERS
from kernels.emulate.translate import optimise, translate
from kernels.lowering import Kernel
from kernels.targets import Target

ENTRY = """
define ptx_kernel void @{name}({parameters}{hidden}) "nvvm.reqntid"="{threads}" {{
  %program = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  call void @thread({parameters}, i32 %program, i32 %thread)
  ret void
}}
"""


def to_ptx(kernel: Kernel, store: FileStore, target: Target, arch: str) -> str:
    """PTX for the NVIDIA architecture `arch`, which is launched just as the kernel would be."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(cpu=arch)
    entry = ENTRY.format(
        name=kernel.launch.name,
        parameters=", ".join(PARAMETERS),
        hidden=f", {POINTER}" * kernel.launch.hidden_pointers,
        threads=kernel.launch.threads,
    )
    module = translate(kernel, store, target, entry)
    optimise(module, machine)
    ptx: str = machine.emit_assembly(module)
    return ptx
