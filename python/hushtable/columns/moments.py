"""Public dates and times of day, as users write them in bounds and conditions."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from hushtable.columns.formats import digit_count, read_formatted
from hushtable.errors import SchemaError

_DAY = 86_400
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")


def moment(value: object, form: str | None = None) -> pd.Timestamp:
    """A date or a timestamp. Text must be ISO or in the column's own format, so that day and month
    cannot be swapped."""
    # Digits alone, such as 01022024, could pass for ISO, and so the format has the first say.
    is_digits = bool(form and digit_count(form) and str(value).isdecimal())
    with suppress(ValueError, OverflowError):
        parsed = datetime.fromisoformat(value) if isinstance(value, str) else value
        if isinstance(parsed, date | np.datetime64) and not (is_digits or pd.isna(parsed)):
            return pd.Timestamp(parsed).as_unit("us")
    if (seconds := _formatted(value, form, True)) is not None:
        return pd.Timestamp(round(seconds * 1e6), unit="us").as_unit("us")
    raise SchemaError(f"{value!r} is not a date: write it as 2024-01-31 or 2024-01-31T09:30")


def clock(value: object, form: str | None = None) -> float:
    """A time of day, in seconds since midnight."""
    if isinstance(value, timedelta) and 0 <= value.total_seconds() <= _DAY:
        return value / timedelta(seconds=1)
    if str(value) in ("24:00", "24:00:00"):
        return _DAY
    text = value.isoformat() if isinstance(value, time) else value
    for usual in _CLOCKS if isinstance(text, str) else ():
        with suppress(ValueError):
            return (datetime.strptime(str(text), usual) - datetime(1900, 1, 1)).total_seconds()
    if (seconds := _formatted(value, form, False)) is not None:
        return seconds
    raise SchemaError(f"{value!r} is not a time of day: write it as 14:05 or 14:05:09")


def clock_text(seconds: float) -> str:
    """In ISO form, without needless seconds."""
    if seconds >= _DAY:
        return "24:00"
    return (datetime.min + timedelta(seconds=seconds)).time().isoformat().removesuffix(":00")


def _formatted(value: object, form: str | None, is_date: bool) -> float | None:
    is_written = isinstance(value, str | int | np.integer | pd.Period)
    if not (form and is_written and str(value).isprintable()):
        return None
    seconds = float(read_formatted(pa.array([str(value)]), form, is_date)[0])
    return None if np.isnan(seconds) else seconds
