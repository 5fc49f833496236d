"""The parts of GitHub's objects that we read, and the checks that we write."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

Permission = Literal["admin", "write", "read", "none"]
Conclusion = Literal["success", "failure", "neutral", "action_required", "cancelled"]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True)


class User(Value):
    login: str


class Label(Value):
    name: str


class Tip(Value):
    ref: str
    sha: str


class Pull(Value):
    number: int
    state: Literal["open", "closed"]
    draft: bool
    title: str
    body: str | None
    html_url: str
    user: User | None
    head: Tip
    base: Tip
    labels: tuple[Label, ...]
    requested_reviewers: tuple[User, ...] | None
    updated_at: datetime
    closed_at: datetime | None
    merged_at: datetime | None
    merge_commit_sha: str | None = None
    """A test merge until `merged_at` is set. Newer versions of the API leave it out."""

    @property
    def stage(self) -> str:
        return "merged" if self.merged_at else self.state


class Comment(Value):
    id: int
    body: str | None
    user: User | None
    issue_url: str
    created_at: datetime
    updated_at: datetime

    @property
    def number(self) -> int:
        return int(self.issue_url.rpartition("/")[2])


class Labelling(Value):
    """One act of putting a label on a pull request."""

    id: int
    actor: User
    label: Label
    created_at: datetime


class Outcome(Value):
    """What someone else's check run or commit status says of a commit."""

    name: str
    state: Literal["pending", "success", "failure"]
    url: str | None


class Button(Value):
    label: str
    description: str
    identifier: str


class Check(Value):
    """A check that we post. It is still running while it has no conclusion."""

    name: str
    commit: str
    conclusion: Conclusion | None
    title: str
    summary: str
    url: str | None = None
    buttons: tuple[Button, ...] = ()
