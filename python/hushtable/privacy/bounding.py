"""Bounds each person's contribution: ranks their rows, so that a view can keep the first few.

Siblings are ranked by the hash of their cells, so which rows a cap keeps depends on that person's
rows alone, never on file order or on anyone else. With caps (2, 3), a person who has five orders
keeps two, and of each of those orders' items, three: at most six items in all.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hushtable import _core
from hushtable.base.arrays import Integers
from hushtable.features.cells import Cells, hashes
from hushtable.features.dictionary import DictionaryColumn
from hushtable.io.reading.faults import Fault, are_kept
from hushtable.io.storage import Storage
from hushtable.privacy.blocks import Block, read_blocks
from hushtable.privacy.executors import Executor, Shard
from hushtable.privacy.join import OWNER, concatenated, deal_by_person, faults_of, find_rows
from hushtable.privacy.views import PrivateTable, View

Hashes = NDArray[np.uint64]
GROUP = "group"  # among the quantities of a block, the number of each row's group


@dataclass(frozen=True, eq=False)
class RankedRows:
    """One table's rows in one bucket. Those of the root have no parents and no ranks."""

    block: Block
    parent: int | None = None
    parent_rows: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    ranks: Integers = field(default_factory=lambda: np.zeros(0, np.int64))  # among siblings


@dataclass(frozen=True, eq=False)
class Bucket:
    """Some people, with all their rows."""

    tables: list[RankedRows]
    faults: Integers  # for each table that was read, how many people have each `Fault`

    @property
    def nbytes(self) -> int:
        return sum(own.block.nbytes + 2 * own.ranks.nbytes for own in self.tables)


@dataclass(frozen=True, eq=False)
class _Rows:
    """A table of a bucket, as quantities read it."""

    bucket: Bucket
    index: int

    def __len__(self) -> int:
        return self.bucket.tables[self.index].block.rows

    def cells(self, column: str) -> DictionaryColumn:
        cells: DictionaryColumn = self.bucket.tables[self.index].block.columns[column]
        return cells

    def parents(self) -> tuple["_Rows", Integers]:
        own = self.bucket.tables[self.index]
        return self.table(own.parent or 0), own.parent_rows

    def table(self, index: int) -> "_Rows":
        return _Rows(self.bucket, index)


def read_people(executor: Executor, tables: Sequence[PrivateTable]) -> list[Shard]:
    """Shards of `Bucket`s."""
    root, outlines = tables[0], [own.without_rows() for own in tables]
    if root.table and len(tables) == 1:
        return executor.keep(
            partial(_each_row, root.table.names, root.lookups), root.table.partitions
        )
    job = _tree if root.table else _people_and_rows
    return executor.keep(partial(job, outlines), *deal_by_person(executor, tables))


def count_faults(buckets: Iterable[Bucket]) -> Integers | int:
    return sum(bucket.faults for bucket in buckets)


def view_blocks(view: View, buckets: Iterable[Bucket]) -> Iterator[Block]:
    """The view's quantities, read from whole people, for the rows within its caps and groups."""
    for bucket in buckets:
        rows = _Rows(bucket, view.table)
        columns: dict[Any, Any] = {quantity: quantity.read(rows) for quantity in view.quantities}
        caps, own = list(view.caps), bucket.tables[view.table]
        places: Any = slice(None)
        is_kept = np.ones(len(rows), bool)
        if view.groups:
            keys, listed = columns[view.groups[0]], view.groups[1]
            columns[GROUP] = listed.classify(keys.cells)[keys.indices]
            is_kept = columns[GROUP] < view.group_count
        while own.parent is not None:
            is_kept &= own.ranks[places] < caps.pop()
            places, own = own.parent_rows[places], bucket.tables[own.parent]
        block = Block(len(rows), columns)
        yield block if is_kept.all() else block.take(np.flatnonzero(is_kept))


def _row_hashes(block: Block, outline: PrivateTable) -> Hashes:
    mixed = np.zeros(block.rows, np.uint64)
    for name, storage in zip(outline.names, outline.storages, strict=True):
        column = block.columns[name]
        mix(mixed, _cell_hashes(column.cells, storage)[column.indices])
    return mixed


def mix(mixed: Hashes, more: NDArray[Any]) -> None:
    """SplitMix64's finaliser. A weaker mix ranks two values in one order for most people."""
    mixed += more
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)


