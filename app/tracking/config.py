"""The `tracking` section of a project."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from kernels.model import Model

_FIX_WORDS = (
    r"\A.*\b((bug|hot)?fix(e[sd]|ing)?|bugs?|crash(es)?|regressions?|segfaults?|leaks?|races?"
    r"|deadlocks?|overflows?|nans?|incorrect(ly)?|wrong|miscompil\w+|cve-\d+)\b"
)


def _compile(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"it is not a regular expression: {error}") from None
    return pattern


class WatchRule(Model):
    """A commit matches if it meets each key that is set, by any one of that key's values."""

    paths: tuple[str, ...] = ()
    """Files, folders or glob patterns that it changes."""
    messages: tuple[Annotated[str, AfterValidator(_compile)], ...] = ()
    """Regular expressions, searched for in its message whatever the case."""
    labels: tuple[str, ...] = ()
    """Labels of its pull request."""
    action: Literal["suggest", "request"] = "suggest"
    branches: tuple[str, ...] = ("*",)
    """The branches to request it for."""

    def wants_path(self, path: str) -> bool:
        patterns = (each.removeprefix("./").strip("/") for each in self.paths)
        return any(fnmatchcase(path, each) or fnmatchcase(path, f"{each}/*") for each in patterns)

    def wants_message(self, message: str) -> bool:
        return any(re.search(each, message, re.IGNORECASE | re.MULTILINE) for each in self.messages)

    def requests_for(self, branch: str) -> bool:
        return any(fnmatchcase(branch, each) for each in self.branches)


class TrackingConfig(Model):
    upstream_branch: str | None = None
    """By default, upstream's default branch."""
    poll_seconds: float = Field(default=300, gt=0)
    history_days: int = Field(default=365, ge=0, le=36500)
    """How far before upstream's newest commit the rules look."""
    watch: tuple[WatchRule, ...] = (WatchRule(messages=(_FIX_WORDS,)),)
