"""Brings each person's rows into one bucket, across tables and partitions.

People are dealt into buckets by the hash of their key. While they travel, a table's rows have two
more columns: each one's `Fault`, and the key of the person who owns it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from hushtable.base.arrays import Integers
from hushtable.errors import InputError
from hushtable.features.cells import Cells, hashes, keys_of, positions
from hushtable.io.reading.faults import Fault, are_kept
from hushtable.privacy.blocks import Block, DictionaryColumn, count_rows, read_lines
from hushtable.privacy.executors import Executor, Shard
from hushtable.privacy.views import Branch

BUCKET_CELLS = 30_000_000
FAULT, OWNER = -2, -1


@dataclass(frozen=True)
class Joint:
    """A `Branch` without its table, which workers do not need."""

    parent: int | None
    foreign_key: int
    parent_key: int
    width: int
    name: str
    keeps_keyless: bool

    @classmethod
    def of(cls, branch: Branch) -> "Joint":
        width = len(branch.table.names) if branch.table else 0
        keys = branch.foreign_key, branch.parent_key
        return cls(branch.parent, *keys, width, branch.name, branch.keeps_keyless)


def deal_by_person(executor: Executor, branches: Sequence[Branch]) -> list[list[Shard]]:
    """For each branch, a lot for each bucket."""
    joints = list(map(Joint.of, branches))
    root_key = joints[1].parent_key if len(joints) > 1 else None
    read = []
    for branch in branches:
        key = root_key if branch.parent is None else branch.foreign_key
        table = branch.table
        job = partial(_read, table.names if table else (), branch.lookups, key)
        read.append(executor.keep(job, table.partitions) if table else [])
    cells = sum(
        sum(executor.run(count_rows, shards)) * joint.width
        for shards, joint in zip(read, joints, strict=True)
    )
    buckets = cells // BUCKET_CELLS + 1

    def deal(shards: list[Shard], key: int) -> list[Shard]:
        return executor.regroup(partial(_split, key, buckets), shards, buckets)

    owned: list[list[Shard]] = []
    for index, (joint, shards) in enumerate(zip(joints, read, strict=True)):
        has_children = any(other.parent == index for other in joints)
        # A leaf under the person already has their key, and meets them in the bucket.
        if joint.parent is not None and (joint.parent or has_children):
            sides = deal(shards, joint.foreign_key), deal(owned[joint.parent], joint.parent_key)
            shards = executor.keep(partial(_inherit, joint, joints[joint.parent].width), *sides)
        owned.append(shards)
    return [deal(shards, OWNER) for shards in owned]


def faults_of(block: Block) -> Any:
    column = block.columns[FAULT]
    return np.asarray(column.cells.values).astype(np.uint8)[column.indices]


def _tagged(columns: Sequence[DictionaryColumn], faults: Any, owners: DictionaryColumn) -> Block:
    marks = DictionaryColumn(Cells(pa.array(range(len(Fault)))), faults.astype(np.uint8))
    return Block(len(faults), [*columns, marks, owners])


def _no_keys(rows: int) -> DictionaryColumn:
    return DictionaryColumn(Cells(pa.nulls(1, pa.large_string())), np.zeros(rows, np.uint8))


def _read(
    names: Sequence[str], lookups: Mapping[int, pa.Array], key: int | None, partition: Any
) -> Iterator[Block]:
    for block, faults in read_lines(names, partition):
        for index, valid in lookups.items():
            keys = keys_of(block.columns[index].cells)
            is_unlisted = np.asarray(keys.is_valid()) & (positions(keys, valid) < 0)
            is_unlisted = is_unlisted[block.columns[index].indices] & are_kept(faults)
            faults = np.where(is_unlisted, Fault.UNLISTED_KEY, faults)
        yield _tagged(
            block.columns, faults, _no_keys(block.rows) if key is None else block.columns[key]
        )


def _split(key: int, buckets: int, blocks: Iterable[Block]) -> Iterator[Block]:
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
            yield Block(len(rows), [_pruned(column.take(rows)) for column in block.columns])


def _pruned(column: DictionaryColumn) -> DictionaryColumn:
    """Without a long list of cells that other pieces use."""
    if len(column.cells) <= len(column.indices) // 8:
        return column
    is_used = np.zeros(len(column.cells), bool)
    is_used[column.indices] = True
    return DictionaryColumn.indexed(
        column.cells.take(np.flatnonzero(is_used)), (np.cumsum(is_used) - 1)[column.indices]
    )


def concatenated(shard: Iterable[Block], width: int) -> Block:
    blocks = [block for block in shard if block.rows]
    if len(blocks) == 1:
        return blocks[0]
    if not blocks:
        return _tagged([_no_keys(0)] * width, np.zeros(0), _no_keys(0))

    def join(columns: tuple[DictionaryColumn, ...]) -> DictionaryColumn:
        distinct = DictionaryColumn.indexed(
            *Cells.joined([column.cells for column in columns]).distinct()
        )
        starts = np.cumsum([0, *(len(column.cells) for column in columns)])
        parts = [
            distinct.indices[start:][c.indices] for start, c in zip(starts, columns, strict=False)
        ]
        return DictionaryColumn(distinct.cells, np.concatenate(parts))

    columns = zip(*(block.columns for block in blocks), strict=True)
    return Block(count_rows(blocks), list(map(join, columns)))


def find_rows(keys: DictionaryColumn, among: DictionaryColumn) -> Integers:
    """For each row, the first row of `among` with the same key, or -1."""
    own = keys_of(keys.cells)
    # Each distinct cell is looked up once, as the first row that holds it.
    firsts = np.full(len(among.cells), len(among.indices))
    np.minimum.at(firsts, among.indices, np.arange(len(among.indices)))
    used = np.flatnonzero(firsts < len(among.indices))
    used = used[np.argsort(firsts[used], kind="stable")]
    theirs = own if among.cells is keys.cells else keys_of(among.cells)
    found = np.append(firsts[used], -1)[positions(own, theirs.take(used))]
    return np.where(np.asarray(own.is_null()), -1, found)[keys.indices]


def _inherit(
    joint: Joint, parent_width: int, children: Iterable[Block], parents: Iterable[Block]
) -> Iterator[Block]:
    """The children with their parents' owners. One whose parent is dropped is an orphan."""
    child, parent = concatenated(children, joint.width), concatenated(parents, parent_width)
    is_kept = are_kept(faults_of(parent))
    order, kept = np.argsort(~is_kept, kind="stable"), int(is_kept.sum())
    keys, owners = (parent.columns[column].take(order) for column in (joint.parent_key, OWNER))
    firsts, people = find_rows(keys, keys)[:kept], find_rows(owners, owners)
    if ((firsts >= 0) & (people[firsts] != people[:kept])).any():
        # Their children would belong to two people at once, which no cap can bound.
        raise InputError(
            f"two people own rows with one key, in the table that {joint.name!r} refers to: "
            "make that key unique"
        )
    rows = find_rows(child.columns[joint.foreign_key], keys)
    faults = faults_of(child)
    faults[are_kept(faults) & ((rows < 0) | (rows >= kept))] = Fault.ORPHAN
    if joint.parent:
        with_null = pa.concat_arrays([keys_of(owners.cells), pa.nulls(1, pa.large_string())])
        places = np.append(owners.indices, len(owners.cells))[rows]
        owners = DictionaryColumn.indexed(Cells(with_null), places)
    else:
        owners = child.columns[OWNER]
    yield _tagged(child.columns[:FAULT], faults, owners)
