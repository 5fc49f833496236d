"""Each project's mirror, with the credentials for its remotes."""

from app.config.project import Project
from app.git.mirror import Mirror
from app.github.client import Client
from app.settings import settings


def mirror_of(project: Project) -> Mirror:
    def credentials() -> dict[str, str]:
        return Client(project.github).git_environment() if project.github else {}

    path = settings().folder("mirrors") / f"{project.name}.git"
    return Mirror(path, project.fork, project.upstream, env=credentials)
