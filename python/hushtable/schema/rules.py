"""Rules that every synthetic row obeys."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import force_setattr

from hushtable.errors import SchemaError
from hushtable.schema.columns import Declared
from hushtable.schema.conditions import as_data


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

    @property
    def columns(self) -> tuple[str, ...]:
        return str(self.by), str(self.column)


class Ordered(Declared, frozen=True):
    """`first` is never above `second`, where both are present."""

    first: str
    second: str

    @property
    def columns(self) -> tuple[str, ...]:
        return str(self.first), str(self.second)


Rule = Forbidden | FixedBy | Ordered
