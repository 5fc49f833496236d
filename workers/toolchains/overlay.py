"""Lays a commit's Python files over an installed wheel."""

import hashlib
import os
import shutil
from importlib.util import cache_from_source
from pathlib import Path

from kernels.errors import UnavailableError
from workers.toolchains.recipe import Files, Overlay


def lay_over(wheel: Path, overlay: Overlay, files: Files, target: Path) -> None:
    """Fill `target` with links to the installed `wheel`, except for the overlay's files."""
    for name, edit in overlay.edits.items():
        if _content_hash(wheel / name) != edit.before:
            raise UnavailableError(
                f"{name} in the {overlay.package} wheel is not the file of the commit that the "
                "wheel stands for, so it cannot be replaced. Check `releases` and `python`, or "
                "list the file under `native` if the build rewrites it."
            )
    shutil.copytree(wheel, target, copy_function=os.link, dirs_exist_ok=True)
    for name, edit in overlay.edits.items():
        path = target / name
        # Writing through a link would change the wheel itself, and every other overlay of it.
        path.unlink(missing_ok=True)
        Path(cache_from_source(str(path))).unlink(missing_ok=True)
        if edit.after:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files.get(edit.after))


def _content_hash(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
