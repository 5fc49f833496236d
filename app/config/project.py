"""One project of cherrygate.toml, and the rules that follow for each of its branches."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from string import Template
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from app.backports.pins.config import PinConfig, ToolchainConfig
from app.config.lowerings import Lowerings
from app.config.policy import Policy
from app.github.config import GitHubConfig
from app.tracking.config import TrackingConfig
from kernels.errors import InputError
from kernels.model import Model
from kernels.plan import plan
from kernels.scope import Override

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _check_head_branch(text: str) -> str:
    fields = sorted(Template(text).get_identifiers())
    if fields != ["branch", "fix"] or not re.fullmatch(r"\w[\w/-]*[/-]\$\w+[\w/-]+\$[\w/-]+", text):
        raise ValueError('it needs a fixed start, $branch and $fix, as in "backport/$branch/$fix"')
    return text


class BranchSection(Policy):
    """The keys that are set here replace the project's, on the branches that match."""

    targets: tuple[str, ...] = ()
    overrides: tuple[Override, ...] = ()
    """These are added to the project's."""

    def laid_over(self, lowerings: Lowerings) -> Lowerings:
        targets, overrides = self.targets or lowerings.targets, lowerings.overrides + self.overrides
        return lowerings.model_copy(update={"targets": targets, "overrides": overrides})


@dataclass(frozen=True)
class Rules:
    policy: Policy
    lowerings: Lowerings | None


class Project(Model):
    name: str
    fork: Word
    """A URL or a path that git can fetch from and push to."""
    upstream: Word | None = None
    branches: tuple[Word, ...] = Field(min_length=1)
    """Patterns for the release branches."""
    head_branch: Annotated[str, AfterValidator(_check_head_branch)] = "backport/$branch/$fix"
    lowerings: Lowerings | None = None
    policy: Policy = Policy()
    branch: dict[str, BranchSection] = Field(default_factory=dict)
    pins: tuple[PinConfig, ...] = ()
    toolchain: ToolchainConfig = ToolchainConfig()
    tracking: TrackingConfig = TrackingConfig()
    github: GitHubConfig | None = None

    @model_validator(mode="after")
    def _can_read_labels(self) -> Self:
        if not self.github and any(rule.labels for rule in self.tracking.watch):
            raise ValueError("to watch labels, it needs a github section")
        return self

    def tracks(self, branch: str) -> bool:
        """Whether this is a release branch. Our own head branches never are."""
        ours = branch.startswith(self.head_branch.partition("$")[0])
        return not ours and any(fnmatchcase(branch, pattern) for pattern in self.branches)

    def check_lowerings(self) -> None:
        """Find an unknown op or target now, and not when the first backport gets to it."""
        if self.lowerings:
            plan(self.lowerings.scope)
        for pattern, section in self.branch.items():
            if self.lowerings:
                plan(section.laid_over(self.lowerings).scope)
            elif section.targets or section.overrides:
                raise InputError(f"{pattern} has targets or overrides, but there are no lowerings.")

    def name_head(self, branch: str, fix_key: str) -> str:
        return Template(self.head_branch).substitute(branch=branch, fix=fix_key[:12])

    def rules(self, branch: str) -> Rules:
        """The project's settings with each matching branch section laid over them, in order."""
        policy, lowerings = self.policy, self.lowerings
        for pattern, section in self.branch.items():
            if not fnmatchcase(branch, pattern):
                continue
            given = section.model_fields_set & set(Policy.model_fields)
            policy = policy.model_copy(update={key: getattr(section, key) for key in given})
            lowerings = lowerings and section.laid_over(lowerings)
        return Rules(policy, lowerings)
