"""The configuration that applies to a branch, and digests that tell when it changed."""

from app.backports.models import Branch
from app.config.file import config
from app.config.policy import Policy
from app.config.project import Project, Rules
from kernels.cache import digest, source_version


def project_of(branch: Branch) -> Project:
    return config().project(branch.project)


def rules_of(branch: Branch) -> Rules:
    """A project that has left the configuration keeps its history, under the strictest rules."""
    project = config().projects.get(branch.project)
    return project.rules(branch.name) if project else Rules(Policy(), None)


def contracts_of(branch: Branch) -> str:
    """Everything but commits that a verdict depends on. The catalogue is part of our code."""
    rules, sources = rules_of(branch), config().sources(branch.project)
    return digest(
        rules.lowerings and source_version(),
        rules.lowerings and rules.lowerings.model_dump(mode="json", exclude={"audit"}),
        rules.policy.evidence,
        rules.policy.coverage,
        [project.model_dump(mode="json", include={"pins", "toolchain"}) for project in sources],
    )


def digest_of(branch: Branch) -> str:
    return digest(contracts_of(branch), rules_of(branch).policy.model_dump(mode="json"))
