"""Brings each person's rows together, across tables and partitions, and caps them.

People are dealt into buckets by the hash of their key, and a bucket holds all their descendants.
Siblings are ranked by the hash of their cells, so which rows a cap keeps depends on that person's
rows alone, never on file order or on anyone else.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hushtable import _core
from hushtable.arrays import Integers
from hushtable.curator.blocks import Block, Column, count_rows, read_blocks
from hushtable.curator.pools import Lot, Pool
from hushtable.curator.views import Branch, Reference, View
from hushtable.encoding.cells import folded, hashes, keys_of, positions
from hushtable.errors import InputError

BUCKET_CELLS = 30_000_000

_NOTHING = np.zeros(0, np.int64)

Hashes = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class Kin:
    """One branch's rows in one bucket."""

    block: Block
    parent: int | None
    parent_rows: Integers
    ranks: Integers  # among siblings


@dataclass(frozen=True, eq=False)
class Bucket:
    branches: list[Kin]

    @property
    def nbytes(self) -> int:
        return sum(kin.block.nbytes + 2 * kin.ranks.nbytes for kin in self.branches)


@dataclass(frozen=True)
class _Joint:
    """A `Branch` without its table, which workers do not need."""

    parent: int | None
    foreign_key: int
    parent_key: int
    width: int
    name: str


def gather(pool: Pool, branches: Sequence[Branch]) -> list[Lot]:
    """Lots of `Bucket`s."""
    joints = [
        _Joint(b.parent, b.foreign_key, b.parent_key, len(b.table.names) if b.table else 0, b.name)
        for b in branches
    ]
    read = [
        pool.keep(partial(_read, b.lookups), b.table.partitions) if b.table else []
        for b in branches
    ]
    cells = sum(
        sum(pool.run(count_rows, lots)) * j.width for lots, j in zip(read, joints, strict=True)
    )
    buckets = cells // BUCKET_CELLS + 1

    def deal(lots: list[Lot], key: int) -> list[Lot]:
        return pool.regroup(partial(_split, key, buckets), lots, buckets)

    root_key = joints[1].parent_key if len(joints) > 1 else None
    if root_key is None:
        return pool.keep(_alone, read[0])
    # Every branch gets its person's key as a last column: from the root's own key, from a foreign
    # key to the root, or from its parent's row.
    owned: list[list[Lot]] = []
    for joint, lots in zip(joints, read, strict=True):
        if not joint.parent:
            key = root_key if joint.parent is None else joint.foreign_key
            owned.append(pool.keep(partial(_own, key), lots))
        else:
            sides = deal(lots, joint.foreign_key), deal(owned[joint.parent], joint.parent_key)
            owned.append(pool.keep(partial(_inherit, joint), *sides))
    return pool.keep(partial(_assemble, joints), *(deal(lots, -1) for lots in owned))


def _read(lookups: Mapping[int, pa.Array], partition: Any) -> Iterator[Block]:
    """Without the rows whose key is not in the public table that it refers to."""
    for block in read_blocks(partition):
        for index, valid in lookups.items():
            keys = keys_of(block.columns[index].cells)
            is_kept = np.asarray(keys.is_null()) | (positions(keys, valid) >= 0)
            block = _taken(block, np.flatnonzero(is_kept[block.columns[index].indices]))
        yield block


def _row_keys(column: Column) -> pa.Array:
    return keys_of(column.cells).take(column.indices)


def _taken(block: Block, rows: Integers) -> Block:
    return Block(len(rows), [column.take(rows) for column in block.columns])


def _alone(blocks: Iterable[Block]) -> Iterator[Bucket]:
    return (Bucket([Kin(block, None, _NOTHING, _NOTHING)]) for block in blocks)


def _own(key: int, blocks: Iterable[Block]) -> Iterator[Block]:
    return (Block(block.rows, [*block.columns, block.columns[key]]) for block in blocks)


