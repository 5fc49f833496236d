"""What a toolchain emitted for each probe."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from kernels.model import Model

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Form = Literal["scalar", "packed"]


class Probe(Model):
    """The name of a lowering, by which base and candidate are paired."""

    op: str
    dtype: str
    target: str
    frontend: str = "triton"
    flag_set: str = "default"
    form: Form = "packed"

    @property
    def label(self) -> str:
        return f"{self.op} ({self.dtype}, {self.target})"

    @property
    def key(self) -> str:
        return "/".join((self.target, self.frontend, self.flag_set, self.op, self.dtype, self.form))


class Source(Model):
    """The Triton code that a front end gives for a probe."""

    expression: str
    """In x, y and z, which have the probe's dtype. `triton`, `tl` and `libdevice` are imported."""
    preamble: str = ""
    """Module-level code that the expression needs. It may import only Triton."""
    widen: bool = False
    """Convert the operands to fp32 first. The result is always converted to the op's dtype."""
    options: dict[str, bool] = Field(default_factory=dict)
    """Compile options that the front end itself passes to Triton."""


class Failure(Model):
    """Why a probe gave no code."""

    message: str
    lacking: bool = False
    """The toolchain does not offer this op here, as opposed to having broken on it."""


class Launch(Model):
    """How to start a kernel. Each program covers `threads * per_thread` elements, unmasked."""

    name: str
    threads: PositiveInt
    per_thread: PositiveInt
    shared_bytes: NonNegativeInt
    hidden_pointers: NonNegativeInt
    """Trailing arguments that Triton adds and these kernels never read."""

    @property
    def block(self) -> int:
        return self.threads * self.per_thread


class Kernel(Model):
    """One compiled kernel. Its files are named by content hash."""

    fingerprint: Sha256
    launch: Launch
    ir: Sha256
    assembly: Sha256
    binary: Sha256
    """A cubin or an AMD code object. From Triton before 3.5 the latter is not yet linked."""
    fused: bool
    """Whether the back end could fuse a multiply and an add, which the IR does not say."""


class Lowering(Model):
    probe: Probe
    source: Source
    result: Kernel | Failure
    timing: Kernel | None = None
    """The same expression in a compute-bound loop."""


class Manifest(Model):
    """Everything that one toolchain gave for one scope."""

    format: Literal[1] = 1
    toolchain: str
    env: dict[str, str] = Field(default_factory=dict)
    lowerings: tuple[Lowering, ...]

    @property
    def files(self) -> set[str]:
        """The content hash of every file that the lowerings name."""
        return {
            name
            for lowering in self.lowerings
            for kernel in (lowering.result, lowering.timing)
            if isinstance(kernel, Kernel)
            for name in (kernel.ir, kernel.assembly, kernel.binary)
        }
