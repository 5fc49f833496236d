"""A cache for threads that ask the same questions at the same time."""

from collections.abc import Callable
from threading import Condition
from typing import ParamSpec, TypeVar

from cachetools import cached

P = ParamSpec("P")
T = TypeVar("T")


def once(function: Callable[P, T]) -> Callable[P, T]:
    """While one thread computes an answer, the others that want it wait."""
    return cached({}, condition=Condition())(function)
