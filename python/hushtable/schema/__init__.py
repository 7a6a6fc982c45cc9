"""What a user may declare about a table. Everything declared is treated as public."""

from hushtable.columns.conditions import Range
from hushtable.columns.types import (
    Boolean,
    Categorical,
    Column,
    Datetime,
    Identifier,
    Integer,
    Real,
    Text,
    Time,
)
from hushtable.schema.rules import (
    Computed,
    Cycle,
    FixedBy,
    Forbidden,
    Near,
    OneOf,
    Ordered,
    PerLabel,
    Rule,
)
from hushtable.schema.schema import Schema, SchemaLike

__all__ = [
    "Boolean",
    "Categorical",
    "Column",
    "Computed",
    "Cycle",
    "Datetime",
    "FixedBy",
    "Forbidden",
    "Identifier",
    "Integer",
    "Near",
    "OneOf",
    "Ordered",
    "PerLabel",
    "Range",
    "Real",
    "Rule",
    "Schema",
    "SchemaLike",
    "Text",
    "Time",
]
