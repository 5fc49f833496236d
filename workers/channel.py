"""The messages between a worker and its child. None is pickled: a child runs foreign code."""

from enum import Enum
from multiprocessing.connection import Connection

_MOST_BYTES = 512 * 2**20


class Ask(Enum):
    DOWNLOAD = b"d"
    """With an artifact's name, for its content."""
    LACKING = b"l"
    """With artifacts' names, for those that the service does not have."""
    UPLOAD = b"u"
    FINISH = b"f"


def ask(channel: Connection, what: Ask, content: bytes) -> bytes:
    channel.send_bytes(what.value + content)
    return b"" if what is Ask.FINISH else channel.recv_bytes()


def receive(channel: Connection) -> tuple[Ask, bytes]:
    message = channel.recv_bytes(_MOST_BYTES)
    return Ask(message[:1]), message[1:]
