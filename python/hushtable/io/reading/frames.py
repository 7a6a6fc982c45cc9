"""Tables that are already in memory, or in a Dask graph."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec.structs import replace

from hushtable.base.extras import require
from hushtable.errors import InputError
from hushtable.io.reading.columns import arrow_storage, field_storage, normalize, text_column
from hushtable.io.reading.table import Partition, Table, batch_rows, check_names, privately
from hushtable.io.storage import Storage

_MASKED_ARRAYS = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def _explain(error: Exception) -> str:
    return (
        f"the frame cannot be converted to Arrow ({type(error).__name__}): "
        "give its columns text, number or date types"
    )


@dataclass(frozen=True, eq=False, repr=False)
class _MemoryPartition(Partition):
    storages: tuple[Storage, ...]
    rows: Any

    def explain(self, error: Exception) -> str:
        return _explain(error)


class PandasPartition(_MemoryPartition):
    def read(self, columns: list[str]) -> Generator[pa.Table]:
        # A Dask partition can be of any size, and can differ from what its frame declares.
        if tuple(map(str, self.rows.columns)) != self.names:
            raise InputError("a partition's columns differ from its frame's: correct its meta")
        step = batch_rows(8 * len(columns))
        for start in range(0, len(self.rows), step):
            rows = self.rows.iloc[start : start + step]
            yield pa.table(
                {
                    name: self._convert(name, rows.iloc[:, position], self.storages[position])
                    for name, position in self.positions(columns).items()
                }
            )

    @staticmethod
    def _convert(name: str, series: "pd.Series[Any]", storage: Storage) -> pa.Array:
        if storage.kind == "untyped" and isinstance(series.dtype, pd.CategoricalDtype):
            codes = series.cat.codes.to_numpy()
            levels = text_column(series.cat.categories.to_numpy(dtype=object))
            return pa.DictionaryArray.from_arrays(codes, levels, mask=codes < 0, safe=False)
        # Python's strings can hold what Arrow's cannot.
        if storage.kind == "untyped" or getattr(series.dtype, "storage", "") == "python":
            return text_column(series.to_numpy(dtype=object))
        if isinstance(series.dtype, pd.SparseDtype):
            # Left to itself, the type would depend on whether any cell holds the fill value.
            series = pd.Series(np.asarray(series, _dense(series.dtype)))
        array = pa.array(series, from_pandas=True)
        if (
            not pa.types.is_null(array.type)
            and arrow_storage(name, array.type).kind != storage.kind
        ):
            raise InputError(f"column {name!r} differs in type between partitions: cast it")
        return normalize(array, storage)


class ArrowPartition(_MemoryPartition):
    def read(self, columns: list[str]) -> Generator[pa.Table]:
        yield pa.table(
            {
                name: normalize(self.rows.column(position), self.storages[position])
                for name, position in self.positions(columns).items()
            }
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickled slice would carry the buffers of the whole table.
        (table,) = self.read(list(self.names))
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return _unpickle_arrow, (self.names, self.storages, sink.getvalue())


def _unpickle_arrow(
    names: tuple[str, ...], storages: tuple[Storage, ...], stream: pa.Buffer
) -> ArrowPartition:
    return ArrowPartition(names, storages, pa.ipc.open_stream(stream).read_all())


def _dense(dtype: Any) -> Any:
    return np.result_type(dtype.subtype, type(dtype.fill_value))


def open_pandas(frame: pd.DataFrame) -> Table:
    head = _describe(frame)
    step = batch_rows(8 * len(head.labels))
    slices = (frame.iloc[start : start + step] for start in range(0, max(len(frame), 1), step))
    return _with_partitions(head, map(partial(PandasPartition, head.names, head.storages), slices))


def open_dask(frame: Any) -> Table:
    head = _describe(frame)
    delayed = require("dask", "dask", "reading a Dask frame").delayed
    wrap = delayed(partial(PandasPartition, head.names, head.storages))
    return _with_partitions(head, map(wrap, frame.to_delayed()))


def open_arrow(frame: Any) -> Table:
    # A stream can be read only once, so it is kept; a frame's own buffers are not copied.
    table = privately(lambda: pa.table(frame), _explain)
    check_names(table.column_names, "the frame")
    head = Table(tuple(table.column_names), tuple(map(field_storage, table.schema)), ())
    step = batch_rows(8 * table.num_columns)
    slices = (table.slice(start, step) for start in range(0, max(len(table), 1), step))
    return _with_partitions(head, map(partial(ArrowPartition, head.names, head.storages), slices))


def _with_partitions(head: Table, partitions: Iterable[Partition]) -> Table:
    return Table(head.labels, head.storages, tuple(partitions))


def _describe(frame: Any) -> Table:
    if frame.columns.nlevels > 1:
        raise InputError("the frame has several levels of column names: flatten them to one")
    labels = tuple(
        int(label) if type(label) is int or isinstance(label, np.integer) else str(label)
        for label in frame.columns
    )
    names = list(map(str, labels))
    check_names(names, "the frame")
    return Table(labels, tuple(map(_dtype_storage, names, frame.dtypes)), ())


def _dtype_storage(name: str, dtype: Any) -> Storage:
    if isinstance(dtype, pd.CategoricalDtype):
        # pandas infers the levels' type from their values, so one level can change it.
        return Storage(category=True)
    if isinstance(dtype, pd.SparseDtype):
        return _dtype_storage(name, _dense(dtype))
    if isinstance(dtype, pd.ArrowDtype):
        return replace(arrow_storage(name, dtype.pyarrow_dtype), holder="arrow")
    if isinstance(dtype, pd.StringDtype):
        if dtype.na_value is not pd.NA:
            return Storage("text")
        return Storage("text", holder="python_string" if dtype.storage == "python" else "masked")
    empty = pd.array([], dtype=dtype)
    masked = isinstance(empty, _MASKED_ARRAYS)
    is_numpy = isinstance(dtype, np.dtype)
    if masked or isinstance(dtype, pd.DatetimeTZDtype) or (is_numpy and dtype.kind in "biufmM"):
        kind = privately(lambda: pa.array(pd.Series(empty)).type, _explain)
        return replace(
            arrow_storage(name, kind),
            nullable=not (is_numpy and dtype.kind in "biu"),
            holder="masked" if masked else "plain",
        )
    return Storage(holder="object")  # also periods, intervals and other extension types
