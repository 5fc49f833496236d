"""Signing in with GitHub. A person's role follows from their rights in the projects' forks."""

import secrets
from datetime import timedelta

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session

from app.access.roles import Role
from app.access.tokens import ForbiddenError, UnauthorizedError
from app.config.file import config
from app.errors import NotFoundError
from app.github.client import Client
from app.github.settings import github_settings
from app.settings import settings
from kernels.errors import UnavailableError

CALLBACK = "/signin/github/callback"
LIFETIME = timedelta(hours=12)
"""Rights are asked of GitHub at sign-in, so this is how long a lost right can linger."""


def is_offered() -> bool:
    github = github_settings()
    on_github = any(project.github for project in config().projects.values())
    return bool(github.client_id and github.client_secret and on_github)


def _client() -> OAuth2Session:
    github = github_settings()
    if not (is_offered() and github.client_secret):
        raise NotFoundError(
            "Signing in with GitHub is not set up. "
            "Set CHERRYGATE_GITHUB_CLIENT_ID and CHERRYGATE_GITHUB_CLIENT_SECRET."
        )
    return OAuth2Session(
        github.client_id,
        github.client_secret.get_secret_value(),
        token_endpoint_auth_method="client_secret_post",
        redirect_uri=settings().public_url + CALLBACK,
        code_challenge_method="S256",
        default_timeout=15,
    )


def begin() -> tuple[str, str, str]:
    """GitHub's address for the browser, and the state and verifier that the browser must keep."""
    verifier = secrets.token_urlsafe(48)
    with _client() as client:
        url, state = client.create_authorization_url(
            f"{github_settings().url}/login/oauth/authorize", code_verifier=verifier
        )
    return url, state, verifier


def identify(code: str, verifier: str) -> str:
    """The login of the person who came back. Their GitHub token is used once and not kept."""
    github = github_settings()
    try:
        with _client() as client:
            client.fetch_token(
                f"{github.url}/login/oauth/access_token", code=code, code_verifier=verifier
            )
            response = client.get(f"{github.api_url}/user")
            response.raise_for_status()
            return str(response.json()["login"])
    except AuthlibBaseError as error:
        raise UnauthorizedError(f"GitHub refused the sign-in ({error}). Try again.") from error
    except OSError as error:
        raise UnavailableError("GitHub does not answer. Try again in a moment.") from error


def role_of(login: str) -> Role:
    """A role holds for all projects, so it follows from the least of a person's rights."""
    projects = config().projects.values()
    rights = {p.github.repository: Client(p.github).permission(login) for p in projects if p.github}
    if hidden := [repository for repository, right in rights.items() if right == "none"]:
        raise ForbiddenError(f"{login} may not read {hidden[0]}. Ask its owner for access.")
    if "read" not in rights.values():
        return Role.MAINTAINER
    # Anyone can read a public fork, and that must not reveal a project that is not on GitHub.
    if not all(project.github for project in projects):
        raise ForbiddenError(f"{login} needs write permission here. Or ask for a viewer's token.")
    return Role.VIEWER
