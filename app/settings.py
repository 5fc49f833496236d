"""Where this installation keeps its state, from CHERRYGATE_* variables."""

from pathlib import Path

import platformdirs
from pydantic import Field, field_validator

from workers.variables import FromEnvironment


class Settings(FromEnvironment):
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


settings = Settings.read
