"""Exact answers about single columns, from each block's counts of its distinct cells."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable import _core
from hushtable.base.arrays import Integers
from hushtable.features.bucketizers import Bucketizer, Keys
from hushtable.features.cells import Cells, hashes, positions
from hushtable.features.quantities import Quantity
from hushtable.features.scale import Scale
from hushtable.privacy.blocks import Block, count_rows
from hushtable.privacy.bounding import Bucket, view_blocks
from hushtable.privacy.executors import Executor, Shard
from hushtable.privacy.views import View

# For each column: its text keys and its number keys.
KeyLists = dict[Quantity, list[pa.Array]]


@dataclass(frozen=True, eq=False)
class CellCounts:
    cells: Cells
    counts: Integers

    @property
    def nbytes(self) -> int:
        return self.counts.nbytes + self.cells.nbytes


class ValueCounts:
    def __init__(self, executor: Executor, people: list[Shard], view: View) -> None:
        self._executor = executor
        self._shards = executor.keep(partial(_count_cells, view), people)
        self.rows = sum(executor.run(count_rows, self._shards))

    def _total(self, job: Any, sizes: Iterable[int]) -> list[Integers]:
        totals = [np.zeros(size, np.int64) for size in sizes]
        for results in self._executor.run(partial(_each, job), self._shards):
            for tables in results:
                for total, table in zip(totals, tables, strict=True):
                    total += table
        return totals

    def histograms(self, bucketizers: Mapping[Quantity, Bucketizer]) -> list[Integers]:
        sizes = (bucketizer.classes for bucketizer in bucketizers.values())
        return self._total(partial(_histograms, bucketizers), sizes)

    def distinct(self, columns: Mapping[Quantity, Scale | None], one_in: int) -> list[Integers]:
        """How many different cells have a hash that `one_in` divides. A row adds at most one."""
        seen = [np.zeros(0, np.uint64) for _ in columns]
        for results in self._executor.run(
            partial(_each, partial(_hashes, columns, one_in)), self._shards
        ):
            for found in results:
                seen = list(map(np.union1d, seen, found))
        return [np.array([len(values)]) for values in seen]

    def frequent(
        self, queries: Mapping[Quantity, Keys], floor: int
    ) -> list[tuple[list[Any], Integers]]:
        """Each column's keys that have at least `floor` rows, sorted by value, with their counts.

        Such a key has at least its overall share of some block, so a first pass that looks only
        for those finds them all in bounded memory.
        """
        keys: KeyLists = {
            c: [pa.array([], pa.large_string()), pa.array([], pa.float64())] for c in queries
        }
        job = partial(_candidates, queries, (floor - 0.5) / max(self.rows, 1))
        for results in self._executor.run(partial(_each, job), self._shards):
            for found in results:
                for column, lists in keys.items():
                    pairs = zip(lists, found[column], strict=True)
                    keys[column] = [pc.unique(pa.concat_arrays(pair)) for pair in pairs]
        keys = {column: [part.sort() for part in lists] for column, lists in keys.items()}
        sizes = (sum(map(len, lists)) for lists in keys.values())
        totals = self._total(partial(_key_counts, queries, keys), sizes)
        found_keys = []
        for (text, numbers), counts in zip(keys.values(), totals, strict=True):
            is_kept = counts >= floor
            kept = text.filter(is_kept[: len(text)]), numbers.filter(is_kept[len(text) :])
            found_keys.append((list(kept), counts[is_kept]))
        return found_keys


def _count_cells(view: View, buckets: Iterable[Bucket]) -> Iterator[Block]:
    for block in view_blocks(view, buckets):
        counted = {}
        for quantity in view.quantities:
            column = block.columns[quantity]
            counted[quantity] = CellCounts(column.cells, np.zeros(len(column.cells), np.int64))
            _core.tally(column.indices, counted[quantity].counts)
        yield Block(block.rows, counted)


def _each(job: Any, blocks: Iterable[Block]) -> list[Any]:
    return list(map(job, blocks))


def _sum_by(classes: Integers, counted: CellCounts, size: int) -> Integers:
    """A block has far fewer than 2^53 rows, so these float sums are exact. Class -1 is dropped."""
    return np.bincount(classes + 1, counted.counts, size + 1)[1:].astype(np.int64)


def _histograms(bucketizers: Mapping[Quantity, Bucketizer], block: Block) -> list[Integers]:
    return [
        _sum_by(
            bucketizer.classify(block.columns[column].cells),
            block.columns[column],
            bucketizer.classes,
        )
        for column, bucketizer in bucketizers.items()
    ]


def _hashes(columns: Mapping[Quantity, Scale | None], one_in: int, block: Block) -> list[Any]:
    def used(counted: CellCounts, scale: Scale | None) -> Any:
        if scale is None:
            return hashes(counted.cells.text)[counted.counts > 0]
        ticks = scale.read(counted.cells)
        # Spelling numbers out would be slow, so their bits are mixed as in SplitMix64.
        bits = ticks[(counted.counts > 0) & ~np.isnan(ticks)].view(np.uint64)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(factor)
        return bits ^ (bits >> np.uint64(31))

    found = (used(block.columns[column], scale) for column, scale in columns.items())
    return [values[values % np.uint64(one_in) == 0] for values in found]


def _candidates(queries: Mapping[Quantity, Keys], share: float, block: Block) -> KeyLists:
    def common(keys: pa.Array, counted: CellCounts) -> pa.Array:
        encoded = pc.dictionary_encode(keys)
        classes = np.asarray(encoded.indices.fill_null(-1)).astype(np.int64)
        counts = _sum_by(classes, counted, len(encoded.dictionary))
        return encoded.dictionary.filter(counts > share * block.rows)

    return {
        column: [
            common(keys, block.columns[column]) for keys in query.keys(block.columns[column].cells)
        ]
        for column, query in queries.items()
    }


def _key_counts(queries: Mapping[Quantity, Keys], keys: KeyLists, block: Block) -> list[Integers]:
    def count(column: Quantity) -> Integers:
        counted = block.columns[column]
        pairs = zip(queries[column].keys(counted.cells), keys[column], strict=True)
        return np.concatenate(
            [_sum_by(positions(own, among), counted, len(among)) for own, among in pairs]
        )

    return list(map(count, queries))
