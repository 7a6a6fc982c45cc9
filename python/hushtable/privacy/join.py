"""Brings each person's rows into one bucket, across tables and partitions.

People are dealt into buckets by the hash of their key. While they travel, a table's rows have two
more columns: each one's `Fault`, and the key of the person who owns it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from hushtable.base.arrays import Integers
from hushtable.errors import InputError
from hushtable.features.cells import Cells, hashes, keys_of, positions
from hushtable.features.dictionary import DictionaryColumn
from hushtable.io.reading.faults import Fault, are_kept
from hushtable.privacy.blocks import Block, count_rows, read_blocks
from hushtable.privacy.executors import Executor, Shard
from hushtable.privacy.views import PrivateTable

BUCKET_CELLS = 30_000_000
# Numbers, so that no column can have these names.
FAULT, OWNER = 0, 1


def deal_by_person(executor: Executor, tables: Sequence[PrivateTable]) -> list[list[Shard]]:
    """For each of two or more tables, a shard for each bucket."""
    outlines, read = [own.without_rows() for own in tables], []
    for own, outline in zip(tables, outlines, strict=True):
        key = outlines[1].parent_key if own.parent is None else own.foreign_key
        job = partial(_read, outline.names, own.lookups, key)
        read.append(executor.keep(job, own.table.partitions) if own.table else [])
    cells = sum(
        sum(executor.run(count_rows, shards)) * len(outline.names)
        for shards, outline in zip(read, outlines, strict=True)
    )
    buckets = cells // BUCKET_CELLS + 1

    def deal(shards: list[Shard], key: str | int) -> list[Shard]:
        return executor.regroup(partial(_split, key, buckets), shards, buckets)

    owned: list[list[Shard]] = []
    for index, (outline, shards) in enumerate(zip(outlines, read, strict=True)):
        has_children = any(other.parent == index for other in outlines)
        # A leaf under the person already has their key, and meets them in the bucket.
        if outline.parent is not None and (outline.parent or has_children):
            sides = (
                deal(shards, outline.foreign_key),
                deal(owned[outline.parent], outline.parent_key),
            )
            shards = executor.keep(partial(_inherit, outline, outlines[outline.parent]), *sides)
        owned.append(shards)
    return [deal(shards, OWNER) for shards in owned]


def faults_of(block: Block) -> Any:
    column = block.columns[FAULT]
    return np.asarray(column.cells.values).astype(np.uint8)[column.indices]


def _tagged(block: Block, faults: Any, owners: DictionaryColumn) -> Block:
    marks = DictionaryColumn(Cells(pa.array(range(len(Fault)))), faults)
    return Block(block.rows, {**block.columns, FAULT: marks, OWNER: owners})


def _read(
    names: Sequence[str], lookups: Mapping[str, pa.Array], key: str, partition: Any
) -> Iterator[Block]:
    for block, faults in read_blocks(names, lookups, partition):
        yield _tagged(block, faults, block.columns[key])


def _split(key: str | int, buckets: int, blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if buckets == 1:
            yield block
            continue
        column = block.columns[key]
        keys = keys_of(column.cells)
        homes = hashes(keys.fill_null(""))[column.indices]
        # Rows with no key need not meet, and there may be too many for one bucket.
        keyless = np.flatnonzero(np.asarray(keys.is_null())[column.indices])
        homes[keyless] = keyless
        homes %= np.uint64(buckets)
        order = np.argsort(homes, kind="stable")
        for rows in np.split(order, np.searchsorted(homes[order], np.arange(1, buckets))):
            yield Block(
                len(rows), {name: _pruned(own.take(rows)) for name, own in block.columns.items()}
            )


def _pruned(column: DictionaryColumn) -> DictionaryColumn:
    """Without a long list of cells that other pieces use."""
    if len(column.cells) <= len(column.indices) // 8:
        return column
    is_used = np.zeros(len(column.cells), bool)
    is_used[column.indices] = True
    return DictionaryColumn.indexed(
        column.cells.take(np.flatnonzero(is_used)), (np.cumsum(is_used) - 1)[column.indices]
    )


def concatenated(shard: Iterable[Block], outline: PrivateTable) -> Block:
    blocks = [block for block in shard if block.rows]
    if len(blocks) == 1:
        return blocks[0]
    if not blocks:
        empty = DictionaryColumn(Cells(pa.nulls(1, pa.large_string())), np.zeros(0, np.uint8))
        return _tagged(Block(0, dict.fromkeys(outline.names, empty)), empty.indices, empty)

    def join(name: str | int) -> DictionaryColumn:
        columns = [block.columns[name] for block in blocks]
        cells = Cells.joined([column.cells for column in columns])
        distinct = DictionaryColumn.indexed(*cells.distinct())
        starts = np.cumsum([0, *(len(column.cells) for column in columns)])
        parts = [
            distinct.indices[start:][c.indices] for start, c in zip(starts, columns, strict=False)
        ]
        return DictionaryColumn(distinct.cells, np.concatenate(parts))

    return Block(count_rows(blocks), {name: join(name) for name in blocks[0].columns})


def find_rows(keys: DictionaryColumn, among: DictionaryColumn) -> Integers:
    """For each row, the first row of `among` with the same key, or -1."""
    own, theirs = keys.cells.values, among.cells.values
    # Integers of one type are equal just where their spellings are.
    if own.type != theirs.type or not pa.types.is_integer(own.type):
        own = keys_of(keys.cells)
        theirs = own if among.cells is keys.cells else keys_of(among.cells)
    # Each distinct cell is looked up once, as the first row that holds it.
    firsts = np.full(len(among.cells), len(among.indices))
    np.minimum.at(firsts, among.indices, np.arange(len(among.indices)))
    used = np.flatnonzero(firsts < len(among.indices))
    used = used[np.argsort(firsts[used], kind="stable")]
    found = np.append(firsts[used], -1)[positions(own, theirs.take(used))]
    return np.where(np.asarray(own.is_null()), -1, found)[keys.indices]


def _inherit(
    outline: PrivateTable, above: PrivateTable, children: Iterable[Block], parents: Iterable[Block]
) -> Iterator[Block]:
    """The children with their parents' owners. One whose parent is dropped is an orphan."""
    child, parent = concatenated(children, outline), concatenated(parents, above)
    is_kept = are_kept(faults_of(parent))
    order, kept = np.argsort(~is_kept, kind="stable"), int(is_kept.sum())
    keys, owners = (parent.columns[column].take(order) for column in (outline.parent_key, OWNER))
    firsts, people = find_rows(keys, keys)[:kept], find_rows(owners, owners)
    if ((firsts >= 0) & (people[firsts] != people[:kept])).any():
        # Their children would belong to two people at once, which no cap can bound.
        raise InputError(
            f"two people own rows with one key, in the table that {outline.name!r} refers to: "
            "make that key unique"
        )
    rows = find_rows(child.columns[outline.foreign_key], keys)
    faults = faults_of(child)
    faults[are_kept(faults) & ((rows < 0) | (rows >= kept))] = Fault.ORPHAN
    if outline.parent:
        with_null = pa.concat_arrays([keys_of(owners.cells), pa.nulls(1, pa.large_string())])
        places = np.append(owners.indices, len(owners.cells))[rows]
        owners = DictionaryColumn.indexed(Cells(with_null), places)
    else:
        owners = child.columns[OWNER]
    yield _tagged(child, faults, owners)
