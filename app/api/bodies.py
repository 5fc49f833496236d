"""What a caller sends. The dashboard's forms are checked by the same models."""

from typing import Annotated

from pydantic import Field, HttpUrl, StringConstraints

from app.backports.models import CheckState
from app.git.objects import HASH
from app.operations.limits import MAX_COMMITS
from app.queries.reading import Id, Line
from kernels.model import Model
from kernels.report import Kind

Name = Annotated[Line, Field(min_length=1)]
Hash = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=f"^{HASH}$")]
Remark = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=10_000, pattern=r"^[^\x00]*$")
]
Reason = Annotated[Remark, Field(min_length=1)]


class FixRequest(Model):
    project: Name | None = None
    """May be left out where there is only one."""
    commits: list[Name] = Field(min_length=1, max_length=MAX_COMMITS)
    """Oldest first: hashes, ranges, or a pull request's number or address."""
    branches: list[Name] = Field([], max_length=200)
    """Names or patterns. None means every release branch."""
    needs: list[Name] = Field([], max_length=200)
    """Fixes that must land first, each an id, a hash or `PROJECT:HASH`."""
    repairs: list[Name] = Field([], max_length=200)
    """Lowerings that it claims to repair, such as `tanh` or `gfx942/tanh/fp32`."""
    ticket: Name | None = None


class CellKey(Model):
    fix_id: Id
    branch_id: Id


class Cells(Model):
    cells: list[CellKey] = Field(min_length=1, max_length=5000)


class Dismissal(Cells):
    reason: Reason


class Retry(Model):
    prerequisites: bool = False
    """Pick the prerequisites on offer before the fix."""


class Cancellation(Model):
    reason: Remark = ""


class Rejection(Model):
    reason: Reason


class Approval(Model):
    reason: Remark = ""
    commit: Hash | None = None
    """The candidate that you looked at. The call is refused if it is no longer the candidate."""


class Waiver(Model):
    reason: Reason
    lowering: Line = ""
    """A lowering's key, or words of it such as `gfx942/tanh`. Empty means every new finding."""
    kind: Kind | None = None
    branches: list[Name] = Field([], max_length=200)
    """More branches on which the waiver covers this fix."""
    commit: Hash | None = None
    """The candidate that you looked at."""


class Override(Model):
    reason: Reason
    check: Name | None = None
    """An outside check's name. Without one, the inconclusive verdict is overridden."""
    commit: Hash | None = None
    """The candidate that you looked at."""


class Question(Model):
    project: Name | None = None
    branch: Name
    """The release branch whose tip is the base."""
    commit: Name
    """A hash or a ref that the fork has, such as `refs/pull/7/head`."""


class CheckReport(Model):
    state: CheckState
    url: HttpUrl | None = None
