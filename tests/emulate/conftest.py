import numpy as np
import pytest

from kernels.artifacts import FileStore
from kernels.emulate import host
from kernels.lowering import Kernel, Launch
from kernels.targets import TARGETS

THREADS = 64
GLOBAL = "ptr addrspace(1)"
KERNEL = """\
target triple = "{triple}-amd-amdhsa"

define amdgpu_kernel void @probe_kernel({parameters}, i32 %first, i32 %loaded) #0 {{
  %program = call i32 @llvm.amdgcn.workgroup.id.x()
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %start = mul i32 %program, {threads}
  %index = add i32 %start, %thread
{loads}
{body}
  %at = getelementptr {result}, ptr addrspace(1) %out_ptr, i32 %index
  store {result} %r, ptr addrspace(1) %at, align 1
  ret void
}}

attributes #0 = {{ "denormal-fp-math-f32"="{subnormals}" }}
!7 = !{{float 2.500000e+00}}
"""


@pytest.fixture
def emulate(tmp_path):
    """`emulate(ir)` gives a function of arrays. The IR computes %r from %x, %y and %z."""
    store = FileStore(tmp_path)

    def build(body, type="float", result=None, *, fused=False, assembly="", **settings):
        loads = (
            f"  %{name}_at = getelementptr {type}, {GLOBAL} %{name}_ptr, i32 %index\n"
            f"  %{name} = load {type}, {GLOBAL} %{name}_at, align 1"
            for name in "xyz"
        )
        ir = KERNEL.format(
            parameters=", ".join(f"{GLOBAL} %{name}_ptr" for name in ("x", "y", "z", "out")),
            threads=THREADS,
            loads="\n".join(loads),
            body=body,
            result=result or type,
            **{"triple": "amdgcn", "subnormals": "ieee"} | settings,
        )
        kernel = Kernel(
            fingerprint=store.put(b""),
            launch=Launch(
                name="probe_kernel",
                threads=THREADS,
                per_thread=1,
                shared_bytes=0,
                hidden_pointers=0,
            ),
            fused=fused,
            ir=store.put(ir.encode()),
            assembly=store.put(assembly.encode()),
            binary=store.put(b""),
        )
        function = host.load(kernel, store, TARGETS["gfx942"])

        def run(*operands, out=None):
            count, programs = len(operands[0]), -(-len(operands[0]) // THREADS)
            arrays = [np.resize(each, programs * THREADS) for each in (operands * 3)[:3]]
            arrays.append(np.zeros(programs * THREADS, out or operands[0].dtype))
            function(*(each.ctypes.data for each in arrays), 0, 1, programs)
            return arrays[-1][:count]

        return run

    return build


@pytest.fixture(autouse=True)
def _quiet_floating_point():
    with np.errstate(all="ignore"):
        yield
