"""The command line's name for a toolchain: requirements, wheels, or a Python interpreter."""

import hashlib
import re
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from pydantic import ValidationError

from kernels.errors import InputError
from kernels.toolchain import Toolchain
from workers.toolchains.environment import provide
from workers.toolchains.interpreter import from_interpreter
from workers.toolchains.recipe import Recipe, Wheel

_FORMS = (
    "A toolchain is requirements such as triton==3.5.1, a wheel, a Python interpreter, or a "
    "folder from `cherrygate compile`."
)


def from_spec(text: str) -> Toolchain:
    """Several requirements and wheels may be given, with spaces or commas between them."""
    text = text.strip()
    whole = Path(text).expanduser()
    if re.fullmatch(r"python[\d.]*", text) and (found := shutil.which(text)):
        return from_interpreter(Path(found))
    is_file = "/" in text and whole.is_file()
    if is_file and whole.suffix != ".whl":
        return from_interpreter(whole)
    words = [text] if is_file else _words(text)
    paths = [word for word in words if "/" in word or word.endswith(".whl")]
    wheels, given = [], {}
    for path in (Path(word).expanduser() for word in paths):
        if not path.is_file():
            raise InputError(f"There is no file {path}. {_FORMS}")
        wheels.append(read_wheel(path.name, path))
        given[wheels[-1].content] = path.absolute()
    requirements = tuple(word for word in words if word not in paths)
    recipe = Recipe(requirements=requirements, wheels=tuple(wheels))
    # A mistyped folder must not be taken for some stranger's package on the index.
    if not wheels and not {"triton", "torch"} & recipe.roles:
        raise InputError(f"{text!r} names neither triton nor torch. {_FORMS}")
    return provide(recipe, _Given(given))


def read_wheel(filename: str, file: Path) -> Wheel:
    """Describe a wheel from outside, after checking that it is one."""
    with file.open("rb") as content:
        checksum = hashlib.file_digest(content, "sha256").hexdigest()
    try:
        parse_wheel_filename(filename)
        wheel = Wheel(filename=filename, content=checksum)
    except (InvalidWheelFilename, ValidationError):
        raise InputError(
            f"{filename!r} is not a wheel's name. Keep the name that the build gave it, such as "
            "triton-3.5.1-cp311-cp311-linux_x86_64.whl."
        ) from None
    if not zipfile.is_zipfile(file):
        raise InputError(f"{filename} is not a whole wheel. Build or copy it again.")
    return wheel


def _words(text: str) -> list[str]:
    tight = re.sub(r"\s*([<>=!~]=|[<>])\s*", r"\1", text)
    return [word for word in re.split(r"[\s,]++(?![<>=]|[!~]=)", tight) if word]


@dataclass(frozen=True)
class _Given:
    paths: dict[str, Path]

    def get(self, name: str) -> bytes:
        content = self.paths[name].read_bytes()
        if hashlib.sha256(content).hexdigest() != name:
            raise InputError(f"{self.paths[name]} changed while it was in use. Run this again.")
        return content
