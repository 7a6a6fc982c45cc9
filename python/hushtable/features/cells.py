"""What cells look like and what they are worth, whatever type they were stored in."""

from collections.abc import Sequence
from enum import IntEnum, IntFlag
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hushtable import _core
from hushtable.base.arrays import Booleans, Floats, Integers
from hushtable.columns.formats import digit_count, read_formatted
from hushtable.io.storage import STORED_NUMBER, TICKS_PER_SECOND, is_text

Bytes = NDArray[np.uint8]

# Typographic spaces, minus and apostrophe; then a currency or percent sign before or after.
_DRESS = (
    ("[\u00a0\u2009\u202f]", " "),
    ("\u2212", "-"),
    ("\u2019", "'"),
    (r"^([-(]?)\p{Sc} ?([-(]?\d[\d.,' ]*[-)]?)$", r"\1\2"),
    (r"^([-(]?\d[\d.,' ]*?[-)]?) ?[\p{Sc}%]([-)]?)$", r"\1\2"),
)
POSIX_LAST_YEAR = 2068


# Both are described in src/cells/mod.rs, and share its order.
class Form(IntEnum):
    BLANK = 0
    NOT_AVAILABLE = 1
    BOOLEAN = 2
    INTEGER = 3
    DECIMAL = 4
    DATE = 5
    TIME = 6
    CODE = 7
    WORD = 8
    PROSE = 9


