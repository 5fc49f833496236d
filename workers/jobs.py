"""The two kinds of job, and what service and worker say to each other about them."""

from collections import Counter
from typing import Annotated, Literal, Protocol

from pydantic import Field

from kernels.errors import CherrygateError
from kernels.lowering import Kernel, Lowering, Manifest, Probe, Sha256
from kernels.model import Model
from kernels.report import Report
from kernels.scope import Scope
from workers.offers import Device, Offer
from workers.toolchains import Recipe


class CompileJob(Model):
    """Compile a scope in one toolchain. It gives a manifest."""

    kind: Literal["compile"] = "compile"
    recipe: Recipe
    scope: Scope
    table: Sha256 | None = None
    """The Python file of the `file` front end."""

    @property
    def files(self) -> set[str]:
        return self.recipe.files | ({self.table} if self.table else set())


class SweepJob(Model):
    """Sweep the changed lowerings of one target. It gives a report."""

    kind: Literal["sweep"] = "sweep"
    scope: Scope
    candidate: Manifest
    base: Manifest | None
    exhaustive: bool = False

    @property
    def files(self) -> set[str]:
        """Those of the lowerings that differ."""
        sides = [self.candidate, *([self.base] if self.base else [])]
        seen = Counter(_identity(each) for side in sides for each in side.lowerings)
        changed = [e for side in sides for e in side.lowerings if seen[_identity(e)] == 1]
        return Manifest(toolchain="", lowerings=tuple(changed)).files


def _identity(lowering: Lowering) -> tuple[Probe, str | None]:
    result = lowering.result
    return lowering.probe, result.fingerprint if isinstance(result, Kernel) else None


Work = Annotated[CompileJob | SweepJob, Field(discriminator="kind")]


class Ticket(Model):
    """The right to one attempt at a job. It is good for nothing else, and only until that ends."""

    job_id: int
    token: str = Field(repr=False)


class LeaseLostError(CherrygateError):
    """The job was cancelled, has ended, or has gone to another worker."""


class Lease(Ticket):
    work: Work
    trusted: bool
    limit_seconds: float
    memory_gb: float
    log_fields: dict[str, str] = Field(default_factory=dict)


class Outcome(Model):
    """How an attempt ended: with a manifest, a report, a device that was tested, or an error."""

    manifest: Manifest | None = None
    report: Report | None = None
    device: Device | None = None
    error: str | None = None
    transient: bool = False
    """Whether another attempt could end differently."""
    log: str = ""


class Service(Protocol):
    """All that a worker may ask for. Each call with a ticket can raise LeaseLostError."""

    def register(self, offer: Offer) -> None: ...

    def claim(self, worker: str, queues: list[str]) -> Lease | None: ...

    def renew(self, ticket: Ticket, log: str) -> None: ...

    def download(self, ticket: Ticket, name: str) -> bytes: ...

    def lacking(self, ticket: Ticket, names: list[str]) -> list[str]: ...

    def upload(self, ticket: Ticket, content: bytes) -> None: ...

    def finish(self, ticket: Ticket, outcome: Outcome) -> None: ...
