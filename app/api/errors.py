"""The one shape of every error, and the status for each cause."""

from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from app.access.tokens import ForbiddenError, UnauthorizedError
from app.errors import ConflictError, NotFoundError
from app.queries.reading import View
from kernels.errors import CherrygateError, InputError

_STATUSES = {
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    InputError: 422,
    CherrygateError: 503,
}
_CODES = {
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    500: "internal",
    503: "unavailable",
}
EXPECTED = (CherrygateError, RequestValidationError, HTTPException, OperationalError)
"""Any other exception is a fault of ours, and is logged with its traceback."""


class Problem(View):
    code: str
    """A fixed word for programs, such as `not_found` or `invalid`."""
    message: str
    """The cause and what to do next, for people."""


class Error(View):
    error: Problem


def explain(error: Exception) -> tuple[int, str]:
    match error:
        case CherrygateError():
            return next(s for kind, s in _STATUSES.items() if isinstance(error, kind)), str(error)
        case RequestValidationError():
            return 422, " ".join(
                f"{'.'.join(map(str, each['loc'][1:] or each['loc']))}: {each['msg']}."
                for each in error.errors()[:5]
            )
        case HTTPException(status_code=404, detail="Not Found"):
            return 404, "There is nothing at this address. Check it against /docs."
        case HTTPException():
            return error.status_code, str(error.detail)
        case OperationalError():
            return 503, "The database cannot be used just now. Nothing was changed; try again."
    return HTTPStatus.INTERNAL_SERVER_ERROR, "The service failed. Its log has the cause."


def error_response(error: Exception) -> JSONResponse:
    status, message = explain(error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    body = Error(error=Problem(code=_CODES.get(status, "invalid"), message=message))
    return JSONResponse(body.model_dump(), status, headers)
