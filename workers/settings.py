"""What the service and its workers must agree on, read from the environment."""

from pathlib import Path
from typing import Self

from pydantic import Field, PositiveFloat, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from kernels.errors import InputError


class FleetSettings(BaseSettings):
    """Read again at each use, so that nothing depends on the moment of import."""

    model_config = SettingsConfigDict(
        env_prefix="CHERRYGATE_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    broker_url: str | None = Field(None, pattern="^rediss?://", repr=False)
    """Redis. Without it the queue and a worker run inside the service."""
    worker_token: SecretStr | None = Field(None, min_length=16)
    """Lets a worker register and claim jobs, and nothing else."""
    repair_seconds: PositiveFloat = 15
    lease_seconds: PositiveFloat = 60
    unserved_seconds: PositiveFloat = 600
    """How long a job waits for a worker that is gone, or that never came."""
    compile_seconds: PositiveFloat = 3600
    sweep_seconds: PositiveFloat = 2 * 3600
    job_memory_gb: PositiveFloat = 32
    keep_days: PositiveFloat = 30
    health_file: Path | None = None
    """Touched after each heartbeat or repair pass, for a process that has no /healthz."""

    @property
    def heartbeat_seconds(self) -> float:
        return min(5, self.lease_seconds / 4)

    def report_health(self) -> None:
        if self.health_file:
            self.health_file.touch()

    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            name = f"CHERRYGATE_{first['loc'][0]}".upper()
            raise InputError(f"Correct the variable {name}: {first['msg']}.") from None
