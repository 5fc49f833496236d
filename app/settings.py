"""Where this installation keeps its state, from CHERRYGATE_* variables."""

from functools import cache
from pathlib import Path

import platformdirs
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from kernels.errors import InputError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CHERRYGATE_", env_ignore_empty=True, frozen=True, validate_default=True
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("cherrygate"))
    config: Path = Path("cherrygate.toml")
    database_url: str | None = Field(None, repr=False)
    """Unset means SQLite in `home`."""
    public_url: str = "http://127.0.0.1:8000"
    """Where people and workers reach the service."""

    @field_validator("home", "config")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()

    @field_validator("public_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        if not url.startswith(("http://", "https://")):
            raise ValueError("it must start with http:// or https://")
        return url.rstrip("/")

    def folder(self, *parts: str) -> Path:
        """A folder under `home`, created if it is missing."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = self.home.joinpath(*parts)
        folder.mkdir(parents=True, exist_ok=True)
        return folder


@cache
def settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name, problem = str(first["loc"][0]).upper(), first["msg"].removeprefix("Value error, ")
        raise InputError(f"Correct the variable CHERRYGATE_{name}: {problem}.") from error
