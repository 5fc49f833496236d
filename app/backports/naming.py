"""Release branches as people name them."""

from collections.abc import Collection
from fnmatch import fnmatchcase


def meant_by(name: str, branches: Collection[str]) -> list[str]:
    """A pattern stands for its matches, and `2.9` for the one branch that ends in `/2.9`."""
    endings = [branch for branch in branches if branch.endswith(f"/{name}")]
    matches = [branch for branch in branches if fnmatchcase(branch, name)]
    return matches or (endings if len(endings) == 1 else [])
