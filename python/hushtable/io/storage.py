"""The public storage type of a column, and the way from sampled arrays back to that type."""

import re
import zoneinfo
from collections.abc import Sequence
from typing import Any, Literal, get_args

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.base.threads import in_threads
from hushtable.errors import ModelFileError

Kind = Literal["untyped", "text", "boolean", "integer", "real", "date", "timestamp"]
Unit = Literal["s", "ms", "us", "ns"]
Holder = Literal["plain", "masked", "python_string", "arrow", "object"]

# The Arrow types that a kind can come in, with its usual one first.
FORMS: dict[Kind, tuple[str, ...]] = {
    "untyped": ("string",),
    "text": ("string", "large_string"),
    "boolean": ("bool",),
    "integer": ("int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8"),
    "real": ("float64", "float32", "float16", "decimal", "duration", "time"),
    "date": ("date32", "date64"),
    "timestamp": ("timestamp",),
}
TICKS_PER_SECOND: dict[Unit, int] = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

# Stands before the text of a cell that was stored as a number or a boolean, in a column that can
# hold anything. It counts as white space, so trimming a cell removes it.
STORED_NUMBER = "\x1f"

_TEXT_DTYPES: dict[Holder, Any] = {
    "plain": pd.Series(dtype="str").dtype,
    "masked": pd.StringDtype("pyarrow"),
    "python_string": pd.StringDtype("python"),
    "object": np.dtype(object),
}
_THREADED_ROWS = 100_000


