"""Compiles an emulated kernel for this machine's CPU."""

import ctypes
import uuid
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from kernels.artifacts import FileStore
from kernels.emulate.rewriter import PARAMETERS
from kernels.emulate.translate import optimise, translate
from kernels.errors import UnavailableError
from kernels.lowering import Kernel
from kernels.targets import Target

LAUNCHER = """
define void @launch({parameters}, i32 %programs) {{
start:
  br label %next_program
next_program:
  %program = phi i32 [0, %start], [%later_program, %program_done]
  %more_programs = icmp slt i32 %program, %programs
  br i1 %more_programs, label %next_thread, label %done
next_thread:
  %thread = phi i32 [0, %next_program], [%later_thread, %next_thread]
  call void @thread({parameters}, i32 %program, i32 %thread)
  %later_thread = add nuw nsw i32 %thread, 1
  %more_threads = icmp ult i32 %later_thread, {threads}
  br i1 %more_threads, label %next_thread, label %program_done
program_done:
  %later_program = add nuw nsw i32 %program, 1
  br label %next_program
done:
  ret void
}}
"""
SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, *[ctypes.c_int32] * 3)


class HostKernel:
    """A probe kernel as machine code. Any number of threads may run it at once."""

    def __init__(self, code: bytes) -> None:
        library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        try:
            # The code is unloaded when this object is dropped.
            self._library = library.export_symbol("launch").link(_linker(), uuid.uuid4().hex)
        except RuntimeError as error:
            raise UnavailableError(
                "This CPU lacks an instruction that the emulator needs, such as those of F16C."
                " Sweep on another machine."
            ) from error
        self._launch = SIGNATURE(self._library["launch"])

    def __call__(
        self, x: int, y: int, z: int, out: int, first: int, loaded: int, programs: int
    ) -> None:
        """The addresses are aligned as the probe's own are. `first` wraps to 32 bits."""
        self._launch(x, y, z, out, first, loaded, programs)


def load(kernel: Kernel, store: FileStore, target: Target) -> HostKernel:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
    )
    launcher = LAUNCHER.format(parameters=", ".join(PARAMETERS), threads=kernel.launch.threads)
    module = translate(kernel, store, target, launcher)
    optimise(module, machine)
    return HostKernel(machine.emit_object(module))


@cache
def _linker() -> Any:
    return llvm.create_lljit_compiler()
