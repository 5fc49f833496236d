"""For objects that hold caches of their own methods."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakMethod

Key = TypeVar("Key")
T = TypeVar("T")


def weak(method: Callable[[Key], T]) -> Callable[[Key], T]:
    """It makes no cycle, so a large owner is freed at once and not at some later collection."""
    reference = WeakMethod(method)

    def call(key: Key) -> T:
        bound = reference()
        assert bound, "The cache has outlived its owner."
        return bound(key)

    return call
