"""The kinds of column. A field left as None is discovered privately."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import force_setattr

from hushtable.columns.formats import BRIEF_FORMATS, check_format, codes_of
from hushtable.columns.moments import clock, clock_text, moment
from hushtable.errors import SchemaError

Label = str | int | float | bool
Grain = Literal["month", "day", "hour", "minute", "second", "millisecond", "microsecond"]

GRAIN_SECONDS: dict[Grain, float] = {
    "month": 2_629_746,  # on average
    "day": 86_400,
    "hour": 3_600,
    "minute": 60,
    "second": 1,
    "millisecond": 1e-3,
    "microsecond": 1e-6,
}
_GRAIN_CODES: dict[Grain, str] = {
    "microsecond": "f",
    "second": "S",
    "minute": "M",
    "hour": "HI",
    "day": "dj",
}
MAX_DECIMALS = 9
MAX_STEP = 10**15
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
        step: The distance between possible values, such as 50.
        offset: What values leave when divided by `step`, such as 9. By default, zero.
        unique: Whether to draw no value twice, wherever there is room for that.

    Example:
        >>> ht.Integer(0, 120, missing=False)
        Integer(low=0, high=120, missing=False)
    """

    low: int | None = None
    high: int | None = None
    missing: bool | None = None
    markers: Sequence[str] | None = None
    step: int | None = None
    offset: int | None = None
    unique: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _settle_numbers(self, int, 2.0**62)
        _settle_step(self, int, 0)


class Real(Declared, frozen=True):
    """A column of numbers with decimals. Whatever is left out is discovered privately.

    Args:
        low: The least value. Smaller ones count as this.
        high: The greatest value. Larger ones count as this.
        missing: Whether cells may be empty.
        markers: Words that stand among the values, such as "refused". They are modelled as labels.
        decimals: How many decimal places the output has, from 0 to 9.
        step: The distance between possible values, such as 0.25.
        offset: What values leave when divided by `step`, such as 0.99. By default, zero.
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
    step: float | None = None
    offset: float | None = None
    unique: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _settle_numbers(self, float, 1e300)
        if self.decimals not in (None, *range(MAX_DECIMALS + 1)):
            raise SchemaError(f"decimals must be from 0 to {MAX_DECIMALS}, or left out")
        if self.decimals is not None:
            force_setattr(self, "decimals", int(self.decimals))
        _settle_step(self, float, MAX_DECIMALS if self.decimals is None else self.decimals)


class Datetime(Declared, frozen=True):
    """A column of dates or timestamps. Whatever is left out is discovered privately.

    Args:
        low: The earliest value, as a date, a datetime or ISO text. Earlier ones count as this.
        high: The latest value, likewise.
        missing: Whether cells may be empty.
        markers: Words that stand among the values, such as "refused". They are modelled as labels.
        grain: The smallest unit that is kept: "month", "day", "hour", "minute", "second",
            "millisecond" or "microsecond".
        format: The strftime format that cells are read and written in, such as "%d.%m.%y".
        step: The number of grains between possible values, such as 15 with the grain "minute".
        offset: The number of grains by which values lie past a multiple of `step`.

    Example:
        >>> ht.Datetime("2020-01-01", grain="day")
        Datetime(low='2020-01-01', grain='day')
    """

    low: Any = None
    high: Any = None
    missing: bool | None = None
    markers: Sequence[str] | None = None
    grain: Grain | None = None
    format: str | None = None
    step: int | None = None
    offset: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _settle_grain(self)
        form = self.format or BRIEF_FORMATS["datetime"] * (self.grain == "month")
        moments = {
            # Two digits do not say which century a bound is in.
            name: moment(bound, None if "%y" in form else form)
            for name in ("low", "high")
            if (bound := getattr(self, name)) is not None
        }
        for name, bound in moments.items():
            force_setattr(self, name, bound.isoformat().removesuffix("T00:00:00"))
        _check_order(*(bound.tz_convert(None) if bound.tz else bound for bound in moments.values()))
        _settle_labels(self, "markers")


class Time(Declared, frozen=True):
    """A column of times of day. Whatever is left out is discovered privately.

    Args:
        low: The earliest value, as a `datetime.time` or as text. Earlier ones count as this.
        high: The latest value, likewise.
        missing: Whether cells may be empty.
        markers: Words that stand among the values, such as "refused". They are modelled as labels.
        grain: The smallest unit that is kept: "hour", "minute", "second", "millisecond" or
            "microsecond".
        format: The strftime format that cells are read and written in, such as "%H%M".
        step: The number of grains between possible values, such as 15 with the grain "minute".
        offset: The number of grains by which values lie past a multiple of `step`.

    Example:
        >>> ht.Time("9:00", "17:30", grain="minute", step=15)
        Time(low='09:00', high='17:30', grain='minute', step=15)
    """

    low: Any = None
    high: Any = None
    missing: bool | None = None
    markers: Sequence[str] | None = None
    grain: Grain | None = None
    format: str | None = None
    step: int | None = None
    offset: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _settle_grain(self)
        for name in ("low", "high"):
            if (bound := getattr(self, name)) is not None:
                force_setattr(self, name, clock_text(clock(bound, self.format)))
        _check_order(*(bound for bound in (self.low, self.high) if bound is not None))
        _settle_labels(self, "markers")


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


Numeric = Integer | Real | Datetime | Time
Column = Integer | Real | Datetime | Time | Categorical | Boolean | Text | Identifier


def finest_step(form: str) -> float:
    """The smallest unit that a strftime format writes, in seconds."""
    codes = set(codes_of(form))
    grains = (grain for grain, own in _GRAIN_CODES.items() if codes & set(own))
    return GRAIN_SECONDS[next(grains, "month")]


def decimal_places(number: float) -> int:
    """Without the last digits of a float, which arithmetic blurs."""
    return max(0, -int(Decimal(f"{number:.15g}").normalize().as_tuple().exponent))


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


def _settle_step(column: Numeric, kind: type, places: int) -> None:
    for name in ("step", "offset"):
        if (size := plain(getattr(column, name))) is None:
            continue
        is_number = type(size) in (int, float) and 0 <= size <= MAX_STEP
        if not is_number or decimal_places(size) > places or (name == "step" and not size):
            exact = f"with at most {places} decimal places" if places else "and whole"
            raise SchemaError(f"{name} must be positive, up to {MAX_STEP:.0e} {exact}: {size!r}")
        force_setattr(column, name, kind(round(size, places)))
    if column.offset is not None and not column.offset < (column.step or 0):
        raise SchemaError("offset needs a step that is larger, as in step=1, offset=0.99")


def _settle_grain(column: Datetime | Time) -> None:
    is_date = isinstance(column, Datetime)
    longest = GRAIN_SECONDS["month" if is_date else "hour"]
    grains = [grain for grain, seconds in GRAIN_SECONDS.items() if seconds <= longest]
    if column.format is not None:
        check_format(column.format, is_date)
        grains = [own for own in grains if GRAIN_SECONDS[own] >= finest_step(column.format)]
    if column.grain not in (None, *grains):
        raise SchemaError(f"grain must be one of {', '.join(grains)}")
    _settle_step(column, int, 0)
    if column.step is not None and column.grain is None:
        raise SchemaError("step counts grains, so it needs one, as in grain='minute', step=15")
    if column.step and column.grain and column.step * GRAIN_SECONDS[column.grain] > MAX_STEP / 1e6:
        raise SchemaError("step must be shorter than 30 years")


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
