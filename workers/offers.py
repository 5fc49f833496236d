"""What a worker can do, and the queues that follow from it."""

from enum import IntEnum
from importlib.metadata import version

from pydantic import Field, NonNegativeInt

from kernels.model import Model


class Grade(IntEnum):
    """The ways to sweep a target. A higher one gives better evidence."""

    CPU = 1
    EMULATED = 2
    NATIVE = 3


class Device(Model):
    """A GPU, or a machine's CPU, with the targets for which it passed the self-test."""

    name: str
    targets: dict[str, Grade] = Field(default_factory=dict)
    problem: str | None = None


class Offer(Model):
    """What a worker says when it registers, and with each heartbeat."""

    name: str
    version: str = Field(default_factory=lambda: version("cherrygate"))
    sandboxed: bool
    builders: NonNegativeInt = 0
    """How many compiles it runs at once."""
    devices: tuple[Device, ...] = ()
    testing: bool = False
    """Its self-test is still running, so more devices may follow."""

    def queues(self, device: Device | None) -> list[str]:
        """The queues that one device serves, or with None those of a builder."""
        graded = device.targets.items() if device else [(None, None)]
        return [
            queue_name(target, grade, trusted)
            for target, grade in graded
            for trusted in ((True, False) if self.sandboxed else (True,))
        ]

    @property
    def slots(self) -> list[list[str]]:
        """The queues of each job that it can run at one time."""
        return [self.queues(None)] * self.builders + [self.queues(d) for d in self.devices]

    @property
    def claimable(self) -> set[str]:
        """The queues from which it may take a job now."""
        slots = self.slots[: self.builders] if self.testing else self.slots
        return {queue for slot in slots for queue in slot}


def queue_name(target: str | None, grade: Grade | None, trusted: bool) -> str:
    """Such as `compile`, or `sweep.gfx942.native.sandboxed` for code that nobody vouched for."""
    name = f"sweep.{target}.{grade.name.lower()}" if grade else "compile"
    return name if trusted else f"{name}.sandboxed"
