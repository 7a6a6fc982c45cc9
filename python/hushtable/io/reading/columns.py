"""Storage types from Arrow types, and columns in the few types that batches promise."""

import datetime
import decimal
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from hushtable.errors import InputError
from hushtable.io.storage import FORMS, STORED_NUMBER, TICKS_PER_SECOND, Storage, is_text, is_zone

_SIMPLE_TYPES = {
    pa.type_for_alias(form): Storage(kind, form=None if form == forms[0] else form)
    for kind, forms in FORMS.items()
    for form in forms
    if kind != "untyped" and form not in ("decimal", "duration", "time", "timestamp")
} | {pa.string_view(): Storage("text"), pa.null(): Storage()}


def arrow_storage(name: str, kind: pa.DataType) -> Storage:
    if pa.types.is_dictionary(kind):
        return replace(arrow_storage(name, kind.value_type), category=True)
    if pa.types.is_timestamp(kind):
        if kind.tz and not is_zone(kind.tz):
            raise InputError(f"column {name!r} has an unknown time zone: convert it to UTC")
        return Storage("timestamp", zone=kind.tz, unit=kind.unit)
    if pa.types.is_decimal(kind):
        return Storage("real", form="decimal", digits=(kind.precision, kind.scale))
    if pa.types.is_duration(kind):
        return Storage("real", form="duration", unit=kind.unit)
    if pa.types.is_time(kind):
        return Storage("real", form="time", unit=kind.unit)
    if isinstance(kind, pa.BaseExtensionType) or kind not in _SIMPLE_TYPES:
        raise InputError(
            f"column {name!r} has type {kind}, which is not text, a number or a date: "
            "convert it or leave it out"
        )
    return _SIMPLE_TYPES[kind]


def field_storage(field: pa.Field) -> Storage:
    return replace(arrow_storage(field.name, field.type), nullable=field.nullable)


def normalize(column: pa.Array | pa.ChunkedArray, storage: Storage) -> pa.Array | pa.ChunkedArray:
    """`column` in the type that batches use for its kind. No value can make this fail."""
    kind = column.type
    if pa.types.is_null(kind):
        return normalize(pa.nulls(len(column), storage.arrow_type), storage)
    if pa.types.is_dictionary(kind):
        if is_text(kind.value_type):
            return column
        if pa.types.is_string_view(kind.value_type):
            return column.cast(pa.dictionary(kind.index_type, pa.large_string()))
        return normalize(column.cast(kind.value_type), storage)
    if pa.types.is_string_view(kind):
        return column.cast(pa.large_string())
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    if pa.types.is_date64(kind):
        return column.cast(pa.date32(), safe=False)
    if pa.types.is_decimal(kind) and kind.bit_width < 128:
        return column.cast(pa.decimal128(kind.precision, kind.scale))
    if pa.types.is_duration(kind) or pa.types.is_time(kind):
        ticks = column.cast(f"int{kind.bit_width}").cast(pa.float64(), safe=False)
        return pc.divide(ticks, float(TICKS_PER_SECOND[kind.unit]))
    return column


def text_column(cells: Sequence[object] | np.ndarray[Any, Any]) -> pa.Array:
    """Python objects as text, each by `cell_text`."""
    try:
        # Takes only strings, valid bytes and missing values, and agrees with cell_text on those.
        return pa.array(cells, pa.large_string(), from_pandas=True)
    except Exception:
        pass
    return pa.array(map(cell_text, cells), pa.large_string(), size=len(cells))


def cell_text(cell: object) -> str | None:
    """One object as text, or None if it is missing or has no text."""
    if type(cell) is float and cell == cell and not cell.is_integer():
        return f"{STORED_NUMBER}{cell}"  # the commonest case, for speed
    try:
        cell = cell.as_py() if isinstance(cell, pa.Scalar) else cell
        if isinstance(cell, bytes | bytearray | memoryview):
            return bytes(cell).decode(errors="replace")
        if not isinstance(cell, str):
            cell = _spell(cell)
        # Lone surrogates have no UTF-8 form.
        return None if cell is None else cell.encode(errors="replace").decode()
    except Exception:
        return None


def _spell(cell: object) -> str | None:
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return None
    if isinstance(cell, float | np.floating | decimal.Decimal | np.datetime64) and cell != cell:
        return None
    # pandas converts these among a category's levels, unless another level is of another type.
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        return str(pd.Timedelta(cell))
    if isinstance(cell, np.datetime64):
        return pd.Timestamp(cell).isoformat()
    if isinstance(cell, float | np.floating) and cell.is_integer() and abs(float(cell)) < 2**63:
        cell = int(cell)
    if isinstance(cell, int | float | decimal.Decimal | np.integer | np.floating | np.bool_):
        return f"{STORED_NUMBER}{cell!s}"
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell)
