"""Lets a process whose work is in the background wait for the order to stop."""

import signal
import threading


def wait_for_signal() -> None:
    """Return on Ctrl-C or SIGTERM. A second Ctrl-C then ends the process at once."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    # A signal that another thread receives does not end a wait that has no time limit.
    while not stop.wait(0.5):
        pass
    signal.signal(signal.SIGINT, signal.SIG_DFL)
