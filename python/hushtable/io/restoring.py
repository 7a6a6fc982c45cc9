"""Sampled Arrow arrays, cast back to the types that their columns were stored in."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from hushtable.io.storage import TICKS_PER_SECOND, Storage, is_text


def restore(
    columns: Sequence[pa.Array | pa.ChunkedArray], storages: Sequence[Storage]
) -> list[pa.Array]:
    """Cast sampled columns to the types they came in with, wherever those can hold them.

    Text stays dictionary-encoded, which is the fastest form to write. A category's dictionary is
    its list of levels and is marked `ordered`; that is how a writer tells the two apart.
    """
    return [
        restore_column(column, storage) for column, storage in zip(columns, storages, strict=True)
    ]


def restore_column(column: pa.Array | pa.ChunkedArray, storage: Storage) -> pa.Array:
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
    is_time = pa.types.is_time(source) and storage.form in ("time", "duration")
    if not (fits.get(storage.kind) or is_time):
        return values
    try:
        if is_time:
            micros = values.cast(pa.time64("us")).cast(pa.int64())
            return micros.cast(
                pa.duration("us") if storage.form == "duration" else pa.time64("us")
            ).cast(target)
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
