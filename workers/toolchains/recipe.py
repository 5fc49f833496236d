"""What a toolchain is made from, as a value that travels from the service to a worker."""

import re
from typing import Annotated, Protocol

from packaging.utils import canonicalize_name, parse_wheel_filename
from pydantic import AfterValidator, Field, PositiveFloat

from kernels.cache import digest
from kernels.model import Model


class Files(Protocol):
    """Gives the content that has a SHA-256. It is asked only for what is not installed yet."""

    def get(self, name: str) -> bytes: ...


def role_of(package: str) -> str:
    """Vendors publish Triton under several names, all of which install the package `triton`."""
    vendors = ("triton", "triton-rocm", "triton-xpu")
    return "triton" if package.removeprefix("pytorch-") in vendors else package


def _inside(path: str) -> str:
    if {"", ".", ".."} & set(path.split("/")):
        raise ValueError(f"{path!r} is not a plain relative path")
    return path


Package = Annotated[str, AfterValidator(lambda name: canonicalize_name(name, validate=True))]


class Wheel(Model):
    """A wheel that is not on an index."""

    filename: str = Field(pattern=r"^[\w.+!-]+\.whl$")
    content: str

    @property
    def package(self) -> str:
        return parse_wheel_filename(self.filename)[0]

    @property
    def key(self) -> str:
        return digest("wheel", self.content)

    @property
    def label(self) -> str:
        return self.filename


class BuildCommand(Model):
    """How a project turns its sources into one wheel."""

    command: str = ""
    """Run by bash in the sources, it leaves the wheel in $CHERRYGATE_WHEELS. Empty: never build."""
    env: dict[str, str] = Field(default_factory=dict)
    network: bool = False
    """Whether the command may download, for instance submodules or LLVM."""
    minutes: PositiveFloat = 240
    memory_gb: PositiveFloat = 32
    """The limit for each process of the build."""


class Build(Model):
    """A wheel that the worker builds."""

    package: Package
    commit: str = Field(pattern=r"^[0-9a-f]{40}$")
    source: str
    """A git pack with that commit and its files."""
    inputs: str
    """A digest of the files that the wheel depends on."""
    how: BuildCommand

    @property
    def key(self) -> str:
        return digest("build", self.package, self.inputs, self.how.command, self.how.env)

    @property
    def label(self) -> str:
        return f"{self.package} built at {self.commit[:12]}"


class Edit(Model):
    """A file's content hash in the wheel and in the commit. None where there is no such file."""

    before: str | None
    after: str | None


class Overlay(Model):
    """A commit's Python files, laid over the installed wheel of another commit."""

    package: Package
    edits: dict[Annotated[str, AfterValidator(_inside)], Edit]
    """By path in the wheel."""


class Recipe(Model):
    """Each package comes from one requirement, wheel or build, and may have an overlay."""

    requirements: tuple[str, ...] = ()
    wheels: tuple[Wheel, ...] = ()
    builds: tuple[Build, ...] = ()
    overlays: tuple[Overlay, ...] = ()

    @property
    def roles(self) -> set[str]:
        named = {canonicalize_name(re.split(r"[^\w.-]", r.strip())[0]) for r in self.requirements}
        packages = [*named, *(w.package for w in self.wheels), *(b.package for b in self.builds)]
        return set(map(role_of, packages))

    @property
    def files(self) -> set[str]:
        """Every content hash that providing this recipe may ask for."""
        edits = [edit for overlay in self.overlays for edit in overlay.edits.values()]
        return (
            {wheel.content for wheel in self.wheels}
            | {build.source for build in self.builds}
            | {edit.after for edit in edits if edit.after}
        )

    @property
    def build_seconds(self) -> float:
        """How long its builds may take, for whoever limits the job around them."""
        return sum(build.how.minutes * 60 for build in self.builds)

    def __or__(self, other: "Recipe") -> "Recipe":
        return Recipe(
            requirements=self.requirements + other.requirements,
            wheels=self.wheels + other.wheels,
            builds=self.builds + other.builds,
            overlays=self.overlays + other.overlays,
        )
