"""Calls to GitHub through PyGithub: credentials, pace, and failures typed by cause."""

import logging
import threading
import time
from collections.abc import Callable
from functools import cache, cached_property
from typing import TypeVar

import jwt
from github import Auth, Github, GithubException, GithubIntegration
from github.Installation import Installation
from github.Requester import Requester

from app.github.settings import PREFIX, GitHubSettings
from kernels.errors import InputError, UnavailableError

T = TypeVar("T")

# At the debug level PyGithub logs whole responses, and one of those holds the token.
logging.getLogger("github.Requester").setLevel(logging.INFO)

API_VERSION = "2022-11-28"
# A token that goes to git must outlast a long fetch.
_TOKEN_MARGIN_SECONDS = 600
_DEFAULT_PAUSE_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 3600


class OutageError(UnavailableError):
    """GitHub broke or did not answer. A write may have worked all the same."""


class RateLimitError(OutageError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"GitHub's rate limit asks for a pause of {seconds:.0f} s.")
        self.seconds = seconds


class RefusedError(InputError):
    """GitHub said no, and would say it again."""

    def __init__(self, error: GithubException) -> None:
        data = error.data if isinstance(error.data, dict) else {}
        details = (e.get("message") if isinstance(e, dict) else e for e in data.get("errors", ()))
        said = ": ".join(filter(None, [data.get("message"), *details]))
        if needed := (error.headers or {}).get("x-accepted-github-permissions"):
            said += f". Grant the permission {needed}"
        super().__init__(f"GitHub answered {error.status}: {said.rstrip('.')}.")
        self.status = error.status


class Connection(Auth.Auth):
    """The credentials for one repository. Threads share its token, its pace and its pauses."""

    def __init__(self, settings: GitHubSettings, repository: str) -> None:
        if not settings.token and not (settings.app_id and settings.private_key_file):
            raise InputError(
                f"{repository} is on GitHub, and there are no credentials. Set {PREFIX}APP_ID "
                f"and {PREFIX}PRIVATE_KEY_FILE, or {PREFIX}TOKEN."
            )
        self.settings = settings
        self.repository = repository
        self.is_app = bool(settings.app_id and settings.private_key_file)
        self._token = settings.token.get_secret_value() if settings.token else ""
        self._token_ends = self._paused_until = self._next_write = 0.0
        self._renewing = threading.Lock()
        self._writing = threading.Lock()
        # PyGithub keeps a request on its connection between two calls, so threads cannot share one.
        self._local = threading.local()

    @property
    def token_type(self) -> str:
        return "Bearer"

    @property
    def token(self) -> str:
        with self._renewing:
            if self.is_app and time.time() > self._token_ends - _TOKEN_MARGIN_SECONDS:
                app = self._app()
                self.installation = self._find_installation(app)
                granted = self._guard(lambda: app.get_access_token(self.installation.id))
                self._token, self._token_ends = granted.token, granted.expires_at.timestamp()
            return self._token

    @cached_property
    def login(self) -> str:
        """The name under which GitHub shows what we write."""
        if self.is_app:
            return f"{self.installation.app_slug}[bot]"
        return self.read(lambda github: github.get_user().login)

    @cached_property
    def installation(self) -> Installation:
        return self._find_installation(self._app())

    def _find_installation(self, app: GithubIntegration) -> Installation:
        try:
            return self._guard(lambda: app.get_repo_installation(*self.repository.split("/")))
        except RefusedError as error:
            advice = (
                f"Install the App on {self.repository}."
                if error.status == 404
                else f"Check {PREFIX}APP_ID, the private key and this machine's clock."
            )
            raise InputError(f"{error} {advice}") from None

    def read(self, call: Callable[[Github], T]) -> T:
        try:
            return self._guard(lambda: call(self._github()))
        except RefusedError as error:
            if error.status != 401 or not self.is_app:
                raise
        # The token ended early. GitHub acted on nothing, so even a write can be sent again.
        self._token_ends = 0
        return self._guard(lambda: call(self._github()))

    def write(self, call: Callable[[Github], T]) -> T:
        """Never sent again after an outage: the caller must first look whether it worked."""
        with self._writing:
            time.sleep(max(self._next_write - time.monotonic(), 0))
            try:
                return self.read(call)
            finally:
                self._next_write = time.monotonic() + self.settings.seconds_between_writes

    def _guard(self, call: Callable[[], T]) -> T:
        if (left := self._paused_until - time.time()) > 0:
            raise RateLimitError(left)
        try:
            return call()
        except GithubException as error:
            if (seconds := _pause_asked(error)) is not None:
                self._paused_until = time.time() + seconds
                raise RateLimitError(seconds) from None
            if error.status >= 500:
                raise OutageError(f"GitHub answered {error.status}.") from None
            raise RefusedError(error) from None
        except OSError as error:
            raise OutageError(f"No answer from {self.settings.api_url}: {error}") from None

    def _github(self) -> Github:
        if not hasattr(self._local, "github"):
            self._local.github = Github(
                auth=self,
                base_url=self.settings.api_url,
                api_version=API_VERSION,
                user_agent="cherrygate",
                per_page=100,
                lazy=True,
                retry=None,
                seconds_between_requests=None,
                seconds_between_writes=None,
            )
        github: Github = self._local.github
        return github

    def _app(self) -> GithubIntegration:
        app_id, key_file = self.settings.app_id, self.settings.private_key_file
        assert app_id
        assert key_file
        try:
            # Signed once, because loading the key takes longer than a request.
            signed = Auth.AppAuth(app_id, key_file.expanduser().read_bytes).create_jwt()
        except (OSError, jwt.InvalidKeyError) as error:
            raise InputError(
                f"{PREFIX}PRIVATE_KEY_FILE must name the App's .pem file: {error}"
            ) from None
        return GithubIntegration(
            auth=Auth.AppAuth(app_id, sign_func=lambda _: signed),
            base_url=self.settings.api_url,
            api_version=API_VERSION,
            user_agent="cherrygate",
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )


def _pause_asked(error: GithubException) -> float | None:
    headers = error.headers or {}
    message = error.data.get("message", "") if isinstance(error.data, dict) else ""
    if error.status not in (403, 429):
        return None
    if "retry-after" in headers:
        return min(float(headers["retry-after"]), _LONGEST_PAUSE_SECONDS)
    if headers.get("x-ratelimit-remaining") == "0":
        left = float(headers["x-ratelimit-reset"]) - time.time()
        return min(max(left, 1), _LONGEST_PAUSE_SECONDS)
    limited = error.status == 429 or Requester.isRateLimitError(message)
    return _DEFAULT_PAUSE_SECONDS if limited else None


@cache
def connect(settings: GitHubSettings, repository: str) -> Connection:
    return Connection(settings, repository)
