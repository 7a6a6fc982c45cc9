"""Private rows in compact form: each column as its distinct cells and an index for each row."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable import _core
from hushtable.base.arrays import Codes, Indices, Integers
from hushtable.base.threads import in_threads
from hushtable.features.cells import Cells
from hushtable.io.reading.faults import FAULTS, Fault, are_kept

_THREADED_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class DictionaryColumn:
    cells: Cells  # may hold repeats, and cells that no row uses
    indices: Indices

    @classmethod
    def of(cls, array: pa.Array | pa.ChunkedArray) -> "DictionaryColumn":
        if isinstance(array, pa.ChunkedArray):
            array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
        if pa.types.is_signed_integer(array.type) and len(array) and not array.null_count:
            numbers = np.asarray(array)
            low, high = int(numbers.min()), int(numbers.max())
            # A short range of integers needs no hashing.
            if high - low < min(len(numbers), 1 << 16):
                values = pa.array(np.arange(high - low + 1) + low)
                # Both sides wrap around alike, so the narrow difference is exact.
                indices = numbers.astype(_index_type(len(values)))
                indices -= np.array(low).astype(indices.dtype)
                return cls(Cells(values), indices)
        encoded = array if pa.types.is_dictionary(array.type) else pc.dictionary_encode(array)
        values, indices = encoded.dictionary, encoded.indices
        if indices.null_count:
            indices = indices.cast(pa.int32()).fill_null(len(values))
            values = pa.concat_arrays([values, pa.nulls(1, values.type)])
        return cls.indexed(Cells(values), np.asarray(indices))

    @classmethod
    def indexed(cls, cells: Cells, indices: Any) -> "DictionaryColumn":
        return cls(cells, indices.astype(_index_type(len(cells))))

    def take(self, rows: Any) -> "DictionaryColumn":
        return DictionaryColumn(self.cells, self.indices[rows])

    def tally(self) -> "CellCounts":
        counts = np.zeros(len(self.cells), np.int64)
        _core.tally(self.indices, counts)
        return CellCounts(self.cells, counts)

    def mapped(self, table: Codes) -> Indices:
        """`table`'s entry for each row, in the narrowest type."""
        codes = np.empty(len(self.indices), np.uint16)
        _core.encode(self.indices, table, codes)
        return codes.astype(np.uint8) if table.max(initial=0) < 256 else codes

    @property
    def nbytes(self) -> int:
        return self.indices.nbytes + _cell_bytes(self.cells)


@dataclass(frozen=True, eq=False)
class CellCounts:
    cells: Cells
    counts: Integers

    @property
    def nbytes(self) -> int:
        return self.counts.nbytes + _cell_bytes(self.cells)


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows, with a `Column`, a `Tally` or an array for each column."""

    rows: int
    columns: Sequence[Any]
    faults: Integers | None = None  # how many lines had each `Fault`, those left out included

    @classmethod
    def of(cls, table: pa.Table) -> "Block":
        is_large = table.num_rows * table.num_columns > _THREADED_CELLS
        return cls(
            table.num_rows,
            list((in_threads if is_large else map)(DictionaryColumn.of, table.columns)),
        )

    def take(self, rows: Integers) -> "Block":
        """`rows` are in order, with no repeats."""
        if len(rows) == self.rows:
            return self
        return Block(len(rows), [column.take(rows) for column in self.columns])

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns)


def read_lines(names: Sequence[str], partition: Any) -> Iterator[tuple[Block, Any]]:
    """A partition's rows, with those that are no records, and each one's `Fault`."""
    for batch in partition.batches(names, with_faults=True):
        has_faults = FAULTS in batch.column_names
        faults = np.asarray(batch[FAULTS]) if has_faults else np.zeros(len(batch), np.uint8)
        yield Block.of(batch.select(range(len(names)))), faults


def read_records(names: Sequence[str], partition: Any) -> Iterator[Block]:
    for block, faults in read_lines(names, partition):
        counts = np.zeros(len(Fault), np.int64)
        _core.tally(faults, counts)
        if counts[Fault.TOTAL :].any():
            block = block.take(np.flatnonzero(are_kept(faults)))
        yield Block(block.rows, block.columns, counts[None])


def count_faults(blocks: Iterable[Any]) -> Integers | int:
    return sum(block.faults for block in blocks)


def count_rows(blocks: Iterable[Any]) -> int:
    return sum(block.rows for block in blocks)


def _index_type(size: int) -> Any:
    return np.min_scalar_type(max(size - 1, 0))


def _cell_bytes(cells: Cells) -> int:
    """With room for the text and parsed values that are cached on first use."""
    return 2 * int(cells.values.nbytes) + 26 * len(cells)
