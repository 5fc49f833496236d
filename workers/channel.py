"""The messages between a worker and its child. None is pickled: a child runs foreign code."""

from enum import Enum
from multiprocessing.connection import Connection

_MOST_BYTES = 512 * 2**20


class Ask(Enum):
    DOWNLOAD = b"d"
    """With an artifact's name. The worker answers with its content."""
    UPLOAD = b"u"
    FINISH = b"f"


def send(channel: Connection, ask: Ask, content: bytes) -> None:
    channel.send_bytes(ask.value + content)


def receive(channel: Connection) -> tuple[Ask, bytes]:
    message = channel.recv_bytes(_MOST_BYTES)
    return Ask(message[:1]), message[1:]
