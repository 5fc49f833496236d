"""The fake GitHub's HTTP server: credentials, faults and webhooks."""

import hmac
import itertools
import json
import os
import random
import re
import secrets
import threading
import traceback
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import httpx
import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from werkzeug import Request, Response
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.utils import redirect

from tests.github.fake import smart_http
from tests.github.fake.api import OPERATIONS, ApiError, found
from tests.github.fake.repository import MAINTAINER, FakeRepository

MANIFEST = json.loads(files("app.github").joinpath("manifest.json").read_text())
ROUTES = [
    (re.compile("/api/v3" + re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", each.path)), each)
    for each in OPERATIONS
]


@cache
def _private_key():
    return rsa.generate_private_key(65537, 2048)


class Delivery(NamedTuple):
    headers: dict
    body: bytes


@dataclass
class Fault:
    request: str
    error: ApiError
    after: bool
    times: int


@dataclass
class Call:
    """What an operation's handler is given."""

    site: "FakeGitHub"
    request: Request
    path: dict
    login: str
    headers: dict = field(default_factory=dict)

    def __post_init__(self):
        self.query, self.body = self.request.args.to_dict(), self.request.get_json(silent=True)
        if "repo" in self.path:
            self.repo = found(self.site.repositories.get("{owner}/{repo}".format(**self.path)))

    def page(self, items, shape):
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        if len(items) > size * number:
            query = urlencode(self.query | {"page": number + 1})
            self.headers["Link"] = f'<{self.request.base_url}?{query}>; rel="next"'
        return [shape(item) for item in items[size * (number - 1) : size * number]]


class _QuietHandler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, *_):
        pass


class FakeGitHub:
    """Use it in a `with` block. With a `description`, each exchange is checked against that."""

    slug = "cherrygate"
    own_logins = ("cherrygate[bot]", "robot")

    def __init__(self, folder, description=None, seed=0):
        self.folder, self.description = Path(folder), description
        self.lock, self.ids, self.random = (
            threading.RLock(),
            itertools.count(1),
            random.Random(seed),
        )
        self.repositories = {}
        self.permissions = dict(MANIFEST["default_permissions"])
        self.events = list(MANIFEST["default_events"])
        self.names_merge_commits = True
        self.visitor = MAINTAINER
        """Who is signed in when a browser comes for OAuth."""
        self.fault_rate = 0
        """The share of writes that work and are then answered with 502."""
        self.deliveries = []
        """Webhooks not yet sent. Clear it to lose them."""
        self.requests, self.problems, self.faults = [], [], []
        self.secret, self.personal_token = secrets.token_hex(), f"ghp_{secrets.token_hex()}"
        self.tokens = {self.personal_token: "robot"}
        self._server = make_server(
            "127.0.0.1", 0, Request.application(self._answer), True, request_handler=_QuietHandler
        )
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.api_url = f"{self.url}/api/v3"
        smart_http.install_hooks(self.folder)
        pem = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        key = _private_key().private_bytes(*pem, serialization.NoEncryption())
        (self.folder / "app.pem").write_bytes(key)
        self.environment = {
            "CHERRYGATE_GITHUB_URL": self.url,
            "CHERRYGATE_GITHUB_APP_ID": "1",
            "CHERRYGATE_GITHUB_PRIVATE_KEY_FILE": str(self.folder / "app.pem"),
            "CHERRYGATE_GITHUB_WEBHOOK_SECRET": self.secret,
            "CHERRYGATE_GITHUB_CLIENT_ID": "client",
            "CHERRYGATE_GITHUB_CLIENT_SECRET": self.secret,
            "CHERRYGATE_GITHUB_SECONDS_BETWEEN_WRITES": "0",
            "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def create_repository(self, name, *, installed=True):
        """One without the App is public: it can be read, sends no webhook and takes no write."""
        with self.lock:
            self.repositories[name] = FakeRepository(self, name, installed)
        return self.repositories[name]

    def fail(self, request, status=502, message="Bad", *, headers=(), after=False, times=1):
        """Fail what matches a pattern such as `POST .*/pulls`; `after` doing what it asks."""
        self.faults.append(Fault(request, ApiError(status, message, headers), after, times))

    def grant_token(self):
        token = f"ghs_{secrets.token_urlsafe(self.random.randrange(30, 300))}"
        self.tokens[token] = self.own_logins[0]
        ends = datetime.now(UTC) + timedelta(hours=1)
        return {"token": token, "expires_at": ends.strftime("%Y-%m-%dT%H:%M:%SZ")}

    def expire_tokens(self):
        self.tokens = dict.fromkeys(self.tokens)

    def sign(self, event, body):
        signature = hmac.new(self.secret.encode(), body, "sha256").hexdigest()
        headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}
        headers |= {"X-GitHub-Delivery": str(uuid.uuid4()), "Content-Type": "application/json"}
        return Delivery(headers, body)

    def announce(self, event, payload):
        if event in self.events:
            whole = self.description.webhook(event, payload) if self.description else payload
            self.deliveries.append(self.sign(event, json.dumps(whole).encode()))

    def deliver(self, service, *, repeat=1, shuffle=False):
        """Send the waiting webhooks through an httpx client of the service, and count those that
        it acknowledged. As on GitHub, the others are lost."""
        with self.lock:
            batch, self.deliveries = self.deliveries * repeat, []
        if shuffle:
            self.random.shuffle(batch)
        acknowledged = 0
        for headers, body in batch:
            try:
                answer = service.post("/webhooks/github", content=body, headers=headers)
            except httpx.TransportError:
                continue
            acknowledged += answer.is_success
        return acknowledged

    def _answer(self, request):
        line = f"{request.method} {request.path}"
        self.requests.append(line)
        try:
            self._break(line, after=False)
            response = self._dispatch(request)
            self._break(line, after=True)
        except ApiError as error:
            return _json({"message": error.message}, error.status, error.headers)
        except Exception:
            self.problems.append(f"{line}: {traceback.format_exc()}")
            return _json({"message": "The fake does not serve this."}, 400)
        return response

    def _break(self, line, *, after):
        with self.lock:
            for fault in self.faults:
                if fault.times and fault.after == after and re.fullmatch(fault.request, line):
                    fault.times -= 1
                    raise fault.error
            writes = not line.startswith("GET") and not line.endswith("upload-pack")
            if after and writes and self.random.random() < self.fault_rate:
                raise ApiError(502, "Bad Gateway")

    def _dispatch(self, request):
        if git := re.match(r"/(.+?)\.git/", request.path):
            repo, login = found(self.repositories.get(git[1])), self._login(request)
            if "receive-pack" in request.full_path:
                self._authorise(login, repo, "contents", writes=True)
            return smart_http.serve(request, repo, login)
        with self.lock:
            if request.path.startswith("/login/oauth/"):
                return self._oauth(request)
            if request.path == "/api/graphql":
                return self._set_draft(request)
            return self._rest(request)

    def _rest(self, request):
        routes = ((r.fullmatch(request.path), o) for r, o in ROUTES if o.method == request.method)
        [(path, operation)] = [route for route in routes if route[0]]
        login = self._app_login(request) if operation.needs == "app" else self._login(request)
        call = Call(self, request, path.groupdict(), login)
        if operation.needs != "app" and "repo" in call.path:
            self._authorise(login, call.repo, operation.needs, writes=request.method != "GET")
        if self.description:
            self.description.check_request(*operation[:2], call.query, call.body)
        body = operation.handler(call)
        if self.description:
            body = self.description.response(*operation[:2], operation.status, body)
        return _json(body, operation.status, call.headers)

    def _login(self, request):
        if not request.authorization:
            return None
        login = self.tokens.get(request.authorization.token or request.authorization.password)
        if not login:
            raise ApiError(401, "Bad credentials")
        return login

    def _app_login(self, request):
        try:
            jwt.decode(
                request.authorization.token, _private_key().public_key(), ["RS256"], issuer="1"
            )
        except jwt.InvalidTokenError:
            raise ApiError(401, "A JSON web token could not be decoded") from None
        return self.own_logins[0]

    def _authorise(self, login, repo, permission, *, writes):
        if not repo.installed:
            assert not writes, f"a write to {repo.name}, which is not ours"
            return
        level = "write" if writes else "read"
        if not login and writes:
            raise ApiError(401, "Requires authentication", {"WWW-Authenticate": "Basic"})
        if login == self.own_logins[0] and self.permissions.get(permission) not in (level, "write"):
            accepted = {"X-Accepted-GitHub-Permissions": f"{permission}={level}"}
            raise ApiError(403, "Resource not accessible by integration", accepted)

    def _oauth(self, request):
        if request.path.endswith("/authorize"):
            self.tokens[code := f"ghu_{secrets.token_hex()}"] = self.visitor
            query = urlencode({"code": code, "state": request.args["state"]})
            return redirect(f"{request.args['redirect_uri']}?{query}")
        basic = request.authorization
        secret = basic.password if basic else request.values.get("client_secret")
        if secret != self.secret or request.values["code"] not in self.tokens:
            return _json({"error": "bad_verification_code"})
        return _json({"access_token": request.values["code"], "token_type": "bearer", "scope": ""})

    def _set_draft(self, request):
        """The two GraphQL mutations that REST has no counterpart of."""
        names = "convertPullRequestToDraft|markPullRequestReadyForReview"
        [mutation] = re.findall(rf"\b({names})\(", request.json["query"])
        name, number = request.json["variables"]["input"]["pullRequestId"].split("#")
        pull = self.repositories[name].issues[int(number)]
        self._authorise(login := self._login(request), pull.repo, "pull_requests", writes=True)
        pull.set_draft(mutation.startswith("convert"), login)
        return _json({"data": {mutation: {"pullRequest": {"isDraft": pull.draft}}}})


def _json(body, status=200, headers=None):
    return Response(json.dumps(body), status, headers, content_type="application/json")
