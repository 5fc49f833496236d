"""What this machine offers to work on."""

import os


def cores() -> int:
    return len(os.sched_getaffinity(0))
