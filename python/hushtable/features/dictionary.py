"""A column in compact form: its distinct cells, and an index for each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable import _core
from hushtable.base.arrays import Codes, Indices
from hushtable.features.cells import Cells

_PROBE = 4096  # rows that are looked at to tell whether a column repeats itself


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
        if pa.types.is_floating(array.type) and len(pc.unique(array[:_PROBE])) > 0.99 * _PROBE:
            # Hashing costs more than it saves where numbers hardly repeat.
            return cls(Cells(array), np.arange(len(array), dtype=_index_type(len(array))))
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

    def mapped(self, table: Codes) -> Indices:
        """`table`'s entry for each row, in the narrowest type."""
        codes = np.empty(len(self.indices), np.uint16)
        _core.encode(self.indices, table, codes)
        return codes.astype(np.uint8) if table.max(initial=0) < 256 else codes

    @property
    def nbytes(self) -> int:
        return self.indices.nbytes + self.cells.nbytes


def _index_type(size: int) -> Any:
    return np.min_scalar_type(max(size - 1, 0))
