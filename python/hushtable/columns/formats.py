"""Dates and times of day in a strftime format."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.base.arrays import Floats
from hushtable.columns.packed import PACKED, month_starts, months_of
from hushtable.errors import SchemaError

# The ISO forms of a month and of a time without seconds. Any usual spelling is read as these.
BRIEF_FORMATS = {"datetime": "%Y-%m", "time": "%H:%M"}

_DATE_CODES, _TIME_CODES = "YymbBdjaAz", "HIpMSf"
_WIDTHS = {"Y": 4, "j": 3} | dict.fromkeys("ymdHMS", 2)
_LONGEST = 100
_NANOSECOND_REACH = 9 * 10**15  # in microseconds: from 1685 to 2255


def codes_of(form: str) -> list[str]:
    """The letter after each %."""
    unpadded = form.replace("-", "") if form in PACKED else form
    return [code for code in re.findall(r"(?s)%(.?)", unpadded) if code != "%"]


def digit_count(form: str) -> int:
    """How many digits a format writes, or zero if it writes anything else."""
    is_digits = form in PACKED or re.fullmatch(f"(%[{''.join(_WIDTHS)}])+", form)
    return sum(map(_WIDTHS.__getitem__, codes_of(form))) if is_digits else 0


def check_format(form: object, is_date: bool) -> None:
    example = "%d/%m/%Y" if is_date else "%H.%M"
    if not isinstance(form, str) or not form.isprintable() or len(form) > _LONGEST:
        raise SchemaError(f"format must be a short strftime format, such as {example!r}")
    if problem := _problem(form, is_date):
        raise SchemaError(f"the format {form!r} {problem}, as in {example!r}")


@lru_cache(256)
def _problem(form: str, is_date: bool) -> str | None:
    codes, known = codes_of(form), _DATE_CODES * is_date + _TIME_CODES

    def count(letters: str) -> int:
        return sum(code in letters for code in codes)

    if unknown := [code for code in codes if not code or code not in known]:
        return f"cannot have %{unknown[0]}: use {' '.join('%' + code for code in known)}"
    if any(count(same) > 1 for same in ("Yy", "mbBj", "dj", "aA", "HI", *"pMSfz")):
        return "gives one part twice: give each once"
    parts = ["Yy", "mbBj", "dj"] * is_date + ["HI", "M", "S", "f"]
    given = [count(part) for part in parts]
    if given != sorted(given, reverse=True) or sum(given) <= is_date:
        needed = "a year, a month" if is_date else "an hour"
        return f"needs {needed}, and every part down to its smallest"
    if count("I") != count("p"):
        return "needs %I and %p together: or else use %H"
    probe = np.array([978_307_200.0 * is_date])  # the start of 2001
    if read_formatted(write_formatted(probe, form.replace("%-", "%")), form, is_date) != probe:
        return "cannot be read back: put a mark between its parts"
    return None


def read_formatted(text: pa.Array, form: str, is_date: bool) -> Floats:
    """Seconds since 1970, or since midnight; NaN where a cell does not fit. Times with an offset
    are in UTC."""
    if width := digit_count(form):
        # A number has lost its leading zeros.
        text = pc.utf8_lpad(pc.if_else(pc.equal(text, ""), None, text), width, "0")
    # pandas would read "now" and "today" whatever the format.
    text = pc.if_else(pc.match_substring_regex(text, "[0-9]"), text, None)
    # It matches these letters in the name of a month or a day, and then fails on them. And to it,
    # two cells may be one if they agree up to a NUL.
    odd = r"[\x00\x{17f}\x{130}\x{131}]" if set(codes_of(form)) & set("aAbBp") else r"\x00"
    text = pc.if_else(pc.match_substring_regex(text, odd), None, text)
    cells = pd.Index(text.to_numpy(zero_copy_only=False), dtype=object)
    times = pd.to_datetime(
        cells, format=form.replace("%-H", "%H"), errors="coerce", utc=True, cache=False
    )
    micros = times.tz_localize(None).as_unit("us").to_numpy().astype(np.int64)
    is_read = ~times.isna()
    if "f" in codes_of(form):
        # One cell with nanoseconds puts all of them in that unit, so all are held to its range.
        is_read &= (micros > -_NANOSECOND_REACH) & (micros < _NANOSECOND_REACH)
    return np.where(is_read, (micros if is_date else micros % 86_400_000_000) / 1e6, np.nan)


def in_century(seconds: Floats, last_year: int) -> Floats:
    """Dates moved by whole centuries into the hundred years that end with `last_year`."""
    months = months_of(np.floor(np.nan_to_num(seconds)).astype(np.int64))
    moved = months + (last_year - 1970 - months // 12) // 100 * 1_200
    return seconds + (month_starts(moved) - month_starts(months))


def write_formatted(seconds: Floats, form: str) -> pa.Array:
    """Text, which is null for NaN."""
    encoded = pc.dictionary_encode(pa.array(seconds, from_pandas=True))
    micros = np.rint(np.asarray(encoded.dictionary) * 1e6).astype("datetime64[us]")
    text = pd.DatetimeIndex(micros).strftime(re.sub("%[%z]", _in_utc, form))
    return pa.array(text.to_numpy(object), pa.string()).take(encoded.indices)


def _in_utc(code: re.Match[str]) -> str:
    return "+0000" if code[0] == "%z" else code[0]
