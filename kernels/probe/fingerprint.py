"""What makes two kernels the same: code, descriptor, constant data and launch parameters."""

import hashlib
import re
from io import BytesIO

from elftools.elf.elffile import ELFFile

from kernels.lowering import Launch

# Names, notes and link tables vary with the release and do not reach the processor. Any section
# that is not listed here counts, so that an unfamiliar one can only cause a needless sweep.
_INERT = re.compile(r".*debug|\.(note|comment|symtab|strtab|shstrtab|dyn|hash|gnu\.hash|relro)")

# In an AMD kernel descriptor, the distance to the code. It depends on the size of the notes.
_ENTRY_OFFSET = slice(16, 24)


def fingerprint(binary: bytes, launch: Launch, target: str) -> str:
    elf = ELFFile(BytesIO(binary))
    sections = list(elf.iter_sections())
    contents = [
        None if _INERT.match(section.name) else bytearray(section.data()) for section in sections
    ]
    symbols = elf.get_section_by_name(".symtab")
    for symbol in (symbols and symbols.get_symbol_by_name(f"{launch.name}.kd")) or ():
        start = symbol["st_value"] - sections[symbol["st_shndx"]]["sh_addr"]
        descriptor = memoryview(contents[symbol["st_shndx"]])[start:]
        descriptor[_ENTRY_OFFSET] = bytes(8)
    if not any(section.name.startswith(".text") and section.data_size for section in sections):
        raise ValueError("the binary has no code")
    state = hashlib.sha256(f"{target} {launch.model_dump_json()}".encode())
    for section, content in zip(sections, contents, strict=True):
        if content:
            state.update(f"{section.name} {len(content)} ".encode() + content)
    return state.hexdigest()
