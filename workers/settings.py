"""What the service and its workers must agree on, read from the environment."""

from pathlib import Path

from pydantic import Field, PositiveFloat, SecretStr

from workers.variables import FromEnvironment


class FleetSettings(FromEnvironment):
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
