"""The two kinds of job, and what service and worker say to each other about them."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from kernels.lowering import Manifest, Sha256
from kernels.model import Model
from kernels.report import Report
from kernels.scope import Scope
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
        return self.candidate.files | (self.base.files if self.base else set())


Work = Annotated[CompileJob | SweepJob, Field(discriminator="kind")]
WORK: TypeAdapter[Work] = TypeAdapter(Work)


class Lease(Model):
    """One attempt at a job. The token is good for nothing else, and only until it ends."""

    job_id: int
    token: str = Field(repr=False)
    work: Work
    renew_seconds: float
    limit_seconds: float
    memory_gb: float
    log_fields: dict[str, str] = Field(default_factory=dict)


class Outcome(Model):
    """How an attempt ended: with a manifest, a report or an error."""

    manifest: Manifest | None = None
    report: Report | None = None
    error: str | None = None
    transient: bool = False
    """Whether another attempt could end differently."""
    log: str = ""