def _cell_hashes(cells: Cells, storage: Storage) -> Hashes:
    """Different for any cells that a quantity can tell apart, so that file order breaks no tie."""
    if storage.kind in ("text", "untyped"):
        text = cells.values.cast(pa.large_string())
        return hashes(text.fill_null("")) + np.asarray(text.is_null(), np.uint64)
    if storage.kind == "real" and storage.form != "decimal":
        return (cells.numbers(False, 0) + 0.0).view(np.uint64)  # spelling them out is slow
    return hashes(cells.text)


def _ranks(groups: Integers, row_hashes: Hashes) -> Integers:
    return _core.rank_in_groups(groups.astype(np.uint32), row_hashes)


def _people(block: Block) -> tuple[Integers, Any]:
    """Each row's person as the number of one of their rows, and which rows have no key. Each of
    those is a person of its own."""
    people = find_rows(block.columns[OWNER], block.columns[OWNER])
    return np.where(people < 0, np.arange(block.rows), people), people < 0


def _count_faults(faults: Any, people: Integers, row_hashes: Hashes) -> Integers:
    """The fault of each person's first row by rank."""
    # Where no row has a fault, any row gives the same answer.
    is_first = _ranks(people, row_hashes) == 0 if faults.any() else people == np.arange(len(people))
    return np.bincount(faults[is_first], minlength=len(Fault))


def _orphaned(faults: Any, is_orphan: Any) -> Any:
    return np.where(is_orphan & are_kept(faults), Fault.ORPHAN, faults)


def _each_row(
    names: Sequence[str], lookups: Mapping[str, pa.Array], partition: Any
) -> Iterator[Bucket]:
    """One table, in which each row is a person."""
    for block, faults in read_blocks(names, lookups, partition):
        counts = np.zeros(len(Fault), np.int64)
        _core.tally(faults, counts)
        if counts[Fault.TOTAL :].any():
            block = block.take(np.flatnonzero(are_kept(faults)))
        yield Bucket([RankedRows(block)], counts[None])


def _people_and_rows(
    outlines: list[PrivateTable], _: object, shard: Iterable[Block]
) -> Iterator[Bucket]:
    """One table. A person is a key, and their first row by rank speaks for them."""
    block = concatenated(shard, outlines[1])
    (people, is_keyless), row_hashes = _people(block), _row_hashes(block, outlines[1])
    faults = _orphaned(faults_of(block), is_keyless & (not outlines[1].keeps_keyless))
    counts = _count_faults(faults, people, row_hashes)
    kept = np.flatnonzero(are_kept(faults))
    numbers = np.zeros(block.rows, np.int64)
    block, people = block.take(kept), people[kept]
    ranks = _ranks(people, row_hashes[kept])
    firsts = np.flatnonzero(ranks == 0)
    numbers[people[firsts]] = np.arange(len(firsts))
    root = RankedRows(block.take(firsts))
    yield Bucket([root, RankedRows(block, 0, numbers[people], ranks)], counts[None])


def _tree(outlines: list[PrivateTable], *shards: Iterable[Block]) -> Iterator[Bucket]:
    """Linked tables. Of several rows with one key, the first by hash is the one referred to."""
    tables: list[RankedRows] = []
    counts: list[Integers] = []
    kept_hashes: list[Hashes] = []
    for outline, shard in zip(outlines, shards, strict=True):
        block = concatenated(shard, outline)
        people, faults, row_hashes = (
            _people(block)[0],
            faults_of(block),
            _row_hashes(block, outline),
        )
        if outline.parent is None:
            kept = np.flatnonzero(are_kept(faults))
            kept = kept[_ranks(people[kept], row_hashes[kept]) == 0]
            tables.append(RankedRows(block.take(kept)))
        else:
            order = np.argsort(kept_hashes[outline.parent])
            keys = tables[outline.parent].block.columns[outline.parent_key].take(order)
            rows = np.append(order, -1)[find_rows(block.columns[outline.foreign_key], keys)]
            faults = _orphaned(faults, rows < 0)
            kept = np.flatnonzero(are_kept(faults))
            ranks = _ranks(rows[kept], row_hashes[kept])
            tables.append(RankedRows(block.take(kept), outline.parent, rows[kept], ranks))
        counts.append(_count_faults(faults, people, row_hashes))
        kept_hashes.append(row_hashes[kept])
    yield Bucket(tables, np.array(counts))
