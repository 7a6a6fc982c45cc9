"""What cells look like and what they are worth, whatever type they were stored in."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hushtable import _core
from hushtable.arrays import Floats, Integers
from hushtable.storage import TICKS_PER_SECOND, is_text

Bytes = NDArray[np.uint8]

# Typographic spaces, minus and apostrophe; then a currency or percent sign before or after.
_DRESS = (
    ("[\u00a0\u2009\u202f]", " "),
    ("\u2212", "-"),
    ("\u2019", "'"),
    (r"^(-?)\p{Sc} ?(-?\d[\d.,' ]*)$", r"\1\2"),
    (r"^(-?\d[\d.,' ]*?) ?[\p{Sc}%]$", r"\1"),
)


# Both are described in src/cells/mod.rs, and share its order.
class Form(IntEnum):
    BLANK = 0
    NOT_AVAILABLE = 1
    BOOLEAN = 2
    INTEGER = 3
    DECIMAL = 4
    DATE = 5
    CODE = 6
    WORD = 7
    PROSE = 8


class Spelling(IntEnum):
    NEUTRAL = 0
    ONLY_FIRST = 1
    ONLY_SECOND = 2
    AMBIGUOUS = 3
    LIKELY_FIRST = 4
    ZONED = 5


class Parsed(NamedTuple):
    forms: Bytes
    spellings: Bytes
    readings: Floats  # for each cell, its value under each of two conventions; NaN if it has none


class Cells:
    """Values from one column. Text and parsing are worked out when first needed."""

    def __init__(self, values: pa.Array) -> None:
        self.values = values
        self._text: pa.Array | None = None
        self._parsed: Parsed | None = None

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Cells":
        """Every row's cell, repeats included."""
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        return cls(column.combine_chunks())

    def __len__(self) -> int:
        return len(self.values)

    @property
    def text(self) -> pa.Array:
        """Each cell without surrounding spaces; empty if it is missing."""
        if self._text is None:
            values = self.values
            if pa.types.is_floating(values.type):
                values = pc.if_else(pc.is_finite(values), values, None)
            elif pa.types.is_timestamp(values.type):
                values = values.cast(pa.timestamp(values.type.unit))
            text = _valid(values.cast(pa.large_string()))
            self._text = pc.utf8_trim_whitespace(text).fill_null("")
        return self._text

    @property
    def parsed(self) -> Parsed:
        if self._parsed is None:
            if is_text(self.values.type):
                forms, spellings, readings = _core.parse_cells(*_buffers(_plain(self.text)))
                self._parsed = Parsed(forms, spellings, readings.reshape(-1, 2))
            else:
                self._parsed = _parse_typed(self.values)
        return self._parsed

    def numbers(self, is_date: bool, convention: int) -> Floats:
        """Each cell as a number, or as seconds since 1970; NaN where it is neither."""
        forms, _, readings = self.parsed
        values = readings[:, convention]
        fits = forms == Form.DATE if is_date else (forms >= Form.BOOLEAN) & (forms <= Form.DECIMAL)
        return np.where(fits & np.isfinite(values), values, np.nan)


def hashes(text: pa.Array) -> NDArray[np.uint64]:
    """A hash of each string that is the same on every machine."""
    return _core.hash_cells(*_buffers(text))


def positions(values: pa.Array, among: pa.Array) -> Integers:
    """Where each value is in `among`, or -1."""
    found = pc.index_in(values, among.cast(values.type)).fill_null(-1)
    return np.asarray(found).astype(np.int64)


def keys_of(cells: Cells) -> pa.Array:
    """Cells as keys: null if missing, and the same for 7, 7.0 and "7"."""
    if pa.types.is_integer(cells.values.type):
        return pc.if_else(cells.values.is_valid(), cells.text, None)
    forms = cells.parsed.forms
    text = cells.text
    is_whole = (forms == Form.INTEGER) & (np.abs(cells.parsed.readings[:, 0]) < 2**53)
    whole = np.where(is_whole, cells.parsed.readings[:, 0], 0).astype(np.int64)
    text = pc.if_else(is_whole, pa.array(whole).cast(text.type), text)
    return pc.if_else(forms > Form.NOT_AVAILABLE, text, None)


def folded(text: pa.Array) -> pa.Array:
    """Text without the differences of letter case and spacing that people make by accident."""
    return pc.replace_substring_regex(pc.utf8_lower(text), r"\s+", " ")


def _plain(text: pa.Array) -> pa.Array:
    """Without the dress that spreadsheets give a number."""
    data = _buffers(text)[1]
    if data.max(initial=0) < 128 and ord("$") not in data and ord("%") not in data:
        return text
    for pattern, plain in _DRESS:
        text = pc.replace_substring_regex(text, pattern, plain)
    return text


def _valid(text: pa.Array) -> pa.Array:
    """Arrow tables and Parquet files can hold text that is not UTF-8."""
    try:
        text.validate(full=True)
    except pa.ArrowInvalid:
        cells = text.cast(pa.large_binary()).fill_null(b"").to_pylist()
        return pa.array([cell.decode(errors="replace") for cell in cells], text.type)
    return text


def _buffers(text: pa.Array) -> tuple[Integers, Bytes]:
    if not len(text):
        return np.zeros(1, np.int64), np.zeros(0, np.uint8)
    _, offsets, data = text.buffers()
    starts = np.frombuffer(offsets, np.int64, len(text) + 1, text.offset * 8)
    return starts, np.frombuffer(data or b"", np.uint8)


def _parse_typed(values: pa.Array) -> Parsed:
    kind, form, per_second = values.type, Form.INTEGER, 1
    if pa.types.is_timestamp(kind):
        form, per_second = Form.DATE, TICKS_PER_SECOND[kind.unit]
        # Days and hours are those of the column's own zone.
        values = (pc.local_timestamp(values) if kind.tz else values).cast(pa.int64())
    elif pa.types.is_date(kind):
        form, values = Form.DATE, pc.multiply(values.cast(pa.int32()), pa.scalar(86_400))
    elif pa.types.is_boolean(kind):
        form = Form.BOOLEAN
    elif pa.types.is_float32(kind):
        # Through its shortest spelling, so that 0.1 keeps one decimal place.
        values = values.cast(pa.string())
    numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    # Arithmetic on a signalling NaN would warn. Multiplying by 1e-9 instead of dividing could land
    # just before midnight, on the wrong day.
    numbers = np.where(np.isnan(numbers), np.nan, numbers) / per_second
    forms = np.full(len(numbers), form, np.uint8)
    if form == Form.INTEGER:
        forms[numbers != np.floor(numbers)] = Form.DECIMAL
    forms[~np.isfinite(numbers)] = Form.BLANK
    return Parsed(forms, np.zeros_like(forms), np.broadcast_to(numbers[:, None], (len(forms), 2)))
