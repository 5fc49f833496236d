"""The ways in which a conflict can be resolved, by the names that people are shown."""

from enum import StrEnum


class Method(StrEnum):
    SIBLING = "sibling branch"
    NEIGHBOURS = "neighbouring edits"
    TOKENS = "token merge"
    IMPORTS = "import merge"
    INSERTIONS = "both insertions"
    OLDER_FORM = "older form replaced"
    MOVED_CODE = "moved code"
    MOVED_FOLDER = "moved folder"
    LEFT_OUT = "upstream-only code left out"


class UnresolvedError(Exception):
    """No method is well founded here, so a person has to do it."""
