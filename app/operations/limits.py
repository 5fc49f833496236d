"""The stated limits on what the service accepts, and the refusal of a request that is too large."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MIB = 2**20
MAX_BODY_BYTES = 32 * MIB
"""GitHub sends no webhook over 25 MB."""
MAX_UPLOAD_BYTES = 8192 * MIB
"""A ROCm build of torch is about 5 GB."""
MAX_RESULT_BYTES = 512 * MIB
MAX_COMMITS = 2000
MAX_DIFF_BYTES = 256 * MIB


class BodyLimit:
    """Answers 413 before reading a body that is declared too long, or as soon as it proves so."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = _limit(scope["path"])
        declared = int(Headers(scope=scope).get("content-length", 0))
        received = 0

        async def counted() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, f"The request's body is over the limit of {limit // MIB} MiB.")

        return await self._app(scope, counted, send)


def _limit(path: str) -> int:
    if "/wheels" in path:
        return MAX_UPLOAD_BYTES
    return MAX_RESULT_BYTES if path.endswith(("/artifacts", "/outcome")) else MAX_BODY_BYTES
