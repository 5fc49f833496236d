"""A project's `pins` and `toolchain` sections in cherrygate.toml."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from kernels.model import Model
from workers.toolchains.recipe import BuildCommand, Package

Form = Literal["version", "requirement", "commit", "submodule", "related_commits", "bazel"]
RepositoryPath = Annotated[str, AfterValidator(lambda path: path.removeprefix("./").strip("/"))]


def _exact(requirement: str) -> str:
    if not re.fullmatch(r"\s*[\w.-]+\s*==\s*[\w.+!]+\s*", requirement):
        raise ValueError(f"{requirement!r} must name one version, such as triton==3.5.1")
    return requirement


class PinConfig(Model):
    """A file that names a released version of `package`, or a commit of `project`."""

    path: RepositoryPath
    form: Form
    package: Package | None = None
    project: str | None = None
    name: str | None = None
    """What a `related_commits` row or a `bazel` variable calls the project, if not its name."""
    toolchain: bool = True
    """Whether what is pinned is a part of this project's compiler."""
    follows: dict[str, str] = Field(default_factory=dict)
    """Release branch -> the pinned project's branch, where the pinned commit does not tell."""
    version_file: RepositoryPath | None = None
    """A file that must hold the pinned commit's version."""
    companions: tuple[RepositoryPath, ...] = ()
    """Other files that repeat the commit or its checksum."""
    archive: str | None = None
    """The URL, with {commit}, of the archive whose SHA-256 a `bazel` pin holds."""

    @model_validator(mode="after")
    def _fits_its_form(self) -> Self:
        released = self.form in ("version", "requirement")
        for_commits = self.project or self.follows or self.version_file or self.companions
        if released and (not self.package or for_commits):
            raise ValueError(f"a `{self.form}` pin names a release: give it only `package`")
        if not released and (not self.project or self.package):
            raise ValueError(f"a `{self.form}` pin names a commit: give it `project`")
        if self.archive and not (
            self.form == "bazel"
            and self.archive.startswith(("https://", "http://"))
            and "{commit}" in self.archive
        ):
            raise ValueError("`archive` is for a `bazel` pin, and is a URL with {commit} in it")
        return self

    @property
    def subject(self) -> str:
        """The project or package that is pinned."""
        return self.project or self.package or ""


class ToolchainConfig(Model):
    """How a commit becomes a compiler. Patterns are globs in which `*` also matches `/`."""

    requirements: tuple[Annotated[str, AfterValidator(_exact)], ...] = ()
    """Released wheels that every branch uses."""
    preset: Literal["pytorch", "triton"] | None = None
    """Fills in the keys below. Lists and tables are added to, and other values replaced."""
    package: Package | None = None
    """The name of the wheel that this repository builds."""
    python: dict[RepositoryPath, RepositoryPath] = Field(default_factory=dict)
    """Folder of the repository -> the folder of the wheel to which its Python files are copied."""
    native: tuple[str, ...] = ()
    """Paths that the build reads or rewrites, although they are Python or look irrelevant."""
    irrelevant: tuple[str, ...] = ()
    """Paths that do not affect the wheel."""
    releases: dict[str, str] = Field(default_factory=dict)
    """Tag or commit -> the version that was released from it."""
    build: BuildCommand = BuildCommand()
    version_source: RepositoryPath | None = None
    """The file that states a commit's version, for the `version_file` of pins on this project."""
    lowering_code: tuple[str, ...] = ()
    """`path` or `path::function`: code where an edit is expected to change a lowering."""

    @model_validator(mode="after")
    def _names_its_wheel(self) -> Self:
        describes_one = self.python or self.releases or self.build.command
        if describes_one and not (self.package or self.preset):
            raise ValueError("say which wheel this repository builds, with `package` or `preset`")
        return self
