"""Sampled Arrow arrays as a frame with the dtypes that came in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hushtable.base.threads import in_threads
from hushtable.io.restoring import restore_column
from hushtable.io.storage import Holder, Storage, is_text

_TEXT_DTYPES: dict[Holder, Any] = {
    "plain": pd.Series(dtype="str").dtype,
    "masked": pd.StringDtype("pyarrow"),
    "python_string": pd.StringDtype("python"),
    "object": np.dtype(object),
}
_THREADED_ROWS = 100_000


def to_frame(
    columns: Sequence[pa.Array | pa.ChunkedArray],
    labels: Sequence[str | int],
    storages: Sequence[Storage],
) -> pd.DataFrame:
    """A frame with the dtypes that the columns came in with. It may take over their memory."""
    run = in_threads if columns and len(columns[0]) >= _THREADED_ROWS else map
    arrays = list(run(lambda pair: _to_pandas(*pair), zip(columns, storages, strict=True)))
    return pd.DataFrame(dict(zip(labels, arrays, strict=True)), copy=False)


def _to_pandas(column: pa.Array | pa.ChunkedArray, storage: Storage) -> Any:
    array = restore_column(column, storage)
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
