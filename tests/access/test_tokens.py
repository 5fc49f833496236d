import json
from datetime import timedelta

import pytest

from app.access.models import Kind
from app.access.signin import redeem, sign_in_path
from app.access.tokens import UnauthorizedError, create_token, recognise, revoke
from app.db import transaction
from app.errors import ConflictError, NotFoundError
from app.settings import settings
from kernels.errors import InputError


@pytest.fixture
def session(idle_service):
    idle_service.configure("")
    with transaction() as session:
        yield session


def test_the_command_creates_lists_and_revokes(idle_service, cherrygate):
    idle_service.configure("")
    secret = cherrygate("token", "create", "jenkins", "--role", "CI", "--days", "30").stdout.strip()
    with transaction() as session:
        token = recognise(session, secret, Kind.API)
    assert (token.actor, token.role) == ("token:jenkins", "ci")
    assert round((token.expires_at - token.created_at) / timedelta(days=1)) == 30
    assert not any(secret.encode() in file.read_bytes() for file in settings().home.glob("*.db*"))

    assert cherrygate("token", "revoke", "jenkins").returncode == 0
    [row] = json.loads(cherrygate("token", "list", "--json").stdout)["tokens"]
    assert (row["name"], row["status"]) == ("jenkins", "revoked")
    with transaction() as session, pytest.raises(UnauthorizedError, match="revoked"):
        recognise(session, secret, Kind.API)


def test_an_expired_token_is_refused(session):
    secret = create_token(session, "old", "ci", timedelta(0))
    with pytest.raises(UnauthorizedError, match="expired"):
        recognise(session, secret, Kind.API)


def test_a_token_and_its_heir_share_a_name_and_are_revoked_by_id(session):
    old, new = (create_token(session, "jenkins", "ci") for _ in range(2))
    with pytest.raises(ConflictError, match="1, 2"):
        revoke(session, "jenkins")
    revoke(session, "1")
    assert recognise(session, new, Kind.API).id == 2
    with pytest.raises(UnauthorizedError):
        recognise(session, old, Kind.API)
    with pytest.raises(NotFoundError):
        revoke(session, "nobody")


def test_a_name_is_one_plain_word(session):
    with pytest.raises(InputError, match="letters"):
        create_token(session, "@maria says", "ci")


def test_a_link_works_once_and_is_no_token(session):
    code = sign_in_path(session).partition("=")[2]
    with pytest.raises(UnauthorizedError):
        recognise(session, code, Kind.API, Kind.BROWSER)
    assert recognise(session, redeem(session, code), Kind.BROWSER).role == "maintainer"
    with pytest.raises(UnauthorizedError, match="cherrygate token link"):
        redeem(session, code)
