"""Lets a process whose work is in the background wait for the order to stop."""

import signal
from contextlib import suppress


def wait_for_stop() -> None:
    """Return on SIGTERM or Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            signal.pause()
