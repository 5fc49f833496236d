"""What all queries share: the base of their values, look-up by id, and paging by cursor."""

from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator
from sqlalchemy import Select, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.db import Base
from app.errors import NotFoundError

Id = Annotated[int, Field(ge=1, le=2**31 - 1)]
# PostgreSQL cannot store a NUL, or compare with one.
Line = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=500, pattern=r"^[^\x00\n]*$")
]

Record = TypeVar("Record", bound=Base)
Item = TypeVar("Item", bound="View")


class View(BaseModel):
    model_config = ConfigDict(
        from_attributes=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )

    @classmethod
    def extend(cls, record: object, **given: object) -> Self:
        """Fields that are not given are the record's attributes of the same name."""
        rest = {name: getattr(record, name) for name in cls.model_fields.keys() - given}
        return cls.model_validate(rest | given)


class Page(View, Generic[Item]):
    items: list[Item]
    next: str | None
    """The `cursor` of the following page, or null on the last."""


class Paging(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    cursor: Annotated[str, Field(pattern=r"^!?[0-9]{1,9}$")] | None = None
    """The `next` of the page before."""
    limit: int = Field(50, ge=1, le=200)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, given: dict[str, object]) -> dict[str, object]:
        """A search form sends every field, filled in or not."""
        return {name: value for name, value in given.items() if value != ""}

    @property
    def last_id(self) -> int | None:
        return int(self.cursor.removeprefix("!")) if self.cursor else None


def find(session: Session, table: type[Record], record_id: int) -> Record:
    record = session.get(table, record_id)
    if record is None:
        raise NotFoundError(f"There is no {table.__name__.lower()} {record_id}.")
    return record


def count(session: Session, rows: Select[Any]) -> int:
    return session.scalar(select(func.count()).select_from(rows.subquery())) or 0


def page(
    session: Session,
    view: type[Item],
    statement: Select[Any],
    key: InstrumentedAttribute[int],
    paging: Paging,
) -> Page[Item]:
    """Newest first. Records that are added meanwhile move nothing from one page to another."""
    if paging.last_id is not None:
        statement = statement.where(key < paging.last_id)
    found = session.scalars(statement.order_by(key.desc()).limit(paging.limit + 1)).all()
    shown = found[: paging.limit]
    return Page(
        items=[view.model_validate(record) for record in shown],
        next=str(shown[-1].id) if len(found) > len(shown) else None,
    )
