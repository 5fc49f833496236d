"""The refusals that the service's fronts tell apart."""

from kernels.errors import InputError


class NotFoundError(InputError):
    """There is no such record."""


class ConflictError(InputError):
    """The request made sense once, but what it names has moved on."""
