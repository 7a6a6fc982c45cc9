"""Conditions on a column, shared by rules, counting queries and conditional sampling."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from hushtable.columns.moments import clock, clock_text, moment
from hushtable.columns.types import plain
from hushtable.errors import SchemaError


@dataclass(frozen=True)
class Range:
    """A condition on a number, a date or a time, for `given`, `count` and `Forbidden`.

    Args:
        low: The least value that matches. None leaves this end open.
        high: The greatest value that matches. None leaves this end open.

    Example:
        >>> ht.Range(high=17)
        Range(low=None, high=17)
    """

    low: Any = None
    high: Any = None


Conditions = Mapping[Any, Any]


def alternatives(condition: Any) -> list[Any]:
    """The values and ranges of which a cell must match one. None stands for missing."""
    if isinstance(condition, Mapping):
        if not condition or not set(condition) <= {"low", "high", "missing"}:
            raise SchemaError("a condition's table has the keys low, high or missing, and no other")
        bounds = {end: plain(condition[end]) for end in ("low", "high") if end in condition}
        return [Range(**bounds)] * bool(bounds) + [None] * bool(condition.get("missing"))
    if isinstance(condition, Range):
        if condition.low is None and condition.high is None:
            raise SchemaError("a Range needs a low or a high end")
        return [Range(plain(condition.low), plain(condition.high))]
    if isinstance(condition, tuple) and len(condition) == 2:
        # A pair of words is two labels; codecs read a range over labels that way.
        return alternatives(Range(*condition))
    if isinstance(condition, range) and condition.step == 1:
        return [Range(condition.start, condition.stop - 1)]
    if isinstance(condition, Iterable) and not isinstance(condition, str | bytes):
        return [option for part in condition for option in alternatives(part)]
    return [None if pd.isna(condition) else plain(condition)]


def as_data(condition: Any) -> list[Any]:
    """The condition in a form that TOML and JSON hold, and `alternatives` reads back."""
    return list(map(_as_data, alternatives(condition)))


def _as_data(option: Any) -> Any:
    if isinstance(option, pd.Interval) and option.closed == "both":
        option = Range(plain(option.left), plain(option.right))
    if isinstance(option, Range):
        return {end: _as_data(at) for end, at in vars(option).items() if at is not None}
    if option is None:
        return {"missing": True}
    if isinstance(option, date | np.datetime64):
        return moment(option).isoformat().removesuffix("T00:00:00")
    if isinstance(option, time | timedelta):
        return clock_text(clock(option))
    if isinstance(option, float | Decimal) and not math.isnan(option):
        # JSON has no infinity, and no column reaches this far.
        return float(np.clip(float(option), -1e301, 1e301))
    if isinstance(option, str) or (isinstance(option, int) and abs(option) < 2**63):
        return option
    raise SchemaError(f"a rule cannot hold {option!r}: use a label, number, date or ht.Range")
