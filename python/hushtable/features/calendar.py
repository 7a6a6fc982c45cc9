"""Parts of dates, which are counted in days from 1970. Any number has parts, and NaN gives NaN."""

from collections.abc import Callable
from functools import cache

import numpy as np

from hushtable.base.arrays import Floats, Integers

# The Gregorian calendar repeats after 400 years, weekdays included.
ERA_DAYS = 146_097
# Arithmetic in days can land this far below a whole number: under a tenth of a second.
ROUNDING = 1e-6


@cache
def era() -> dict[str, Integers]:
    """The year, month and day of each day of the 400 years from 1970."""
    days = np.arange(ERA_DAYS).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    years, month = np.divmod(months.astype(np.int64), 12)
    return {"year": years + 1970, "month": month + 1, "day": (days - months).astype(np.int64) + 1}


def floor(values: Floats) -> Floats:
    return np.floor(values + ROUNDING)


def _date_part(name: str) -> Callable[[Floats], Floats]:
    def part(days: Floats) -> Floats:
        is_known = np.abs(days) < 1e9
        eras, places = np.divmod(floor(np.where(is_known, days, 0)).astype(np.int64), ERA_DAYS)
        return np.where(is_known, era()[name][places] + 400 * eras * (name == "year"), np.nan)

    return part


year, month, day = map(_date_part, ("year", "month", "day"))


def weekday(days: Floats) -> Floats:
    """Monday is 0."""
    return (floor(days) + 3) % 7


def hour(days: Floats) -> Floats:
    return floor(days * 24) % 24


def minute(days: Floats) -> Floats:
    return floor(days * 1440) % 60


def age(born: Floats, on: Floats) -> Floats:
    """Completed years."""
    is_early = month(on) * 32 + day(on) < month(born) * 32 + day(born)
    return year(on) - year(born) - is_early


def date(year: Floats, month: Floats, day: Floats) -> Floats:
    months = (year - 1970) * 12 + month - 1
    is_known = np.abs(months) < 1e7
    first = np.where(is_known, months, 0).astype(np.int64).astype("datetime64[M]")
    return np.where(is_known, first.astype("datetime64[D]").astype(np.int64) + day - 1, np.nan)
