"""What a branch asks of a backport before it is approved."""

from typing import Literal

from pydantic import NonNegativeInt

from kernels.model import Model


class Policy(Model):
    evidence: Literal["native", "emulated"] = "native"
    """The least evidence on which a changed lowering may pass."""
    coverage: Literal["exhaustive", "sampled"] = "exhaustive"
    """The least coverage, for lowerings with at most 2^32 inputs."""
    checks: tuple[str, ...] | None = None
    """Outside checks that must succeed. Where nothing else is tested, unset asks for a person."""
    approvals: NonNegativeInt = 0
    frozen: bool = False
    report_only: bool = False
    auto_merge: bool = False
