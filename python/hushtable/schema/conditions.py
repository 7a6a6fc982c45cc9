"""Conditions on a column, shared by rules, counting queries and conditional sampling."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hushtable.errors import SchemaError
from hushtable.schema.columns import plain


@dataclass(frozen=True)
class Range:
    """From `low` to `high`, both included. Either may be left open."""

    low: Any = None
    high: Any = None


Conditions = Mapping[Any, Any]


def alternatives(condition: Any) -> list[Any]:
    """The values and ranges of which a cell must match one. None stands for missing."""
    if isinstance(condition, Mapping):
        if not set(condition) <= {"low", "high", "missing"}:
            raise SchemaError("a condition's table has only the keys low, high and missing")
        bounds = {end: plain(condition[end]) for end in ("low", "high") if end in condition}
        return [Range(**bounds)] * bool(bounds) + [None] * bool(condition.get("missing"))
    if isinstance(condition, tuple) and len(condition) == 2:
        # A pair of words is two labels; codecs read a range over labels that way.
        return [Range(*map(plain, condition))]
    if isinstance(condition, range) and condition.step == 1:
        return [Range(condition.start, condition.stop - 1)]
    if isinstance(condition, Iterable) and not isinstance(condition, str):
        return [option for part in condition for option in alternatives(part)]
    return [plain(condition)]


def as_data(condition: Any) -> list[Any]:
    """The condition in a form that TOML and JSON hold, and `alternatives` reads back."""

    def convert(option: Any) -> Any:
        if isinstance(option, Range):
            return {end: convert(at) for end, at in vars(option).items() if at is not None}
        if option is None:
            return {"missing": True}
        if isinstance(option, str | int | float):
            return option
        return option.isoformat() if hasattr(option, "isoformat") else str(option)

    return [convert(option) for option in alternatives(condition)]
