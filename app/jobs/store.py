"""The service's artifacts: whatever a job reads or makes, named by content hash."""

from collections.abc import Iterable

from app.settings import settings
from kernels.artifacts import FileStore


def artifact_store() -> FileStore:
    return FileStore(settings().folder("artifacts"))


def not_stored(names: Iterable[str]) -> list[str]:
    folder = artifact_store().folder
    return [name for name in names if not (folder / name).is_file()]
