"""A project's `github` section of cherrygate.toml."""

import re
from string import Template
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from kernels.model import Model

Dialect = Literal["backport", "rocm", "pytorchbot", "prow", "mergify", "trop", "miss-islington"]
FullName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[\w.-]+/[\w.-]+$")]

TEMPLATE_FIELDS = ("branch", "title", "source", "description", "ticket")


def _check_template(text: str) -> str:
    template = Template(text)
    if not template.is_valid() or set(template.get_identifiers()) - set(TEMPLATE_FIELDS):
        fields = ", ".join(f"${name}" for name in TEMPLATE_FIELDS)
        raise ValueError(f"a template may use {fields}; write $$ for a dollar sign")
    return text


def _check_label_pattern(pattern: re.Pattern[str]) -> re.Pattern[str]:
    if not pattern.groups:
        raise ValueError("the pattern needs a group for the branch, as in '^to-(.+)$'")
    return pattern


TextTemplate = Annotated[str, AfterValidator(_check_template)]
LabelPattern = Annotated[re.Pattern[str], AfterValidator(_check_label_pattern)]


class GitHubConfig(Model):
    repository: FullName
    """The fork, as `owner/name`. It is the only repository that this project writes to."""
    upstream: FullName | None = None
    """Where the numbers and addresses of upstream's pull requests are looked up."""
    dialects: tuple[Dialect, ...] = ("backport",)
    """Whose comments and labels to answer."""
    label_branches: dict[LabelPattern, str] = Field(default_factory=dict)
    """More labels that ask for a backport: a pattern, and the branch with `\\1` for its group."""
    title: TextTemplate = "[$branch] $title"
    body: TextTemplate = "Backport of $source to $branch. $ticket\n\n$description"
    labels: tuple[str, ...] = ()
    """Put on every backport's pull request."""
    copy_labels: bool = True
    """From the source pull request, apart from those that ask for a backport."""
    copy_reviewers: bool = True
    """From a source pull request in the fork. Upstream's people are never asked."""
    merge_method: Literal["fast-forward", "squash", "rebase", "merge"] = "fast-forward"
    """How auto-merge lands a backport. Only a fast-forward lands the very commit that was gated."""