class Spelling(IntFlag):
    NEUTRAL = 0
    FIRST = 1
    SECOND = 2
    THIRD = 4
    SHORT_YEAR = 8
    LIKELY_FIRST = 16
    ZONED = 32
    CODE_LIKE = 64
    BRIEF = 128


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
        self._formatted: dict[str, Floats] = {}
        self._is_reparsable = True
        # These are numbers already, so nothing worked out from them is worth its memory.
        self._are_doubles = values.type == pa.float64()

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Cells":
        """Every row's cell, repeats included."""
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        return cls(column.combine_chunks())

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        """End to end. No cell is read differently for the storage types of the others."""
        if len({part.values.type for part in parts}) == 1:
            return cls(pa.concat_arrays([part.values for part in parts]))
        texts = (own.values if is_text(own.values.type) else own.text for own in parts)
        cells = cls(pa.concat_arrays([text.cast(pa.large_string()) for text in texts]))
        cells._parsed = Parsed(*map(np.concatenate, zip(*(p.parsed for p in parts), strict=True)))
        cells._is_reparsable = False
        return cells

    def take(self, places: Integers) -> "Cells":
        cells = Cells(self.values.take(places))
        if not self._is_reparsable:
            cells._parsed = Parsed._make(field[places] for field in self.parsed)
            cells._is_reparsable = False
        return cells

    def distinct(self) -> tuple["Cells", Integers]:
        """Without repeats where they can be told, and where each cell went."""
        if not self._is_reparsable:
            return self, np.arange(len(self))
        encoded = pc.dictionary_encode(self.values, null_encoding="encode")
        return Cells(encoded.dictionary), np.asarray(encoded.indices)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def nbytes(self) -> int:
        """With room for the text and parsed values that are cached on first use."""
        size = int(self.values.nbytes)
        return size if self._are_doubles else 2 * size + 26 * len(self)

    @property
    def text(self) -> pa.Array:
        """Each cell without surrounding spaces; empty if it is missing."""
        if self._text is not None:
            return self._text
        values = self.values
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_finite(values), values, None)
        elif pa.types.is_timestamp(values.type):
            values = values.cast(pa.timestamp(values.type.unit))
        text = pc.utf8_trim_whitespace(_valid(values.cast(pa.large_string()))).fill_null("")
        self._text = None if self._are_doubles else text
        return text

    @property
    def parsed(self) -> Parsed:
        if self._are_doubles:
            return _parse_typed(self.values)
        if self._parsed is None:
            if is_text(self.values.type):
                forms, spellings, readings = _core.parse_cells(*_buffers(_plain(self.text)))
                readings = readings.reshape(-1, 2)
                if (are_stored := self.are_stored_numbers).any():
                    # Python spelled these, so the table's own decimal mark does not apply.
                    readings[are_stored, 1] = readings[are_stored, 0]
                    spellings[are_stored] &= np.uint8(Spelling.CODE_LIKE)
                self._parsed = Parsed(forms, spellings, readings)
            else:
                self._parsed = _parse_typed(self.values)
        return self._parsed

    @property
    def are_stored_numbers(self) -> Booleans:
        """Which cells of text stand for a number or a boolean that was not stored as text."""
        if not is_text(self.values.type):
            return np.zeros(len(self), bool)
        return np.asarray(pc.starts_with(self.values, STORED_NUMBER).fill_null(False))

    def numbers(self, is_date: bool, convention: int, last_year: int = POSIX_LAST_YEAR) -> Floats:
        """Each cell as a number, or as seconds since 1970; NaN where it is neither.

        A year of two digits is read as at most `last_year`, and comes first under convention 2.
        """
        if self._are_doubles and not is_date:
            values = self.values.to_numpy(zero_copy_only=False)
            return np.where(np.isfinite(values), values, np.nan)
        forms, spellings, readings = self.parsed
        fits = forms == Form.DATE if is_date else (forms >= Form.BOOLEAN) & (forms <= Form.DECIMAL)
        values = np.where(fits, readings[:, convention % 2], np.nan)
        if is_date and len(short := np.flatnonzero(spellings & Spelling.SHORT_YEAR.value)):
            text = _plain(self.text.take(short))
            values[short] = _core.read_dates(*_buffers(text), convention, last_year)
        values[np.isinf(values)] = np.nan
        return values

    def times(self) -> Floats:
        """Each cell that is a time of day, as seconds since midnight; otherwise NaN."""
        forms, _, readings = self.parsed
        return np.where(forms == Form.TIME, readings[:, 0], np.nan)

    def digits(self) -> Floats:
        """Each cell as a number, even if leading zeros make it a code; otherwise NaN."""
        numbers = self.numbers(False, 0)
        if pa.types.is_integer(self.values.type) or pa.types.is_floating(self.values.type):
            return numbers
        if len(codes := np.flatnonzero(self.parsed.forms == Form.CODE)):
            text = self.text.take(codes)
            text = pc.if_else(pc.match_substring_regex(text, "^[0-9]{1,15}$"), text, None)
            numbers[codes] = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return numbers

    def formatted(self, form: str, is_date: bool) -> Floats:
        """Each cell as a date or time in a strftime format, in seconds; otherwise NaN."""
        if form not in self._formatted:
            text = keys_of(self) if digit_count(form) else self.text
            self._formatted[form] = read_formatted(text, form, is_date)
        return self._formatted[form]


def hashes(text: pa.Array) -> NDArray[np.uint64]:
    """A hash of each string that is the same on every machine."""
    return _core.hash_cells(*_buffers(text))


def positions(values: pa.Array, among: pa.Array) -> Integers:
    """Where each value is in `among`, or -1."""
    found = pc.index_in(values, among.cast(values.type)).fill_null(-1)
    return np.asarray(found).astype(np.int64)


def keys_of(cells: Cells) -> pa.Array:
    """Cells as exact keys: null if missing, and the same for 7, 7.000 and "7"."""
    text = cells.text
    if not pa.types.is_integer(cells.values.type):
        buffers = map(pa.py_buffer, _core.spell_keys(*_buffers(text)))
        text = pa.LargeStringArray.from_buffers(len(text), *buffers)
    return pc.if_else(pc.equal(text, ""), None, text)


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
    elif pa.types.is_time(kind):
        form, per_second = Form.TIME, TICKS_PER_SECOND[kind.unit]
        values = values.cast(f"int{kind.bit_width}")
    elif pa.types.is_boolean(kind):
        form = Form.BOOLEAN
    elif pa.types.is_float32(kind) or pa.types.is_decimal(kind):
        # Through its spelling, since a direct cast would give 0.1 more decimal places.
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
