"""Private rows in compact form: each column as its distinct cells and an index for each row."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable import _core
from hushtable.arrays import Codes, Indices, Integers
from hushtable.encoding.cells import Cells
from hushtable.threads import in_threads

_THREADED_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Column:
    cells: Cells  # may hold repeats, and cells that no row uses
    indices: Indices

    @classmethod
    def of(cls, array: pa.Array | pa.ChunkedArray) -> "Column":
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
        return cls(Cells(values), np.asarray(indices).astype(_index_type(len(values))))

    def take(self, rows: Any) -> "Column":
        return Column(self.cells, self.indices[rows])

    def tally(self) -> "Tally":
        counts = np.zeros(len(self.cells), np.int64)
        _core.tally(self.indices, counts)
        return Tally(self.cells, counts)

    def mapped(self, table: Codes) -> Indices:
        """`table`'s entry for each row, in the narrowest type."""
        codes = np.empty(len(self.indices), np.uint16)
        _core.encode(self.indices, table, codes)
        return codes.astype(np.uint8) if table.max(initial=0) < 256 else codes

    @property
    def nbytes(self) -> int:
        return self.indices.nbytes + _cell_bytes(self.cells)


@dataclass(frozen=True, eq=False)
class Tally:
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

    @classmethod
    def of(cls, table: pa.Table) -> "Block":
        is_large = table.num_rows * table.num_columns > _THREADED_CELLS
        return cls(
            table.num_rows, list((in_threads if is_large else map)(Column.of, table.columns))
        )

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns)


def batches(partition: Any) -> Iterator[pa.Table]:
    """A partition's rows. One from a Dask frame is computed here if no cluster has done so."""
    if hasattr(partition, "compute"):
        partition = partition.compute(scheduler="synchronous")
    yield from partition.batches()


def read_blocks(partition: Any) -> Iterator[Block]:
    return map(Block.of, batches(partition))


def count_rows(blocks: Iterable[Any]) -> int:
    return sum(block.rows for block in blocks)


def _index_type(size: int) -> Any:
    return np.min_scalar_type(max(size - 1, 0))


def _cell_bytes(cells: Cells) -> int:
    """With room for the text and parsed values that are cached on first use."""
    return 2 * int(cells.values.nbytes) + 26 * len(cells)
