"""A manifest with the files that it names, and their form as a folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from kernels.cache import write_atomically
from kernels.errors import InputError
from kernels.lowering import Manifest

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class FileStore:
    """Files named by the SHA-256 of their content."""

    folder: Path

    def put(self, content: bytes) -> str:
        name = hashlib.sha256(content).hexdigest()
        if not (self.folder / name).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self.folder / name, content)
        return name

    def get(self, name: str) -> bytes:
        path = self.folder / name
        content = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(content).hexdigest() != name:
            raise InputError(f"The artifact {path} is missing or altered. Compile it again.")
        return content


@dataclass(frozen=True)
class Artifacts:
    manifest: Manifest
    store: FileStore

    @classmethod
    def load(cls, folder: Path) -> "Artifacts":
        try:
            manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
        except (OSError, ValidationError) as error:
            raise InputError(
                f"{folder} has no readable {MANIFEST}. Write it with `cherrygate compile`."
            ) from error
        return cls(manifest, FileStore(folder / "files"))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        store = FileStore(folder / "files")
        for name in self.manifest.files:
            store.put(self.store.get(name))
        write_atomically(folder / MANIFEST, self.manifest.model_dump_json(indent=1).encode())
