"""Turns a kernel into what a GPU's driver can load, with tools from this machine's own Triton."""

import subprocess
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from kernels.artifacts import FileStore
from kernels.cache import cache_dir, digest, remembered, source_version
from kernels.errors import UnavailableError
from kernels.lowering import Kernel
from kernels.targets import Target

_RELOCATABLE = b"\x01\x00"


def native_image(kernel: Kernel, store: FileStore, target: Target) -> bytes:
    """The toolchain's binary. Old releases leave AMD code unlinked, so it is linked here."""
    binary = store.get(kernel.binary)
    if target.vendor != "amd" or binary[16:18] != _RELOCATABLE:
        return binary
    from triton._C.libtriton import amd

    with tempfile.TemporaryDirectory() as folder:
        unlinked, linked = Path(folder, "unlinked"), Path(folder, "linked")
        unlinked.write_bytes(binary)
        amd.link_hsaco(str(unlinked), str(linked))
        return linked.read_bytes()


def emulated_image(kernel: Kernel, store: FileStore, target: Target, architecture: str) -> bytes:
    """A cubin that models an AMD kernel. Given PTX, the driver would stall while it compiled."""
    from kernels.emulate import nvidia  # LLVM is loaded only to emulate.

    key = digest(repr(kernel), target.name, architecture, source_version("emulate"))
    return remembered(
        cache_dir("translations") / key,
        lambda: _assembled(nvidia.to_ptx(kernel, store, target, architecture), architecture),
    )


def _assembled(ptx: str, architecture: str) -> bytes:
    name = "ptxas-blackwell" if int(architecture.removeprefix("sm_")) >= 100 else "ptxas"
    ptxas = str(distribution("triton").locate_file(f"triton/backends/nvidia/bin/{name}"))
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "kernel.ptx"), Path(folder, "kernel.cubin")
        source.write_text(ptx)
        command = [ptxas, "--gpu-name", architecture, str(source), "-o", str(cubin)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise UnavailableError(f"ptxas refused the emulated kernel: {done.stderr.strip()}")
        return cubin.read_bytes()
