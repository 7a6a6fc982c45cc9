"""Dates and times of day that are packed into the digits of a number, as 20240131 and 1405 are."""

import numpy as np

from hushtable.base.arrays import Floats, Integers

# Each form's fields, as places among year, month, day, hour, minute and second. In all of these
# forms a later moment is a larger number. `%-H` is an hour without a leading zero.
PACKED = {
    "%Y%m": range(2),
    "%Y%m%d": range(3),
    "%Y%m%d%H": range(4),
    "%Y%m%d%H%M": range(5),
    "%Y%m%d%H%M%S": range(6),
    "%H%M": range(3, 5),
    "%H%M%S": range(3, 6),
    "%-H%M": range(3, 5),
    "%-H%M%S": range(3, 6),
}
# What systems that pack dates write for an unknown one.
SENTINELS = (-1, 0, 9_999, 999_999, 99_999_999)
_DAY = 86_400


def month_starts(months: Integers) -> Integers:
    """Seconds since 1970, from months since then."""
    return months.astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)


def months_of(seconds: Integers) -> Integers:
    """Months since 1970, from seconds since then."""
    return seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)


def unpack(numbers: Floats, form: str) -> Floats:
    """Seconds since 1970, or since midnight. NaN for a number that is no such date or time."""
    is_whole = (numbers >= 0) & (numbers < 1e14) & (numbers == np.floor(numbers))
    rest, places = np.where(is_whole, numbers, 0).astype(np.int64), PACKED[form]
    fields = [np.array(usual) for usual in (1970, 1, 1, 0, 0, 0)]
    for place in reversed(places[1:]):
        rest, fields[place] = np.divmod(rest, 100)
    fields[places[0]] = rest
    year, month, day, hour, minute, second = fields
    time = hour * 3_600 + minute * 60 + second
    is_real = is_whole & (minute < 60) & (second < 60)
    if places[0]:
        # Timetables write midnight as 2400.
        return np.where(is_real & (time <= _DAY), time % _DAY, np.nan)
    is_real &= (year >= 1_000) & (year <= 9_999) & (month >= 1) & (month <= 12) & (hour < 24)
    months = np.where(is_real, (year - 1970) * 12 + month - 1, 0)
    seconds = month_starts(months) + (day - 1) * _DAY + time
    return np.where(is_real & (day >= 1) & (seconds < month_starts(months + 1)), seconds, np.nan)


def pack(seconds: Integers, form: str) -> Integers:
    """The inverse of `unpack`."""
    places, (days, time) = PACKED[form], np.divmod(seconds, _DAY)
    digits = time // 3_600 * 10_000 + time // 60 % 60 * 100 + time % 60
    if not places[0]:
        months = months_of(seconds)
        day = days - month_starts(months) // _DAY + 1
        digits += ((months // 12 + 1970) * 10_000 + (months % 12 + 1) * 100 + day) * 1_000_000
    return np.asarray(digits // 100 ** (6 - places.stop))
