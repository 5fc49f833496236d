"""The roles, each of which includes those before it."""

from enum import StrEnum


class Role(StrEnum):
    VIEWER = "viewer"
    CI = "ci"
    MAINTAINER = "maintainer"

    def includes(self, other: str) -> bool:
        order = list(Role)
        return order.index(self) >= order.index(Role(other))
