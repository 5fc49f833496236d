"""One project of cherrygate.toml, and the rules that follow for each of its branches."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field, StringConstraints

from app.backports.pins.config import PinConfig, ToolchainConfig
from app.config.lowerings import Lowerings
from app.config.policy import Policy
from app.github.config import GitHubConfig
from kernels.model import Model
from kernels.scope import Override

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class BranchSection(Policy):
    """The keys that are set here replace the project's, on the branches that match."""

    targets: tuple[str, ...] = ()
    overrides: tuple[Override, ...] = ()
    """These are added to the project's."""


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
    head_branch: str = "backport/$branch/$fix"
    lowerings: Lowerings | None = None
    policy: Policy = Policy()
    branch: dict[str, BranchSection] = Field(default_factory=dict)
    pins: tuple[PinConfig, ...] = ()
    toolchain: ToolchainConfig = ToolchainConfig()
    github: GitHubConfig | None = None

    def tracks(self, branch: str) -> bool:
        """Whether this is a release branch. Our own head branches never are."""
        ours = branch.startswith(self.head_branch.partition("$")[0])
        return not ours and any(fnmatchcase(branch, pattern) for pattern in self.branches)

    def rules(self, branch: str) -> Rules:
        """The project's settings with each matching branch section laid over them, in order."""
        policy, lowerings = self.policy, self.lowerings
        for pattern, section in self.branch.items():
            if not fnmatchcase(branch, pattern):
                continue
            given = section.model_fields_set & set(Policy.model_fields)
            policy = policy.model_copy(update={key: getattr(section, key) for key in given})
            lowerings = lowerings and lowerings.model_copy(
                update={
                    "targets": section.targets or lowerings.targets,
                    "overrides": lowerings.overrides + section.overrides,
                }
            )
        return Rules(policy, lowerings)
