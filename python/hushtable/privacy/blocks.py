"""Private rows, a bounded number at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from hushtable.base.arrays import Integers
from hushtable.base.threads import in_threads
from hushtable.features.cells import keys_of, positions
from hushtable.features.dictionary import DictionaryColumn
from hushtable.io.reading.faults import FAULTS, Fault, are_kept

_THREADED_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows. Each name or quantity has their cells, the counts of those, or their codes."""

    rows: int
    columns: Mapping[Any, Any]

    def take(self, rows: Integers) -> "Block":
        """`rows` are in order, with no repeats."""
        if len(rows) == self.rows:
            return self
        return Block(len(rows), {name: own.take(rows) for name, own in self.columns.items()})

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())


def read_blocks(
    names: Sequence[str], lookups: Mapping[str, pa.Array], partition: Any
) -> Iterator[tuple[Block, Any]]:
    """A partition's rows, with those that are to be dropped, and each one's `Fault`."""
    for batch in partition.batches(names, with_faults=True):
        run = in_threads if len(batch) * len(names) > _THREADED_CELLS else map
        columns = dict(
            zip(names, run(DictionaryColumn.of, batch.columns[: len(names)]), strict=True)
        )
        has_faults = FAULTS in batch.column_names
        faults = np.asarray(batch[FAULTS]) if has_faults else np.zeros(len(batch), np.uint8)
        for name, valid in lookups.items():
            keys = keys_of(columns[name].cells)
            is_unlisted = np.asarray(keys.is_valid()) & (positions(keys, valid) < 0)
            is_unlisted = is_unlisted[columns[name].indices] & are_kept(faults)
            faults = np.where(is_unlisted, np.uint8(Fault.UNLISTED_KEY), faults)
        yield Block(len(batch), columns), faults


def count_rows(blocks: Iterable[Block]) -> int:
    return sum(block.rows for block in blocks)
