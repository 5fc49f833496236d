"""Lets a CUDA build of torch be imported without the gigabytes of libraries that it links to.

A toolchain only asks torch for text, so it never calls cuBLAS, cuDNN, NCCL and the rest. The
loader is told that they are optional. CUDA's small runtime stays: torch calls it while loading.
"""

import mmap
import re
import struct
from pathlib import Path

from elftools.elf.elffile import ELFFile
from packaging.requirements import Requirement

from workers.toolchains.releases import install, requirements_of

_OPTIONAL = re.compile(r"lib(?!cudart)(cu|nv|nccl)")
_WEAK_VERSION = 2
_GLOBAL, _WEAK = 1, 2


def is_cuda(need: Requirement) -> bool:
    return need.name.startswith(("nvidia-", "cuda-"))


def drop_cuda_libraries(folder: Path) -> None:
    """Adapt the torch installed in `folder`, if it takes CUDA from other wheels."""
    runtime = [
        f"cuda-toolkit[cudart]{need.specifier}" if need.name == "cuda-toolkit" else str(need)
        for need in requirements_of(folder)
        if need.name.startswith(("nvidia-cuda-runtime", "cuda-toolkit"))
    ]
    if runtime:
        install("CUDA's runtime", runtime, folder, alone=False)
        for library in folder.glob("torch/lib/*.so"):
            _make_optional(library)


def _make_optional(library: Path) -> None:
    """Edit a 64-bit little-endian ELF file in place, so that it needs libc in CUDA's stead."""
    with library.open("r+b") as file, mmap.mmap(file.fileno(), 0) as image:
        elf = ELFFile(file)
        dynamic = elf.get_section_by_name(".dynamic")
        needed = {
            tag.needed: (dynamic["sh_offset"] + 16 * index, tag["d_val"])
            for index, tag in enumerate(dynamic.iter_tags())
            if tag["d_tag"] == "DT_NEEDED"
        }
        optional = {
            name
            for name in needed
            if _OPTIONAL.match(name) and not library.with_name(name).exists()
        }
        if not optional:
            return
        _, libc = needed["libc.so.6"]
        for name in optional:
            struct.pack_into("<Q", image, needed[name][0] + 8, libc)
        _weaken_symbols(elf, image, _weaken_versions(elf, image, optional, libc))


def _weaken_versions(elf: ELFFile, image: mmap.mmap, optional: set[str], libc: int) -> set[int]:
    """Stop requiring symbol versions of the optional libraries, and give their numbers."""
    section = elf.get_section_by_name(".gnu.version_r")
    numbers = set()
    at = section["sh_offset"]
    for library, versions in section.iter_versions():
        if library.name in optional:
            struct.pack_into("<I", image, at + 4, libc)
            version_at = at + library["vn_aux"]
            for version in versions:
                struct.pack_into("<H", image, version_at + 4, _WEAK_VERSION)
                numbers.add(version["vna_other"])
                version_at += version["vna_next"]
        at += library["vn_next"]
    return numbers


def _weaken_symbols(elf: ELFFile, image: mmap.mmap, dropped_versions: set[int]) -> None:
    """Let imports stay unresolved. One with no version could come from any library."""
    symbols = elf.get_section_by_name(".dynsym")
    versions_at = elf.get_section_by_name(".gnu.version")["sh_offset"]
    for index in range(symbols.num_symbols()):
        at, version_at = symbols["sh_offset"] + 24 * index, versions_at + 2 * index
        info, _, section = struct.unpack_from("<BBH", image, at + 4)
        [version] = struct.unpack_from("<H", image, version_at)
        if section == 0 and info >> 4 == _GLOBAL and (version <= 1 or version in dropped_versions):
            image[at + 4] = _WEAK << 4 | info & 0xF
            struct.pack_into("<H", image, version_at, 1)
