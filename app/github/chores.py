"""Our own events: what changed on GitHub, and what GitHub has yet to be told.

A chore names a subject and carries no state. Whoever does it reads the present state, so
repeating, reordering or merging chores changes nothing.
"""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from kernels.model import Model

Lane = Literal["read", "write"]


class BaseChore(Model):
    lane: ClassVar[Lane] = "read"
    rank: ClassVar[int] = 0
    """The lowest goes first. Writes are a second apart, so their order is felt."""

    project: str


class ThreadChanged(BaseChore):
    """A pull request or an issue: its head, state, labels or comments."""

    kind: Literal["thread"] = "thread"
    number: int


class BranchPushed(BaseChore):
    kind: Literal["push"] = "push"


class ChecksChanged(BaseChore):
    rank = 1
    kind: Literal["checks"] = "checks"
    commit: str


class ButtonPressed(BaseChore):
    """The one event that cannot be read back from GitHub, so it has its delivery's id."""

    kind: Literal["button"] = "button"
    delivery: str
    commit: str
    verb: Literal["allow", "retry"]
    login: str


class Poll(BaseChore):
    rank = 2
    kind: Literal["poll"] = "poll"


class WritePull(BaseChore):
    lane = "write"
    kind: Literal["pull"] = "pull"
    backport_id: int


class WriteGateCheck(BaseChore):
    lane = "write"
    rank = 1
    kind: Literal["gate"] = "gate"
    commit: str


class WriteAnswer(BaseChore):
    lane = "write"
    rank = 1
    kind: Literal["answer"] = "answer"
    number: int
    source: str


class WriteLabels(BaseChore):
    """Labels and reviewers, once for each new pull request."""

    lane = "write"
    rank = 2
    kind: Literal["labels"] = "labels"
    backport_id: int


class WriteStatus(BaseChore):
    lane = "write"
    rank = 2
    kind: Literal["status"] = "status"
    number: int


class WriteForecast(BaseChore):
    lane = "write"
    rank = 2
    kind: Literal["forecast"] = "forecast"
    number: int


Chore = Annotated[
    ThreadChanged
    | BranchPushed
    | ChecksChanged
    | ButtonPressed
    | Poll
    | WritePull
    | WriteGateCheck
    | WriteAnswer
    | WriteLabels
    | WriteStatus
    | WriteForecast,
    Field(discriminator="kind"),
]
