"""One line of the doctor's report."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from sqlalchemy.exc import DBAPIError

from kernels.errors import CherrygateError


class Note(NamedTuple):
    status: Literal["ok", "warning", "problem"]
    subject: str
    text: str


def guarded(subject: str, notes: Iterable[Note]) -> Iterator[Note]:
    """An error ends one subject's notes, and the examination goes on."""
    try:
        yield from notes
    except CherrygateError as error:
        yield Note("problem", subject, str(error))
    except DBAPIError as error:
        advice = (
            "Check CHERRYGATE_DATABASE_URL, and after an upgrade run `cherrygate admin migrate`."
        )
        yield Note("problem", subject, f"The database cannot be used: {error.orig}. {advice}")
