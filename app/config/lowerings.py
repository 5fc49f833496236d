"""Which lowerings a project's gate covers, and where their code is."""

from typing import Self

from pydantic import model_validator

from kernels.model import Model
from kernels.scope import Scope


class LoweringCode(Model):
    """Code whose only purpose is to lower ops, so that editing it should change a lowering."""

    path: str
    """A pattern, in which `*` also matches a slash."""
    functions: tuple[str, ...] = ()
    """Patterns for Python names such as `TritonOverrides.tanh`. Empty means the whole file."""


class Lowerings(Scope):
    table: str | None = None
    """The Python file that the `file` front end runs."""
    code: tuple[LoweringCode, ...] = ()
    audit: bool = True

    @model_validator(mode="after")
    def _table_goes_with_its_front_end(self) -> Self:
        if ("file" in self.frontends) != (self.table is not None):
            raise ValueError('set both `table` and frontends = ["file"], or neither')
        return self

    @property
    def scope(self) -> Scope:
        return Scope(**{name: getattr(self, name) for name in Scope.model_fields})
