"""Which lowerings a project's gate covers."""

from typing import Self

from pydantic import model_validator

from kernels.scope import Scope


class Lowerings(Scope):
    table: str | None = None
    """The Python file that the `file` front end runs."""
    audit: bool = True

    @model_validator(mode="after")
    def _table_goes_with_its_front_end(self) -> Self:
        if ("file" in self.frontends) != (self.table is not None):
            raise ValueError('set both `table` and frontends = ["file"], or neither')
        return self

    @property
    def scope(self) -> Scope:
        return Scope(**{name: getattr(self, name) for name in Scope.model_fields})
