"""What a pick gives. `dataclasses.asdict` makes each value fit for JSON."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    """From best to worst. A set of commits takes the worst of its members."""

    PRESENT = "present"
    CLEAN = "clean"
    RESOLVED = "resolved"
    CONFLICT = "conflict"


class ConflictKind(StrEnum):
    CONTENT = "content"
    BINARY = "binary"
    ADD_ADD = "add/add"
    MODIFY_DELETE = "modify/delete"
    RENAME_DELETE = "rename/delete"
    RENAME_RENAME = "rename/rename"
    FILE_DIRECTORY = "file/directory"
    FILE_LOCATION = "file location"
    TYPE = "type"
    MODE = "mode"
    SYMLINK = "symlink"
    SUBMODULE = "submodule"


@dataclass(frozen=True)
class Conflict:
    """A path that git could not merge.

    `methods` says how a proposal resolved it, and `sibling` whose resolution that followed.
    """

    path: str
    kind: ConflictKind
    source: str
    detail: str
    methods: tuple[str, ...] = ()
    sibling: str | None = None


@dataclass(frozen=True)
class Step:
    """What became of one commit. It has no outcome if it was left after a conflict."""

    source: str
    subject: str
    outcome: Outcome | None
    commit: str | None = None


@dataclass(frozen=True)
class Pick:
    """One fix on one branch.

    `commit` and `tree` are the candidate's when the outcome is clean or resolved. When it is
    present, `tree` is the base's; the rest are None.
    """

    onto: str
    base: str
    outcome: Outcome
    commit: str | None
    tree: str | None
    steps: tuple[Step, ...]
    conflicts: tuple[Conflict, ...] = ()
    prerequisites: tuple[str, ...] = ()

    @property
    def methods(self) -> list[str]:
        return sorted({method for conflict in self.conflicts for method in conflict.methods})

    @property
    def left(self) -> list[str]:
        """The commit that conflicted, and those after it."""
        return [step.source for step in self.steps if step.outcome in (Outcome.CONFLICT, None)]
