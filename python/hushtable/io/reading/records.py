"""Records that the core has split, from a text file or a sheet, as Arrow tables."""

from abc import abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from hushtable.base.arrays import Integers
from hushtable.io.reading.faults import FAULTS
from hushtable.io.reading.header import Header
from hushtable.io.reading.options import ReadOptions
from hushtable.io.reading.table import Partition, Table
from hushtable.io.storage import Storage


@dataclass(frozen=True, eq=False)
class RecordPartition(Partition):
    """The records under a header. Every cell is text."""

    path: Path
    options: ReadOptions
    header: Header
    labels: Sequence[str]

    @abstractmethod
    def split(self, wanted: list[int]) -> Iterator[Any]:
        """The core's records, with the columns at these positions."""

    def read(self, columns: list[str]) -> Generator[pa.Table]:
        for cells, faults, _ in self.split(list(self.positions(columns).values())):
            yield pa.table([*(_array(*own) for own in cells), faults], [*columns, FAULTS])

    def as_table(self) -> Table:
        return Table(self.names, (Storage(),) * len(self.names), [self], self.header, self.options)


def widths_and_cells(records: Iterable[Any]) -> Iterator[tuple[Integers, pa.Array]]:
    """Of records that were split for one column."""
    return ((widths, _array(*column)) for (column,), _, widths in records)


def _array(offsets: Any, text: Any, indices: Any) -> pa.Array:
    cells = pa.LargeStringArray.from_buffers(
        len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text)
    )
    return pa.DictionaryArray.from_arrays(indices, cells, safe=False)
