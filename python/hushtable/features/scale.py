"""The number line of a column of numbers, dates or times, counted in ticks of its step."""

from bisect import bisect_left, bisect_right
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, cast

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from hushtable.base.arrays import Booleans, Floats
from hushtable.columns.formats import (
    BRIEF_FORMATS,
    check_format,
    codes_of,
    digit_count,
    in_century,
    write_formatted,
)
from hushtable.columns.moments import clock, moment
from hushtable.columns.packed import PACKED, month_starts, months_of, pack, unpack
from hushtable.columns.types import GRAIN_SECONDS, MAX_DECIMALS, MAX_STEP, decimal_places
from hushtable.errors import SchemaError
from hushtable.features.cells import POSIX_LAST_YEAR, Cells
from hushtable.features.lattice import Lattice
from hushtable.io.storage import is_zone

# A decimal point or the month first; a decimal comma or the day first; a short year first.
Convention = Literal[0, 1, 2]
Kind = Literal["integer", "real", "datetime", "time"]

DAY, MONTH = GRAIN_SECONDS["day"], GRAIN_SECONDS["month"]
DECIMAL_STEPS = tuple(10.0**-places for places in range(MAX_DECIMALS + 1))
# The units that values can show themselves to be in, coarsest first. A step is a number of them.
STEPS: dict[str, tuple[float, ...]] = {
    "integer": (1,),
    "real": (*DECIMAL_STEPS, 0),
    "datetime": tuple(step for step in GRAIN_SECONDS.values() if step <= DAY),
    "time": tuple(step for step in GRAIN_SECONDS.values() if step < DAY),
}
_MOST_PLACES = {"integer": 0, "real": MAX_DECIMALS, "datetime": 6, "time": 6}
# From year 1 to 9999. A format writes four digits only from year 1000.
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800.0, 253_402_300_799.0
_FIRST_FORMATTED = -30_610_224_000.0


