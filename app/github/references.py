"""The ways in which people name a pull request."""

import re
from typing import NamedTuple

from app.git.objects import HASH
from app.github.config import GitHubConfig

_SHORT = re.compile(r"(?P<repository>[\w.-]+/[\w.-]+)?#(?P<number>\d{1,9})")
_URL = re.compile(
    r"https?://[^/\s]+/(?P<repository>[\w.-]+/[\w.-]+)/pull/(?P<number>\d{1,9})([/?#.]\S*)?"
)
_COMMIT_URL = re.compile(rf"https?://\S+/commits?/({HASH})([?#.]\S*)?")


class Reference(NamedTuple):
    repository: str | None
    number: int

    def is_in(self, repository: str) -> bool:
        return self.repository is not None and self.repository.lower() == repository.lower()


def pull_reference(text: str) -> Reference | None:
    """From `#12`, `owner/name#12` or an address. The address of one commit in it is not one."""
    text = text.strip()
    found = _SHORT.fullmatch(text) or _URL.fullmatch(text)
    if not found or commit_in_url(text):
        return None
    return Reference(found["repository"], int(found["number"]))


def commit_in_url(text: str) -> str | None:
    found = _COMMIT_URL.fullmatch(text.strip())
    return found[1] if found else None


def own_number(config: GitHubConfig, url: str | None) -> int | None:
    """The number of the pull request at `url`, if that is in the project's own repository."""
    reference = pull_reference(url or "")
    return reference.number if reference and reference.is_in(config.repository) else None
