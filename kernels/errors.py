"""Errors whose message is written for a person, each with its exit status."""


class CherrygateError(Exception):
    """A failure that is shown as one message, with no traceback."""

    exit_status = 2


class InputError(CherrygateError):
    """What the user gave cannot be used: an unknown name, a bad file, a wrong option."""


class UnavailableError(CherrygateError):
    """Something that a proof needs is missing or broke, so the result is inconclusive."""

    exit_status = 3