class Storage(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a column was stored. It follows from a dtype or a file's schema, never from values."""

    kind: Kind = "untyped"
    nullable: bool = True
    zone: str | None = None
    form: str | None = None  # one of FORMS[kind]; None is the usual one
    unit: Unit = "us"  # of a timestamp, duration or time of day
    digits: tuple[int, int] | None = None  # a decimal's precision and scale
    holder: Holder = "plain"  # the family of pandas dtypes
    category: bool = False

    def __post_init__(self) -> None:
        precision, scale = self.digits or (1, 0)
        if not (
            self.kind in FORMS
            and self.form in (None, *FORMS[self.kind])
            and self.unit in TICKS_PER_SECOND
            and self.holder in get_args(Holder)
            and (self.form == "decimal") == (self.digits is not None)
            and abs(scale) <= 76 >= precision >= 1
            and (self.zone is None or is_zone(self.zone))
        ):
            raise ModelFileError("a column's storage type or time zone is unknown: fit it again")

    @property
    def arrow_type(self) -> pa.DataType:
        """The Arrow type of the column's values."""
        form = self.form or FORMS[self.kind][0]
        if self.digits:
            return (pa.decimal128 if self.digits[0] <= 38 else pa.decimal256)(*self.digits)
        if form == "timestamp":
            return pa.timestamp(self.unit, self.zone)
        if form == "duration":
            return pa.duration(self.unit)
        if form == "time":
            return (pa.time32 if self.unit in ("s", "ms") else pa.time64)(self.unit)
        return pa.type_for_alias(form)

    @property
    def limits(self) -> tuple[float, float] | None:
        """What a narrow type can hold; seconds for timestamps, durations and times of day."""
        if self.kind == "integer" and self.form not in (None, "int64"):
            integers = np.iinfo(str(self.form))
            # Sampled integers are int64, and this is the last float below their limit.
            return float(integers.min), float(min(integers.max, 2**63 - 1024))
        if self.form in ("float32", "float16"):
            largest = float(np.finfo(self.form).max)
        elif self.digits:
            precision, scale = self.digits
            largest = (10**precision - 10 ** max(0, precision - 15)) / 10**scale
        elif self.form == "time":
            return 0.0, 86_400 - 1 / TICKS_PER_SECOND[self.unit]
        elif self.form == "duration" or (self.kind == "timestamp" and self.unit == "ns"):
            largest = float((2**63 - 1024) // TICKS_PER_SECOND[self.unit])
        else:
            return None
        return -largest, largest


def is_zone(zone: str) -> bool:
    """Whether `zone` is an offset or a name in the time zone database."""
    if re.fullmatch(r"UTC|[+-]([01][0-9]|2[0-3]):[0-5][0-9]", zone):
        return True
    try:
        # Python and Arrow each have a database, and they differ.
        zoneinfo.ZoneInfo(zone)
        pc.local_timestamp(pa.array([0], pa.timestamp("s", zone)))
    except (KeyError, ValueError, OSError):
        return False
    return True


def is_text(arrow_type: pa.DataType) -> bool:
    return bool(pa.types.is_string(arrow_type) or pa.types.is_large_string(arrow_type))


def restore(
    columns: Sequence[pa.Array | pa.ChunkedArray], storages: Sequence[Storage]
) -> list[pa.Array]:
    """Cast sampled columns to the types they came in with, wherever those can hold them.

    Text stays dictionary-encoded, which is the fastest form to write. A category's dictionary is
    its list of levels and is marked `ordered`; that is how a writer tells the two apart.
    """
    return [_restore(column, storage) for column, storage in zip(columns, storages, strict=True)]


def to_frame(
    columns: Sequence[pa.Array | pa.ChunkedArray],
    labels: Sequence[str | int],
    storages: Sequence[Storage],
) -> pd.DataFrame:
    """A frame with the dtypes that the columns came in with. It may take over their memory."""
    run = in_threads if columns and len(columns[0]) >= _THREADED_ROWS else map
    arrays = list(run(lambda pair: _to_pandas(*pair), zip(columns, storages, strict=True)))
    return pd.DataFrame(dict(zip(labels, arrays, strict=True)), copy=False)


def _restore(column: pa.Array | pa.ChunkedArray, storage: Storage) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        values, indices = _narrow(column.dictionary, storage), column.indices
    elif storage.category:
        values = pc.unique(column).drop_null().sort()
        values, indices = _narrow(values, storage), pc.index_in(column, values)
    else:
        return _narrow(column, storage)
    if storage.category or is_text(values.type):
        return pa.DictionaryArray.from_arrays(indices, values, ordered=storage.category, safe=False)
    return values.take(indices)


def _narrow(values: pa.Array, storage: Storage) -> pa.Array:
    """`values` in the stored type, or as they are if that would lose anything."""
    source = values.type
    if storage.kind == "untyped" or source == (target := storage.arrow_type):
        return values
    fits = {
        "text": True,
        "integer": pa.types.is_integer(source),
        "real": pa.types.is_integer(source) or pa.types.is_floating(source),
        "date": pa.types.is_date(source),
        "timestamp": pa.types.is_date(source)
        or (pa.types.is_timestamp(source) and (storage.zone or not source.tz)),
    }
    if not fits.get(storage.kind):
        return values
    try:
        if storage.kind == "real":
            return _narrow_reals(values.cast(pa.float64()), storage)
        if storage.zone and pa.types.is_date(source):
            midnights = values.cast(pa.timestamp(storage.unit))
            return pc.assume_timezone(
                midnights, storage.zone, ambiguous="earliest", nonexistent="latest"
            )
        return values.cast(target)
    except pa.ArrowInvalid:
        return values


def _narrow_reals(reals: pa.Array, storage: Storage) -> pa.Array:
    if limits := storage.limits:
        extremes = pc.min_max(reals).as_py()
        if extremes["min"] is not None and not (
            limits[0] <= extremes["min"] and extremes["max"] <= limits[1]
        ):
            return reals
    target = storage.arrow_type
    if storage.form in ("duration", "time"):
        ticks = pc.round(pc.multiply(reals, float(TICKS_PER_SECOND[storage.unit])))
        return ticks.cast(f"int{target.bit_width}").cast(target)
    return reals.cast(target)


def _to_pandas(column: pa.Array | pa.ChunkedArray, storage: Storage) -> Any:
    array = _restore(column, storage)
    if not pa.types.is_dictionary(array.type):
        return _hold(array, storage.holder)
    values, indices = array.dictionary, array.indices
    if storage.holder == "arrow":
        if storage.category:
            return _hold(pa.DictionaryArray.from_arrays(indices, values), "arrow")
        return _hold(values.take(indices), "arrow")
    if not storage.category:
        if isinstance(_TEXT_DTYPES[storage.holder], np.dtype):
            labels = np.array([*values.to_pylist(), None], dtype=object)
            return pd.Series(labels[_codes(indices)], dtype=object, copy=False)
        # pandas keeps large strings, so widen the few labels rather than the many rows.
        return _hold(values.cast(pa.large_string()).take(indices), storage.holder)
    levels = _hold(values, storage.holder)
    levels = pd.Index(levels, dtype=levels.dtype)
    if not levels.is_unique:  # narrowing merged two levels
        return pd.Categorical(_hold(values.take(indices), storage.holder))
    return pd.Categorical.from_codes(_codes(indices), levels, validate=False)


def _hold(array: pa.Array, holder: Holder) -> Any:
    """A pandas column of the family `holder`, or of the nearest that can hold `array`."""
    kind = array.type
    if holder == "arrow":
        return pd.arrays.ArrowExtensionArray(array)
    if is_text(kind):
        if isinstance(_TEXT_DTYPES[holder], np.dtype):
            return pd.Series(_to_numpy(array), dtype=object, copy=False)
        return _TEXT_DTYPES[holder].__from_arrow__(array)
    if holder == "object":
        return array.to_pandas(integer_object_nulls=True).astype(object)
    if pa.types.is_decimal(kind):
        return _to_numpy(array.cast(pa.string()).cast(pa.float64()))
    if pa.types.is_date(kind):
        return _to_numpy(array.cast(pa.timestamp("us")))
    if pa.types.is_timestamp(kind) and kind.tz:
        return pd.DatetimeIndex(_to_numpy(array), tz="UTC").tz_convert(kind.tz).array
    is_whole = pa.types.is_integer(kind) or pa.types.is_boolean(kind)
    if is_whole and (holder == "masked" or array.null_count):
        values = _to_numpy(array.fill_null(pa.scalar(0).cast(kind)))
        masked = pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray
        return masked(values, _to_numpy(array.is_null()))
    if holder == "masked" and kind in (pa.float32(), pa.float64()):
        return pd.arrays.FloatingArray(_to_numpy(array), _to_numpy(array.is_null()))
    return _to_numpy(array)


def _codes(indices: pa.Array) -> Any:
    """Dictionary indices with -1 for missing."""
    if indices.null_count:
        signed = indices if pa.types.is_signed_integer(indices.type) else indices.cast(pa.int32())
        indices = signed.fill_null(-1)
    return _to_numpy(indices)


def _to_numpy(array: pa.Array) -> Any:
    """A writable NumPy array. Arrow's own views are read-only, which a frame must not be."""
    values = array.to_numpy(zero_copy_only=False)
    if values.flags.writeable:
        return values
    data = array.buffers()[1]
    if len(array) and data.is_mutable and not array.null_count:
        return np.frombuffer(data, values.dtype, len(array), array.offset * values.itemsize)
    return values.copy()
