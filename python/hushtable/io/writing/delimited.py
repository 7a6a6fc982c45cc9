"""CSV as people write it. Arrow's own writer quotes all text and pads every timestamp."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.base.terminal import printable
from hushtable.io.storage import is_text
from hushtable.io.writing.formulas import guarded
from hushtable.io.writing.pipeline import MakeBatch, in_order

# Each of these formats allows streams one after another, so batches compress in parallel.
COMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": partial(gzip.compress, compresslevel=4, mtime=0),
    ".bz2": bz2.compress,
    ".xz": partial(lzma.compress, preset=2),
    ".zst": partial(pa.compress, codec="zstd"),
}
_SLICE_CELLS = 1_000_000


def write_delimited(
    sink: BinaryIO, make_batch: MakeBatch, batch_count: int, delimiter: str, compression: str = ""
) -> None:
    compress = COMPRESSORS.get(compression, lambda text: text)

    def encode(index: int) -> list[Any]:
        table = make_batch(index)
        slices = table.to_batches(_SLICE_CELLS // table.num_columns + 1)
        blocks = [rows.columns for rows in slices if len(rows)]
        if index == 0:
            blocks.insert(0, [pa.array([name]) for name in table.column_names])
        return [compress(_lines(columns, delimiter)) for columns in blocks]

    for encoded in in_order(encode, range(batch_count)):
        sink.writelines(encoded)


def for_terminal(table: pa.Table) -> pa.Table:
    """The table with the control characters in its names and text spelled out."""

    def shown(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
        if not is_text(getattr(column.type, "value_type", column.type)):
            return column
        return pa.array([cell and printable(cell) for cell in column.to_pylist()], pa.string())

    return pa.table(list(map(shown, table.columns)), list(map(printable, table.column_names)))


def spell(column: pa.Array) -> pa.Array:
    """Values as they are usually written."""
    if pa.types.is_timestamp(column.type) or pa.types.is_time(column.type):
        column = _coarsest(column)
    elif pa.types.is_duration(column.type):
        column = pa.array(column.to_numpy(False) / np.timedelta64(1, "s"), from_pandas=True)
    text = column.cast(pa.string())
    if pa.types.is_floating(column.type):
        # Arrow turns to an exponent from 1e10 up and below 1e-6.
        size = pc.abs(column.cast(pa.float64()))
        ordinary = pc.and_(pc.greater(size, 1e-16), pc.less(size, 1e21))
        extreme = pc.or_(pc.less(size, 2e-6), pc.greater(size, 9e9))
        respell = pc.and_(ordinary, extreme).fill_null(False)
        if respell.true_count:
            numbers = column.filter(respell).to_numpy()
            plain = [np.format_float_positional(number, trim="-") for number in numbers]
            text = pc.replace_with_mask(text, respell, pa.array(plain))
    return text


def _coarsest(column: pa.Array) -> pa.Array:
    """Times in the largest unit that loses nothing, which drops a needless fraction."""
    kind = column.type
    for unit in ("s", "ms"):
        with suppress(pa.ArrowInvalid):
            is_time = pa.types.is_time(kind)
            return column.cast(pa.time32(unit) if is_time else pa.timestamp(unit, kind.tz))
    return column


def _cells(column: pa.Array, delimiter: str, alone: bool) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary, delimiter, alone).take(column.indices)
    text = spell(column)
    if not is_text(column.type):
        return text
    text = guarded(text)
    # With one column there is no delimiter to see, so a reader might take any for it.
    special = r'[,;|\t"\r\n]' if alone else rf'[{delimiter}"\r\n]'
    needs_quotes = pc.match_substring_regex(text, special)
    if not needs_quotes.true_count:
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, text)


def _lines(columns: list[pa.Array], delimiter: str) -> pa.Buffer:
    alone = len(columns) == 1
    *cells, last = (_cells(column, delimiter, alone) for column in columns)
    # An empty line would be no record at all.
    missing = pc.JoinOptions("replace", '""' if alone else "")
    last = pc.binary_join_element_wise(last, "\n", "", options=missing)
    lines = pc.binary_join_element_wise(*cells, last, delimiter, options=missing)
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]
