"""Phrases that reports and messages share."""

from collections.abc import Iterable


def some(names: Iterable[str], most: int = 4) -> str:
    """The first few different names, and how many more there are."""
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if unique[most:] else "")