class Scale(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Its values are plain numbers: seconds since 1970 for dates, and since midnight for times."""

    kind: Kind
    step: float = 1  # the size of a tick; 0 for reals of full precision, whose ticks are values
    convention: Convention = 0
    zone: str | None = None
    last_year: int = POSIX_LAST_YEAR  # that two digits can stand for
    offset: float = 0  # the value of tick 0
    format: str | None = None  # in which dates or times are read and written
    as_numbers: bool = False  # whether they are stored as numbers: digits, or else seconds

    def __post_init__(self) -> None:
        is_stepped = 0 <= self.offset < self.step <= MAX_STEP and (
            max(map(decimal_places, (self.step, self.offset))) <= _MOST_PLACES[self.kind]
        )
        if not (is_stepped or (self.kind, self.step, self.offset) == ("real", 0, 0)):
            raise ValueError("impossible step")
        if self.zone is not None and not (self.is_date and is_zone(self.zone)):
            raise ValueError("unknown time zone")
        if not 100 <= self.last_year <= 9_999 or (self.convention == 2 and not self.is_date):
            raise ValueError("impossible century or spelling")
        if self.format is not None:
            check_format(self.format if self.is_temporal else None, self.is_date)
            if self.as_numbers and not digit_count(self.format):
                raise ValueError("a number has a format that is not digits")

    @property
    def is_date(self) -> bool:
        return self.kind == "datetime"

    @property
    def is_temporal(self) -> bool:
        return self.kind in ("datetime", "time")

    @property
    def is_packed(self) -> bool:
        return self.format in PACKED

    @property
    def is_monthly(self) -> bool:
        """Whether ticks are calendar months, of which `step` is then only the mean length."""
        return self.is_date and not (self.step % MONTH or self.offset % MONTH)

    @property
    def lattice(self) -> Lattice:
        return Lattice.of(self.step, self.offset)

    def on(self, lattice: Lattice) -> "Scale":
        return replace(self, step=lattice.step, offset=lattice.offset)

    @property
    def unit(self) -> float:
        """The last decimal place, or the grain: the step and the offset are whole numbers of it."""
        if not self.step or self.is_monthly:
            return self.step and MONTH
        units = (Lattice.of(unit, 0) for unit in STEPS[self.kind])
        coarsest = (Lattice.holding([own, self.lattice]).step == own.step for own in units)
        return next(unit for unit, fits in zip(STEPS[self.kind], coarsest, strict=True) if fits)

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest tick that can be written."""
        if self.is_date:
            margin = DAY if self.zone else 0  # so that UTC is within those years too
            first = _FIRST_FORMATTED if self.format else _FIRST_SECOND
            return self.tick_from(first + margin), self.tick_until(_LAST_SECOND - margin)
        if self.kind == "time":
            return 0.0, self.tick_from(DAY) - 1
        if not self.step:
            return -1e300, 1e300
        most = float(2**62 // self.lattice.stride)
        return -most, most

    def exceeds(self, ticks: Floats) -> Booleans:
        """Which ticks are past the limits."""
        low, high = self.limits
        return (ticks < low) | (ticks > high)

    def read(self, cells: Cells) -> Floats:
        """Each cell in ticks, or NaN."""
        return self.ticks(self.read_values(cells))

    def read_values(self, cells: Cells) -> Floats:
        """Each cell's value before it is rounded to a tick, or NaN."""
        if self.format in PACKED:
            return unpack(cells.digits(), self.format)
        if self.format and self.format != BRIEF_FORMATS[self.kind]:
            seconds = cells.formatted(self.format, self.is_date)
            return in_century(seconds, self.last_year) if self.has_short_years else seconds
        if self.kind == "time" and not self.as_numbers:
            return cells.times()
        if self.kind == "time":
            return np.fmax(cells.numbers(False, 0), cells.times())
        return cells.numbers(self.is_date, self.convention, self.last_year)

    @property
    def has_short_years(self) -> bool:
        return "y" in codes_of(self.format or "")

    def ticks(self, values: Floats) -> Floats:
        """Numbers go to the nearest tick, and dates and times to the one that they fall in."""
        if not self.step:
            return values + 0.0  # which makes -0.0 and 0.0 one value
        per, stride, shift = self.lattice
        if self.is_monthly:
            values = _by_calendar(months_of, values) * MONTH
        if per > 1:
            values = np.rint(values.clip(-1e290, 1e290) * per)
        if stride > 1:
            values = (values - shift) / stride
        elif per > 1:
            return values + 0.0
        return (np.floor(values) if self.is_temporal else np.round(values)) + 0.0

    def tick(self, value: float) -> float:
        return float(self.ticks(np.array([value], float))[0])

    def tick_from(self, value: float) -> float:
        """The first tick that is not below a value."""
        tick = self.tick(value)
        return tick + bool(self.step and self.values(np.array(tick)) < value)

    def tick_until(self, value: float) -> float:
        """The last tick that is not above a value."""
        tick = self.tick(value)
        return tick - bool(self.step and self.values(np.array(tick)) > value)

    def values(self, ticks: Floats) -> Floats:
        if not self.step:
            return ticks * 1
        per, stride, shift = self.lattice
        units = ticks * float(stride) + shift if stride > 1 else ticks
        # Dividing gives the float nearest to the decimal; multiplying by 0.01 may not.
        return _by_calendar(month_starts, units / MONTH) if self.is_monthly else units / per

    def after(self, ticks: Any) -> Any:
        """The next tick."""
        return np.maximum(ticks + bool(self.step), np.nextafter(ticks, np.inf))

    def before(self, ticks: Any) -> Any:
        """The previous tick."""
        return -self.after(-ticks) + 0.0

    def number(self, value: object) -> float:
        """A value that a user wrote, as a number or as seconds on this scale's clock."""
        if self.is_date:
            time = moment(value, self.format or BRIEF_FORMATS["datetime"] * self.is_monthly)
            local = time.tz_convert(self.zone or "UTC") if time.tz else time
            seconds = local.tz_localize(None).timestamp()
            is_short = self.has_short_years and not _is_iso(value)
            return float(in_century(np.array(seconds), self.last_year)) if is_short else seconds
        if self.kind == "time" and (self.format or not isinstance(value, Real | Decimal)):
            return clock(value, self.format)
        return _plain_number(value)

    def span(self, low: object, high: object) -> tuple[float, float]:
        """The ticks from `low` to `high` inclusive, as a half-open interval. None is no bound."""
        start, end = -np.inf, np.inf
        if low is not None:
            start = self._packed_tick(low, bisect_left)
            start = self.tick_from(self.number(low)) if np.isnan(start) else start
        if high is not None:
            end = self._packed_tick(high, bisect_right)
            end = self.after(self.tick_until(self.number(high))) if np.isnan(end) else end
        return start, float(end)

    def _packed_tick(self, value: object, bisect: Any) -> float:
        """Where a number falls among packed ticks, though it be no date, such as 20240199. NaN
        if it is no number, or they are not packed."""
        value = float(value) if isinstance(value, str) and value.isdecimal() else value
        if not (self.is_packed and isinstance(value, Real | Decimal)):
            return np.nan
        low, high = map(int, self.limits)
        ticks, number = range(low, high + 1), _plain_number(value)
        return float(low + bisect(ticks, number, key=lambda tick: self.packed(np.array(tick))))

    def packed(self, ticks: Floats) -> Floats:
        """The numbers that stand for these ticks of a packed column."""
        assert self.format is not None
        return pack(np.asarray(self.values(ticks), np.int64), self.format).astype(float)

    def to_arrow(self, ticks: Floats) -> pa.Array:
        """Values in their natural type or their format, null where a tick is NaN."""
        if self.format and not self.is_packed:
            text = write_formatted(self.values(ticks), self.format)
            return text.cast(pa.int64()) if self.as_numbers else text
        values = self._typed(ticks)
        if self.format and self.format.startswith("%H") and not self.as_numbers:
            return pc.utf8_lpad(values.cast(pa.string()), digit_count(self.format), "0")
        return values

    def _typed(self, ticks: Floats) -> pa.Array:
        is_null = np.isnan(ticks)
        mask = is_null if is_null.any() else None
        if self.kind == "real":
            return pa.array(self.values(ticks), mask=mask)
        ticks = ticks if mask is None else np.where(mask, 0, ticks)
        if self.is_packed:
            return pa.array(self.packed(ticks).astype(np.int64), mask=mask)
        per, stride, shift = self.lattice
        units = (self.values(ticks) if self.is_monthly else ticks).astype(np.int64)
        if stride > 1 and not self.is_monthly:
            units = units * stride + shift
        if self.kind == "integer":
            return pa.array(units, mask=mask)
        if self.kind == "time" and per == 1:
            return pa.array(units.astype(np.int32), pa.time32("s"), mask=mask)
        if self.kind == "time":
            return pa.array(units * (10**6 // per), pa.time64("us"), mask=mask)
        if self.unit >= DAY and not self.zone:
            return pa.array((units // int(DAY)).astype(np.int32), pa.date32(), mask=mask)
        times = pa.array(units * (10**6 // per), pa.timestamp("us"), mask=mask)
        if self.zone:
            return pc.assume_timezone(times, self.zone, ambiguous="earliest", nonexistent="latest")
        return times

    def comparable(self, ticks: Floats) -> Floats:
        """Values that can be compared with another column's, whatever its step or zone."""
        if not self.zone:
            return self.values(ticks)
        return Cells(self._typed(ticks).cast(pa.timestamp("us"))).numbers(True, 0)

    def shown(self, ticks: Floats) -> list[Any]:
        """Values as Python objects that can be the ends of a `pd.Interval`: numbers where they
        are packed, and otherwise timestamps for dates and lengths since midnight for times."""
        if self.kind == "time" and not self.is_packed:
            return [pd.Timedelta(round(value * 1e6), "us") for value in self.values(ticks)]
        values: list[Any] = self._typed(ticks).to_pylist()
        return [pd.Timestamp(value) if isinstance(value, date) else value for value in values]


def _by_calendar(convert: Any, numbers: Floats) -> Floats:
    """Between months and seconds, for any float."""
    whole = np.floor(np.nan_to_num(numbers).clip(-1e12, 1e12)).astype(np.int64)
    return np.where(np.isfinite(numbers), convert(whole), numbers)


def _is_iso(value: object) -> bool:
    try:
        moment(value)
    except SchemaError:
        return False
    return True


def _plain_number(value: object) -> float:
    if not isinstance(value, Real | Decimal) or value != value:
        raise SchemaError(f"{value!r} is not a number")
    # Past every tick, and yet within what a float holds.
    return float(max(min(cast(float, value), 1e301), -1e301))
