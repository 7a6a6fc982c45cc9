"""Rules that every synthetic row obeys."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import force_setattr

from hushtable.columns.conditions import as_data
from hushtable.columns.types import Column, Datetime, Declared, Numeric
from hushtable.errors import SchemaError


class Forbidden(Declared, frozen=True):
    """No row meets all these conditions, as in `{"age": Range(high=14), "status": "married"}`."""

    when: dict[str, Any]

    def __post_init__(self) -> None:
        if not isinstance(self.when, Mapping) or not self.when:
            raise SchemaError("a forbidden combination needs a condition for at least one column")
        force_setattr(self, "when", {str(name): as_data(on) for name, on in self.when.items()})

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.when)


class FixedBy(Declared, frozen=True, tag="fixed_by"):
    """Rows that agree on `by` agree on `column`."""

    column: str
    by: str

    def __post_init__(self) -> None:
        _name_as_text(self)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.by, self.column


class Ordered(Declared, frozen=True):
    """`first` is never above `second`, where both are present."""

    first: str
    second: str

    def __post_init__(self) -> None:
        _name_as_text(self)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.first, self.second


def _name_as_text(rule: Declared) -> None:
    """A frame's columns may be named by numbers, but a schema file's are text."""
    for field in rule.__struct_fields__:
        force_setattr(rule, field, str(getattr(rule, field)))


def check_ordered(rule: Ordered, columns: Iterable[Column | None]) -> None:
    """The rule's columns, as far as their types are known, can be compared."""
    known = [column for column in columns if column is not None]
    are_dates = {isinstance(column, Datetime) for column in known}
    if len(are_dates) > 1 or not all(isinstance(column, Numeric) for column in known):
        raise SchemaError(f"{rule!r} needs two columns of numbers, or two of dates: declare them")


Rule = Forbidden | FixedBy | Ordered
