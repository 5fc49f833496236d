"""GitHub's address and our credentials, which come from the environment and never from a file."""

from pathlib import Path

from pydantic import NonNegativeFloat, PositiveFloat, SecretStr, field_validator
from pydantic_settings import SettingsConfigDict

from workers.variables import FromEnvironment

PREFIX = "CHERRYGATE_GITHUB_"


class GitHubSettings(FromEnvironment):
    model_config = SettingsConfigDict(env_prefix=PREFIX)

    url: str = "https://github.com"
    token: SecretStr | None = None
    app_id: str | None = None
    private_key_file: Path | None = None
    webhook_secret: SecretStr | None = None
    client_id: str | None = None
    client_secret: SecretStr | None = None
    seconds_between_writes: NonNegativeFloat = 1
    poll_seconds: PositiveFloat = 120

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if not url.startswith(("https://", "http://")) or "@" in url:
            raise ValueError("give the site's address, such as https://github.example.com")
        return url.rstrip("/").removesuffix("/api/v3")

    @property
    def api_url(self) -> str:
        """github.com and its data-residency sites serve the API from a host of its own."""
        if self.url == "https://github.com" or self.url.endswith(".ghe.com"):
            return self.url.replace("://", "://api.")
        return f"{self.url}/api/v3"


github_settings = GitHubSettings.read
