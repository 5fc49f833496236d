"""Turns a recipe into a toolchain: a folder for each package, put together on Python's path."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kernels.artifacts import FileStore
from kernels.cache import cache_dir, digest
from kernels.errors import InputError
from kernels.toolchain import Toolchain
from workers.toolchains.build import build_wheel
from workers.toolchains.confine import Confine, clean_start, unconfined
from workers.toolchains.cuda import drop_cuda_libraries, is_cuda
from workers.toolchains.overlay import lay_over
from workers.toolchains.recipe import Build, Files, Overlay, Recipe, Wheel, role_of
from workers.toolchains.releases import Release, install, requirements_of
from workers.toolchains.shelf import OVERLAY, Shelf


@dataclass(frozen=True)
class _Part:
    origin: Release | Wheel | Build
    overlay: Overlay | None = None

    @property
    def key(self) -> str:
        if not self.overlay:
            return self.origin.key
        return digest(self.origin.key, self.overlay.model_dump())

    @property
    def label(self) -> str:
        if not self.overlay:
            return self.origin.label
        count = len(self.overlay.edits)
        return f"{self.origin.label} with {count} Python file{'s' * (count != 1)} changed"


def provide(recipe: Recipe, files: Files | None = None, confine: Confine = unconfined) -> Toolchain:
    """The recipe's toolchain. Nothing is installed until its command is first asked for."""
    parts = _parts(recipe)
    names_triton = "triton" in map(role_of, parts)
    # Any package but torch might extend Triton. Where no Triton is named, torch's wheel pins it.
    triton_keys = [
        part.origin.key if package == "torch" else part.key
        for package, part in parts.items()
        if package != "torch" or not names_triton
    ]
    return Toolchain(
        label=", ".join(part.label for part in parts.values()),
        key=digest([part.key for part in parts.values()]),
        triton_key=digest(triton_keys),
        command=_Environment(parts, files or FileStore(cache_dir("files")), confine).command,
    )


def _parts(recipe: Recipe) -> dict[str, _Part]:
    releases = map(Release.of, recipe.requirements)
    origins: list[Release | Wheel | Build] = [*releases, *recipe.wheels, *recipe.builds]
    unique = {origin.key: origin for origin in origins}.values()
    if not unique:
        raise InputError("The toolchain is empty. Name a compiler, such as triton==3.5.1.")
    role, count = Counter(role_of(origin.package) for origin in unique).most_common(1)[0]
    if count > 1:
        rivals = " and ".join(origin.label for origin in unique if role_of(origin.package) == role)
        raise InputError(f"A toolchain holds one {role}, but this one names {rivals}.")
    overlays = {overlay.package: overlay for overlay in recipe.overlays if overlay.edits}
    parts = {o.package: _Part(o, overlays.pop(o.package, None)) for o in unique}
    if overlays:
        raise InputError(f"The toolchain has no wheel of {', '.join(overlays)} to lay files over.")
    return dict(sorted(parts.items()))


class _Environment:
    def __init__(self, parts: dict[str, _Part], files: Files, confine: Confine) -> None:
        self._parts, self._files, self._confine = parts, files, confine
        self._shelf = Shelf()
        self._lock = threading.Lock()
        self._path: list[Path] = []

    def command(self, script: Path, scratch: Path, variables: Mapping[str, str]) -> list[str]:
        with self._lock:
            self._path = self._path or self._install()
        path = os.pathsep.join(map(str, self._path))
        # -S leaves out every site-packages, ours and the system's.
        python = [str(Path(sys.executable).resolve()), "-S", "-B", str(script)]
        return self._confine(
            [*clean_start(scratch, {**variables, "PYTHONPATH": path}), *python],
            read=[*self._path, script.parent, Path(sys.base_prefix)],
            write=scratch,
            network=False,
        )

    def _install(self) -> list[Path]:
        folders = [self._folder(part) for part in self._parts.values()]
        named = set(map(role_of, self._parts))
        needs = [
            need
            for folder in folders
            for need in requirements_of(folder)
            if role_of(need.name) not in named and not ("torch" in named and is_cuda(need))
        ]
        tritons = [Release.of(str(need)) for need in needs if role_of(need.name) == "triton"]
        folders += [self._folder(_Part(triton)) for triton in tritons[:1]]
        others = {str(need) for need in needs if role_of(need.name) != "triton"}
        # Old Tritons import setuptools, and Inductor numpy and packaging, without saying so.
        others |= {"setuptools", "numpy", "packaging"} if "torch" in named else {"setuptools"}
        fill = partial(install, "the toolchain's dependencies", sorted(others), alone=False)
        return [*folders, self._shelf.get("dependencies", digest(sorted(others)), fill)]

    def _folder(self, part: _Part) -> Path:
        origin = part.origin
        wheel = self._shelf.get(origin.package, origin.key, partial(self._fill, origin))
        if not part.overlay:
            return wheel
        fill = partial(lay_over, wheel, part.overlay, self._files)
        return self._shelf.get(OVERLAY + origin.package, part.key, fill)

    def _fill(self, origin: Release | Wheel | Build, folder: Path) -> None:
        install(origin.label, [self._installable(origin, folder.parent)], folder, alone=True)
        if origin.package == "torch":
            drop_cuda_libraries(folder)

    def _installable(self, origin: Release | Wheel | Build, scratch: Path) -> str:
        if isinstance(origin, Release):
            return origin.label
        if isinstance(origin, Build):
            return str(build_wheel(origin, self._files, self._confine, scratch / "build"))
        (scratch / origin.filename).write_bytes(self._files.get(origin.content))
        return str(scratch / origin.filename)
