"""Reading cherrygate.toml, with one plain message for each mistake in it."""

import re
import tomllib
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from app.config.project import Project
from app.errors import NotFoundError
from app.settings import settings
from kernels.errors import InputError
from kernels.model import Model


class Config(Model):
    projects: dict[str, Project] = Field(min_length=1)

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        for name, project in self.projects.items():
            if not re.fullmatch(r"\w[\w.-]*", name):
                raise ValueError(f"the project's name {name!r} must be one word, with no slash")
            for pin in project.pins:
                if pin.project and pin.project not in self.projects:
                    raise ValueError(f"{name} pins {pin.project}, which is not a project here")
            try:
                project.check_lowerings()
            except InputError as error:
                raise ValueError(f"projects.{name}: {error}") from error
        return self

    def project(self, name: str | None) -> Project:
        """The project of that name. None will do where there is only one."""
        if name is None and len(self.projects) == 1:
            (name,) = self.projects
        if name not in self.projects:
            problem = f"There is no project {name!r}" if name else "Name a project"
            raise NotFoundError(f"{problem}. The projects are: {', '.join(self.projects)}.")
        return self.projects[name]

    def sources(self, name: str) -> list[Project]:
        """A project, and all that it pins, directly or through others. None if it has left."""
        names = [name] if name in self.projects else []
        for each in names:
            for pin in self.projects[each].pins:
                names += [pin.project] if pin.project and pin.project not in names else []
        return [self.projects[each] for each in names]


@cache
def config() -> Config:
    """The configuration that this process runs with. It is read once."""
    return load(settings().config)


def load(path: Path) -> Config:
    try:
        text = path.read_text(encoding="utf-8-sig")
        document = tomllib.loads(text)
    except FileNotFoundError as error:
        raise InputError(
            f"There is no {path}. Run `cherrygate init` in a clone of your fork, "
            "or set CHERRYGATE_CONFIG."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not in UTF-8. Save it again in that encoding.") from error
    except tomllib.TOMLDecodeError as error:
        # Escaping shows a curly quote or a no-break space, which looks right in an editor.
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1 if number else -1]
        raise InputError(f"{path} is not valid TOML: {error}: {line!a}") from error
    projects = document.get("projects")
    for name, table in projects.items() if isinstance(projects, dict) else ():
        if isinstance(table, dict):
            _complete(table, name, path.parent)
    try:
        return Config.model_validate(document)
    except ValidationError as error:
        problems = error.errors()
        unknown = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        raise InputError(f"{path}: {_explain((unknown or problems)[0])}") from error


def _complete(table: dict[str, Any], name: str, folder: Path) -> None:
    """Give a project its name, and make its local remotes independent of the working folder."""
    if table.setdefault("name", name) != name:
        raise InputError(f"Remove projects.{name}.name. The section's heading names the project.")
    for key in ("fork", "upstream"):
        remote = table.get(key)
        # As in git, a colon before the first slash makes it a URL.
        if isinstance(remote, str) and remote.strip() and not re.match(r"[^/]+:", remote):
            table[key] = str((folder / Path(remote.strip()).expanduser()).resolve())


def _explain(problem: ErrorDetails) -> str:
    key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in problem["loc"]).lstrip(".")
    match problem["type"]:
        case "extra_forbidden":
            word = str(problem["loc"][-1])
            known = _known_keys() if problem["loc"][1:] else Config.model_fields
            close = get_close_matches(word, known, 1)
            if close == [word]:
                return f"the key {key} belongs in another section. See docs/configuration.md."
            hint = f"Did you mean {close[0]}?" if close else "See docs/configuration.md."
            return f"unknown key {key}. {hint}"
        case "missing":
            return f"the key {key} is missing."
        case "too_short" | "string_too_short":
            return f"{key} must not be empty."
        case "tuple_type":
            return f"{key} must be a list, in square brackets."
        case _:
            return f"{key}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")


def _known_keys() -> set[str]:
    schema = Config.model_json_schema()
    return {
        key for each in (schema, *schema["$defs"].values()) for key in each.get("properties", ())
    }
