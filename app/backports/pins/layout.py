"""Sorts a repository's paths by what a change to each does to the wheel."""

import fnmatch
import re
from collections.abc import Iterable

from app.backports.pins.presets import with_preset
from app.config.project import Project

_PYTHON = (".py", ".py.jinja")


class Layout:
    """A path is copied as Python, or is irrelevant, or else needs a build."""

    def __init__(self, project: Project) -> None:
        toolchain = with_preset(project.toolchain)
        self._folders = sorted(toolchain.python.items(), key=lambda pair: -len(pair[0]))
        self._native = _any_of(toolchain.native)
        self._irrelevant = _any_of(toolchain.irrelevant)
        # These files hold nothing but a pin, and what that names is resolved on its own.
        self._pins = {
            path
            for pin in project.pins
            if pin.toolchain and pin.form in ("version", "commit")
            for path in (pin.path, pin.version_file)
        }

    def in_wheel(self, path: str) -> str | None:
        """Where the wheel has a Python file that the build only copies."""
        if path.endswith(_PYTHON) and not self._native.match(path):
            for folder, destination in self._folders:
                if not folder or path.startswith(f"{folder}/"):
                    return f"{destination}/{path[len(folder) :].lstrip('/')}".lstrip("/")
        return None

    def needs_build(self, path: str) -> bool:
        if self._native.match(path):
            return True
        return not (path in self._pins or self._irrelevant.match(path) or self.in_wheel(path))


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """A pattern that ends in a slash stands for all that is under it."""
    globs = (f"{pattern}*" if pattern.endswith("/") else pattern for pattern in patterns)
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")
