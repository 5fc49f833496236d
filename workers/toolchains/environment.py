"""Turns a recipe into a toolchain: a folder for each package, put together on Python's path."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from kernels.artifacts import FileStore
from kernels.cache import cache_dir, digest
from kernels.errors import InputError
from kernels.toolchain import Toolchain
from workers.toolchains.confine import Confine, clean_start, unconfined
from workers.toolchains.recipe import Build, Files, Overlay, Recipe, Wheel
from workers.toolchains.releases import Release, install
from workers.toolchains.shelf import Shelf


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
    names_triton = any(map(_is_triton, parts))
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
    slot, count = Counter(_slot(origin.package) for origin in unique).most_common(1)[0]
    if count > 1:
        rivals = " and ".join(origin.label for origin in unique if _slot(origin.package) == slot)
        raise InputError(f"A toolchain holds one {slot}, but this one names {rivals}.")
    overlays = {overlay.package: overlay for overlay in recipe.overlays if overlay.edits}
    parts = {o.package: _Part(o, overlays.pop(o.package, None)) for o in unique}
    if overlays:
        raise InputError(f"The toolchain has no wheel of {', '.join(overlays)} to lay files over.")
    return dict(sorted(parts.items()))


def _is_triton(package: str) -> bool:
    """Vendors publish Triton under several names, all of which install the package `triton`."""
    return package.removeprefix("pytorch-") in ("triton", "triton-rocm", "triton-xpu")


def _slot(package: str) -> str:
    return "triton" if _is_triton(package) else package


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
        named = set(map(_slot, self._parts))
        needs = [need for need in _needs(folders) if _slot(need.name) not in named]
        folders += [self._folder(_Part(Release.of(str(n)))) for n in needs if _is_triton(n.name)]
        # Triton up to 3.4 imports setuptools, and Inductor numpy, without always saying so.
        others = {str(need) for need in needs if not _is_triton(need.name)} | {"setuptools"}
        wanted = sorted(others | {"numpy", "packaging"} if "torch" in named else others)
        fill = partial(install, "the toolchain's dependencies", wanted, alone=False)
        return [*folders, self._shelf.get("dependencies", digest(wanted), fill)]

    def _folder(self, part: _Part) -> Path:
        return self._shelf.get(part.origin.package, part.key, partial(self._fill, part))

    def _fill(self, part: _Part, folder: Path) -> None:
        origin = part.origin
        if isinstance(origin, Release):
            install(origin.label, [origin.label], folder, alone=True)
        elif isinstance(origin, Wheel):
            wheel = folder.with_name(origin.filename)
            wheel.write_bytes(self._files.get(origin.content))
            install(origin.label, [str(wheel)], folder, alone=True)


def _needs(folders: list[Path]) -> list[Requirement]:
    """What the installed packages require on this machine."""
    needs = []
    for distribution in distributions(path=list(map(str, folders))):
        for need in map(Requirement, distribution.requires or ()):
            if not need.marker or need.marker.evaluate({"extra": ""}):
                need.name, need.marker = canonicalize_name(need.name), None
                needs.append(need)
    return [n for n in needs if not n.name.startswith(("nvidia-", "cuda-")) or "runtime" in n.name]
