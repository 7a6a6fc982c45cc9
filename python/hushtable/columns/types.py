"""The kinds of column. A field left as None is discovered privately."""

import math
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from itertools import islice
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import force_setattr

from hushtable.errors import SchemaError

Label = str | int | float | bool
Grain = Literal["day", "hour", "minute", "second", "millisecond", "microsecond"]

GRAIN_SECONDS: dict[Grain, float] = {
    "day": 86_400,
    "hour": 3_600,
    "minute": 60,
    "second": 1,
    "millisecond": 1e-3,
    "microsecond": 1e-6,
}
MAX_DECIMALS = 9
MAX_LABELS = 60_000


class Declared(
    msgspec.Struct,
    frozen=True,
    omit_defaults=True,
    repr_omit_defaults=True,
    forbid_unknown_fields=True,
    tag_field="type",
    tag=str.lower,
):
    """The base of everything that a schema file holds."""

    def __post_init__(self) -> None:
        for name in ("missing", "other", "integer", "prefixes", "unique"):
            flag = plain(getattr(self, name, None))
            if flag is not None:
                if not isinstance(flag, bool):
                    raise SchemaError(f"{name} must be True, False or left out, not {flag!r}")
                force_setattr(self, name, flag)


class Integer(Declared, frozen=True):
    """A column of whole numbers. Whatever is left out is discovered privately.

    Args:
        low: The least value. Smaller ones count as this.
        high: The greatest value. Larger ones count as this.
        missing: Whether cells may be empty.
        markers: Words that stand among the values, such as "refused". They are modelled as labels.
        unique: Whether to draw no value twice, wherever there is room for that.

    Example:
        >>> ht.Integer(0, 120, missing=False)
        Integer(low=0, high=120, missing=False)
    """

    low: int | None = None
    high: int | None = None
    missing: bool | None = None
    markers: Sequence[str] | None = None
    unique: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _settle_numbers(self, int, 2.0**62)


class Real(Declared, frozen=True):
    """A column of numbers with decimals. Whatever is left out is discovered privately.

    Args:
        low: The least value. Smaller ones count as this.
        high: The greatest value. Larger ones count as this.
        missing: Whether cells may be empty.
        markers: Words that stand among the values, such as "refused". They are modelled as labels.
        decimals: How many decimal places the output has, from 0 to 9.
        unique: Whether to draw no value twice, wherever there is room for that.

    Example:
        >>> ht.Real(low=0, decimals=2)
        Real(low=0.0, decimals=2)
    """

    low: float | None = None
    high: float | None = None
    missing: bool | None = None
    markers: Sequence[str] | None = None
    decimals: int | None = None
    unique: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _settle_numbers(self, float, 1e300)
        if self.decimals not in (None, *range(MAX_DECIMALS + 1)):
            raise SchemaError(f"decimals must be from 0 to {MAX_DECIMALS}, or left out")
        if self.decimals is not None:
            force_setattr(self, "decimals", int(self.decimals))


class Datetime(Declared, frozen=True):
    """A column of dates or timestamps. Whatever is left out is discovered privately.

    Args:
        low: The earliest value, as a date, a datetime or ISO text. Earlier ones count as this.
        high: The latest value, likewise.
        missing: Whether cells may be empty.
        markers: Words that stand among the values, such as "refused". They are modelled as labels.
        grain: The smallest unit that is kept: "day", "hour", "minute", "second", "millisecond" or
            "microsecond".

    Example:
        >>> ht.Datetime("2020-01-01", grain="day")
        Datetime(low='2020-01-01', grain='day')
    """

    low: Any = None
    high: Any = None
    missing: bool | None = None
    markers: Sequence[str] | None = None
    grain: Grain | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        moments = {
            name: moment(bound)
            for name in ("low", "high")
            if (bound := getattr(self, name)) is not None
        }
        for name, bound in moments.items():
            force_setattr(self, name, bound.isoformat().removesuffix("T00:00:00"))
        _check_order(*(bound.tz_convert(None) if bound.tz else bound for bound in moments.values()))
        _settle_labels(self, "markers")
        if self.grain not in (None, *GRAIN_SECONDS):
            raise SchemaError(f"grain must be one of {', '.join(GRAIN_SECONDS)}")


