"""The number line of a numeric or date column, counted in ticks of its finest step."""

from decimal import Decimal
from numbers import Real
from typing import Any, Literal, cast

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.base.arrays import Booleans, Floats
from hushtable.columns.types import GRAIN_SECONDS, MAX_DECIMALS, moment
from hushtable.errors import SchemaError
from hushtable.features.cells import POSIX_LAST_YEAR, Cells
from hushtable.io.storage import is_zone

# A decimal point or the month first; a decimal comma or the day first; a short year first.
Convention = Literal[0, 1, 2]

DAY = GRAIN_SECONDS["day"]
DECIMAL_STEPS = tuple(10.0**-places for places in range(MAX_DECIMALS + 1))
# Coarsest first.
STEPS: dict[str, tuple[float, ...]] = {
    "integer": (1,),
    "real": (*DECIMAL_STEPS, 0),
    "datetime": tuple(GRAIN_SECONDS.values()),
}
# From year 1 to 9999.
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800.0, 253_402_300_799.0


class Scale(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    kind: Literal["integer", "real", "datetime"]
    step: float = 1  # in seconds for dates; 0 for reals of full precision, whose ticks are values
    convention: Convention = 0
    zone: str | None = None
    last_year: int = POSIX_LAST_YEAR  # that two digits can stand for

    def __post_init__(self) -> None:
        if self.step not in STEPS[self.kind] or not (self.zone is None or is_zone(self.zone)):
            raise ValueError("unknown step or time zone")
        if not 100 <= self.last_year <= 9_999 or (self.convention == 2 and not self.is_date):
            raise ValueError("impossible century or spelling")

    @property
    def is_date(self) -> bool:
        return self.kind == "datetime"

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest tick that can be written."""
        if self.is_date:
            margin = DAY if self.zone else 0  # so that UTC is within those years too
            return self.tick(_FIRST_SECOND + margin), self.tick(_LAST_SECOND - margin)
        return (-(2.0**62), 2.0**62) if self.step else (-1e300, 1e300)

    def exceeds(self, ticks: Floats) -> Booleans:
        """Which ticks are past the limits."""
        low, high = self.limits
        return (ticks < low) | (ticks > high)

    def read(self, cells: Cells) -> Floats:
        """Each cell in ticks, or NaN."""
        return self.ticks(cells.numbers(self.is_date, self.convention, self.last_year))

    def ticks(self, values: Floats) -> Floats:
        if not self.step:
            return values + 0.0  # which makes -0.0 and 0.0 one value
        if self.step < 1:
            scaled: Floats = values.clip(-1e290, 1e290) * round(1 / self.step)
            return np.rint(scaled) + 0.0
        return (np.floor(values / self.step) if self.is_date else np.round(values)) + 0.0

    def tick(self, value: float) -> float:
        return float(self.ticks(np.array([value], float))[0])

    def values(self, ticks: Floats) -> Floats:
        # Dividing gives the float nearest to the decimal; multiplying by 0.01 may not.
        return ticks / round(1 / self.step) if 0 < self.step < 1 else ticks * (self.step or 1)

    def after(self, ticks: Any) -> Any:
        """The next tick."""
        return np.maximum(ticks + bool(self.step), np.nextafter(ticks, np.inf))

    def before(self, ticks: Any) -> Any:
        """The previous tick."""
        return -self.after(-ticks) + 0.0

    def number(self, value: object) -> float:
        """A value that a user wrote, as a number or as seconds on this scale's clock."""
        if self.is_date:
            time = moment(value)
            local = time.tz_convert(self.zone or "UTC") if time.tz else time
            return local.tz_localize(None).timestamp()
        if not isinstance(value, Real | Decimal) or value != value:
            raise SchemaError(f"{value!r} is not a number")
        # Past every tick, and yet within what a float holds.
        return float(max(min(cast(float, value), 1e301), -1e301))

    def span(self, low: object, high: object) -> tuple[float, float]:
        """The ticks from `low` to `high` inclusive, as a half-open interval. None is no bound."""
        start, end = -np.inf, np.inf
        if low is not None:
            start = self.tick(value := self.number(low))
            start += bool(self.step and self.values(np.array(start)) < value)
        if high is not None:
            end = self.tick(value := self.number(high))
            end = self.after(end - bool(self.step and self.values(np.array(end)) > value))
        return start, float(end)

    def to_arrow(self, ticks: Floats) -> pa.Array:
        """Values in their natural type, null where a tick is NaN."""
        is_null = np.isnan(ticks)
        mask = is_null if is_null.any() else None
        if self.kind == "real":
            return pa.array(self.values(ticks), mask=mask)
        whole = (ticks if mask is None else np.where(mask, 0, ticks)).astype(np.int64)
        if self.kind == "integer":
            return pa.array(whole, mask=mask)
        if self.step == DAY and not self.zone:
            return pa.array(whole.astype(np.int32), pa.date32(), mask=mask)
        times = pa.array(whole * round(self.step * 1e6), pa.timestamp("us"), mask=mask)
        if self.zone:
            return pc.assume_timezone(times, self.zone, ambiguous="earliest", nonexistent="latest")
        return times

    def comparable(self, ticks: Floats) -> Floats:
        """Values that can be compared with another column's, whatever its step or zone."""
        if not self.zone:
            return self.values(ticks)
        return Cells(self.to_arrow(ticks).cast(pa.timestamp("us"))).numbers(True, 0)

    def shown(self, ticks: Floats) -> list[Any]:
        """Values as Python objects."""
        values: list[Any] = self.to_arrow(ticks).to_pylist()
        return [pd.Timestamp(value) for value in values] if self.is_date else values
