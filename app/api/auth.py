"""Bearer tokens. A route names its least role, which the OpenAPI description shows."""

from typing import Annotated

from fastapi import Depends, Security
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer, SecurityScopes

from app.access.models import Kind
from app.access.roles import Role
from app.access.tokens import UnauthorizedError, recognise, require
from app.db import reading

_bearer = HTTPBearer(
    scheme_name="token", description="From `cherrygate token create`.", auto_error=False
)


def _actor(
    roles: SecurityScopes,
    credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> str:
    if credentials is None:
        raise UnauthorizedError("Send a token, as the header `Authorization: Bearer TOKEN`.")
    with reading() as session:
        token = recognise(session, credentials.credentials, Kind.API)
    for role in roles.scopes:
        require(token, role)
    return token.actor


VIEWER = Security(_actor, scopes=[Role.VIEWER])
Ci = Annotated[str, Security(_actor, scopes=[Role.CI])]
Maintainer = Annotated[str, Security(_actor, scopes=[Role.MAINTAINER])]