class Categorical(Declared, frozen=True):
    """A column of labels. Whatever is left out is discovered privately.

    Args:
        labels: The possible labels, from a public source. Declared labels are kept however rare.
        missing: Whether cells may be empty.
        other: Whether labels that are not listed come back as "(other)".
        prefixes: Whether a label such as "47xxx" stands for the unlisted codes that start so.

    Example:
        >>> ht.Categorical(["yes", "no"], other=False)
        Categorical(labels=('yes', 'no'), other=False)
    """

    labels: Sequence[Label] | None = None
    missing: bool | None = None
    other: bool | None = None
    prefixes: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _settle_labels(self, "labels")


class Boolean(Declared, frozen=True):
    """A column of true and false.

    Args:
        missing: Whether cells may be empty. Discovered privately if left out.

    Example:
        >>> ht.Boolean(missing=False)
        Boolean(missing=False)
    """

    missing: bool | None = None


class Text(Declared, frozen=True):
    """Free text. Only whether a cell is filled is modelled; the words are never copied.

    Args:
        missing: Whether cells may be empty. Discovered privately if left out.

    Example:
        >>> ht.Schema({"notes": ht.Text()})
        notes: Text()
    """

    missing: bool | None = None


class Identifier(Declared, frozen=True):
    """A key. It is never modelled: the output has fresh, different keys.

    Args:
        integer: Whether the new keys are numbers, and not text.

    Example:
        >>> ht.Schema({"invoice": ht.Identifier(integer=True)})
        invoice: Identifier(integer=True)
    """

    integer: bool | None = None


Numeric = Integer | Real | Datetime
Column = Integer | Real | Datetime | Categorical | Boolean | Text | Identifier


def moment(value: object) -> pd.Timestamp:
    """A public date or time. Text must be ISO, so that day and month cannot be swapped."""
    try:
        parsed = datetime.fromisoformat(value) if isinstance(value, str) else value
        if isinstance(parsed, date | np.datetime64) and not pd.isna(parsed):
            return pd.Timestamp(parsed).as_unit("us")
    except (ValueError, OverflowError):
        pass
    raise SchemaError(f"{value!r} is not a date: write it as 2024-01-31 or 2024-01-31T09:30")


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python one that TOML and JSON can hold."""
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def _check_order(*bounds: Any) -> None:
    if len(bounds) == 2 and bounds[0] > bounds[1]:
        raise SchemaError(f"the low bound {bounds[0]} is above the high bound {bounds[1]}")


def _settle_numbers(column: Integer | Real, kind: type, largest: float) -> None:
    for name in ("low", "high"):
        if (bound := plain(getattr(column, name))) is None:
            continue
        is_number = isinstance(bound, int | float) and abs(bound) <= largest
        if not is_number or (kind is int and int(bound) != bound):
            whole = "whole " if kind is int else ""
            raise SchemaError(f"{name} must be a {whole}number within ±{largest:.3g}: {bound!r}")
        force_setattr(column, name, kind(bound))
    _check_order(*(bound for bound in (column.low, column.high) if bound is not None))
    _settle_labels(column, "markers")


def _settle_labels(column: Declared, field: str) -> None:
    if (given := getattr(column, field)) is None:
        return
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise SchemaError(f"{field} must be a list, such as ['a', 'b']")
    if isinstance(given, set | frozenset):
        given = sorted(given, key=lambda label: (isinstance(label, str), label))
    labels = [plain(label) for label in islice(given, MAX_LABELS + 1)]
    if len(labels) > MAX_LABELS:
        raise SchemaError(f"a column may have at most {MAX_LABELS:,} labels")
    for label in labels:
        largest = math.inf if isinstance(label, float) else 2**63
        is_number = isinstance(label, int | float) and abs(label) < largest
        if not (is_number or (isinstance(label, str) and label.strip())):
            raise SchemaError(f"{label!r} cannot be a label: for empty cells say missing=True")
    if len({label.strip() if isinstance(label, str) else label for label in labels}) < len(labels):
        raise SchemaError(f"{field} lists a label twice")
    force_setattr(column, field, tuple(map(str, labels) if field == "markers" else labels))
