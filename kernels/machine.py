"""What this machine offers to work on."""

import os
from functools import cache


def cores() -> int:
    return len(os.sched_getaffinity(0))


@cache
def keep_freed_memory() -> None:
    """Stop glibc from unmapping each large array as it is freed, and faulting in the next.

    It raises its threshold for that to the largest block that it has seen freed, up to 32 MiB.
    """
    bytes(31 << 20)
