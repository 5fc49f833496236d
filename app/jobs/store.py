"""The service's artifacts: whatever a job reads or makes, named by content hash."""

from app.settings import settings
from kernels.artifacts import FileStore


def artifact_store() -> FileStore:
    return FileStore(settings().folder("artifacts"))
