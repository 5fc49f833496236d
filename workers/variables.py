"""The base of all settings that come from environment variables."""

import os
from functools import lru_cache
from typing import Any, Self

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from kernels.errors import InputError


class FromEnvironment(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CHERRYGATE_", env_ignore_empty=True, frozen=True, str_strip_whitespace=True
    )

    @classmethod
    def read(cls) -> Self:
        """The settings as they are now. They are parsed again only when a variable has changed."""
        found: Self = _parsed(cls, *(os.environ.get(cls.variable(f)) for f in cls.model_fields))
        return found

    @classmethod
    def variable(cls, field: str) -> str:
        return f"{cls.model_config['env_prefix']}{field}".upper()


@lru_cache(maxsize=8)
def _parsed(kind: type[FromEnvironment], *_values: str | None) -> Any:
    try:
        return kind()
    except ValidationError as error:
        first = error.errors()[0]
        name, problem = kind.variable(str(first["loc"][0])), first["msg"]
        raise InputError(
            f"Correct the variable {name}: {problem.removeprefix('Value error, ')}."
        ) from None
