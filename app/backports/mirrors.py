"""Each project's mirror, with the credentials for its remotes."""

from functools import lru_cache
from pathlib import Path

from app.config.file import config
from app.config.project import Project
from app.git.mirror import Mirror
from app.github.client import Client
from app.settings import settings


def mirror_of(project: Project) -> Mirror:
    return _open(settings().folder("mirrors"), project.name, project.fork, project.upstream)


@lru_cache(maxsize=64)
def _open(folder: Path, name: str, fork: str, upstream: str | None) -> Mirror:
    def credentials() -> dict[str, str]:
        github = config().project(name).github
        return Client(github).git_environment() if github else {}

    return Mirror(folder / f"{name}.git", fork, upstream, env=credentials)