def _split(key: int, buckets: int, blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if buckets == 1:
            yield block
            continue
        column = block.columns[key]
        homes = (hashes(keys_of(column.cells).fill_null("")) % np.uint64(buckets))[column.indices]
        order = np.argsort(homes, kind="stable")
        for rows in np.split(order, np.searchsorted(homes[order], np.arange(1, buckets))):
            yield Block(len(rows), [_pruned(column.take(rows)) for column in block.columns])


def _pruned(column: Column) -> Column:
    """Without a long list of cells that other pieces use."""
    if len(column.cells) <= len(column.indices) // 8:
        return column
    return Column.of(column.cells.values.take(column.indices))


def _concatenated(lot: Iterable[Block], width: int) -> Block:
    blocks = [block for block in lot if block.rows]
    if len(blocks) == 1:
        return blocks[0]
    if not blocks:
        return Block(0, [Column.of(pa.array([], pa.string()))] * width)

    def join(columns: tuple[Column, ...]) -> Column:
        kind = max((column.cells.values.type for column in columns), key=_type_width)
        distinct = Column.of(pa.concat_arrays([c.cells.values.cast(kind) for c in columns]))
        starts = np.cumsum([0, *(len(column.cells) for column in columns)])
        parts = [
            distinct.indices[start:][c.indices] for start, c in zip(starts, columns, strict=False)
        ]
        return Column(distinct.cells, np.concatenate(parts))

    columns = zip(*(block.columns for block in blocks), strict=True)
    return Block(count_rows(blocks), list(map(join, columns)))


def _type_width(kind: pa.DataType) -> int:
    return int(kind.bit_width) if pa.types.is_primitive(kind) else pa.types.is_large_string(kind)


def _find_parents(child: Column, parent: Column) -> Integers:
    """Each child's parent row, or -1 for an orphan."""
    keys = keys_of(child.cells)
    # Each distinct cell is looked up once, as the first row that holds it.
    firsts = np.full(len(parent.cells), len(parent.indices))
    np.minimum.at(firsts, parent.indices, np.arange(len(parent.indices)))
    used = np.flatnonzero(firsts < len(parent.indices))
    found = np.append(firsts[used], -1)[positions(keys, keys_of(parent.cells).take(used))]
    return np.where(np.asarray(keys.is_null()), -1, found)[child.indices]


def _inherit(joint: _Joint, children: Iterable[Block], parents: Iterable[Block]) -> Iterator[Block]:
    child = _concatenated(children, joint.width)
    parent = _concatenated(parents, joint.parent_key + 1)
    keys = _row_keys(parent.columns[joint.parent_key]).drop_null()
    if len(pc.unique(keys)) < len(keys):
        # Such a row would belong to two people at once, which no cap can bound.
        raise InputError(f"the key that table {joint.name!r} refers to has repeats: make it unique")
    rows = _find_parents(child.columns[joint.foreign_key], parent.columns[joint.parent_key])
    kept = np.flatnonzero(rows >= 0)
    yield Block(len(kept), [*_taken(child, kept).columns, parent.columns[-1].take(rows[kept])])


def _row_hashes(block: Block) -> Hashes:
    mixed = np.zeros(block.rows, np.uint64)
    for column in block.columns:
        mixed += hashes(column.cells.text)[column.indices]
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed


def _ranks(groups: Integers, block: Block) -> Integers:
    """Group -1, of rows with no owner, is a group like the others."""
    return _core.rank_in_groups((groups + 1).astype(np.uint32), _row_hashes(block))


def _assemble(joints: list[_Joint], *lots: Iterable[Block]) -> Iterator[Bucket]:
    blocks = [_concatenated(lot, joint.width + 1) for lot, joint in zip(lots, joints, strict=True)]
    # A person is a key. With no table of people, or with several rows for a key, the first by
    # rank speaks for them.
    people = blocks[0] if joints[0].width else blocks[1]
    owners = _find_parents(people.columns[-1], people.columns[-1])
    is_first = _ranks(owners, people) == 0
    is_keyless = (owners < 0) & bool(joints[0].width)
    root = _taken(people, np.flatnonzero((is_first & (owners >= 0)) | is_keyless))
    branches = [Kin(root, None, _NOTHING, _NOTHING)]
    for joint, block in zip(joints[1:], blocks[1:], strict=True):
        parent_key = branches[joint.parent or 0].block.columns[joint.parent_key]
        rows = _find_parents(block.columns[joint.foreign_key], parent_key)
        block, rows = _taken(block, np.flatnonzero(rows >= 0)), rows[rows >= 0]
        branches.append(Kin(block, joint.parent, rows, _ranks(rows, block)))
    yield Bucket(branches)


def view_blocks(view: View, buckets: Iterable[Bucket]) -> Iterator[Block]:
    for bucket in buckets:
        branch, kin = view.branch, bucket.branches[view.branch]
        # For the viewed branch and each ancestor, its row for each viewed row.
        rows = {branch: np.arange(kin.block.rows)}
        is_kept = np.ones(kin.block.rows, bool)
        caps = list(view.caps)
        while kin.parent is not None:
            is_kept &= kin.ranks[rows[branch]] < caps.pop()
            rows[kin.parent] = kin.parent_rows[rows[branch]]
            branch, kin = kin.parent, bucket.branches[kin.parent]
        rows = {branch: own[is_kept] for branch, own in rows.items()}
        columns = [_column(bucket, name).take(rows[name.branch]) for name in view.columns]
        yield Block(int(is_kept.sum()), columns)


def _column(bucket: Bucket, reference: Reference) -> Any:
    own = bucket.branches[reference.branch].block
    if reference.kind == "column":
        return own.columns[reference.column]
    child = bucket.branches[reference.column if reference.kind == "children" else 1]
    children = np.bincount(child.parent_rows, minlength=own.rows)
    if reference.kind == "children":
        return Column.of(pa.array(children))
    cells, first = child.block.columns[reference.column], own.columns[reference.column]
    values = hashes(folded(cells.cells.text))
    differs = values[cells.indices] != values[first.indices][child.parent_rows]
    varies = np.bincount(child.parent_rows, differs, own.rows) > 0
    return Column.of(pa.array(varies, mask=children < 2))
