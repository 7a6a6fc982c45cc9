"""Ranks each person's rows, so that a view can keep the first few.

Siblings are ranked by the hash of their cells, so which rows a cap keeps depends on that person's
rows alone, never on file order or on anyone else.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hushtable import _core
from hushtable.base.arrays import Integers
from hushtable.features.cells import folded, hashes
from hushtable.io.reading.faults import Fault, are_kept
from hushtable.privacy.blocks import Block, DictionaryColumn
from hushtable.privacy.executors import Executor, Shard
from hushtable.privacy.join import (
    FAULT,
    OWNER,
    Joint,
    concatenated,
    deal_by_person,
    faults_of,
    find_rows,
)
from hushtable.privacy.views import Branch, Reference, View

_NOTHING = np.zeros(0, np.int64)

Hashes = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class ChildRows:
    """One branch's rows in one bucket."""

    block: Block
    parent: int | None
    parent_rows: Integers
    ranks: Integers  # among siblings


@dataclass(frozen=True, eq=False)
class Bucket:
    branches: list[ChildRows]
    faults: Integers  # for each table, how many people have each `Fault`

    @property
    def nbytes(self) -> int:
        return sum(
            child_rows.block.nbytes + 2 * child_rows.ranks.nbytes for child_rows in self.branches
        )


def gather(executor: Executor, branches: Sequence[Branch]) -> list[Shard]:
    """Lots of `Bucket`s."""
    joints = list(map(Joint.of, branches))
    job = _people_and_rows if branches[0].table is None else _tree
    return executor.keep(partial(job, joints), *deal_by_person(executor, branches))


def _row_hashes(block: Block) -> Hashes:
    mixed = np.zeros(block.rows, np.uint64)
    for column in block.columns[:FAULT]:
        mixed += hashes(column.cells.text)[column.indices]
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed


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


def _people_and_rows(joints: list[Joint], _: object, shard: Iterable[Block]) -> Iterator[Bucket]:
    """One table. A person is a key, and their first row by rank speaks for them."""
    block = concatenated(shard, joints[1].width)
    (people, is_keyless), row_hashes = _people(block), _row_hashes(block)
    faults = _orphaned(faults_of(block), is_keyless & (not joints[1].keeps_keyless))
    counts = _count_faults(faults, people, row_hashes)
    kept = np.flatnonzero(are_kept(faults))
    numbers = np.zeros(block.rows, np.int64)
    block, people = block.take(kept), people[kept]
    ranks = _ranks(people, row_hashes[kept])
    firsts = np.flatnonzero(ranks == 0)
    numbers[people[firsts]] = np.arange(len(firsts))
    root = ChildRows(block.take(firsts), None, _NOTHING, _NOTHING)
    yield Bucket([root, ChildRows(block, 0, numbers[people], ranks)], counts[None])


def _tree(joints: list[Joint], *shards: Iterable[Block]) -> Iterator[Bucket]:
    """Linked tables. Of several rows with one key, the first by hash is the one referred to."""
    branches: list[ChildRows] = []
    counts: list[Integers] = []
    kept_hashes: list[Hashes] = []
    for joint, shard in zip(joints, shards, strict=True):
        block = concatenated(shard, joint.width)
        people, faults, row_hashes = _people(block)[0], faults_of(block), _row_hashes(block)
        if joint.parent is None:
            kept = np.flatnonzero(are_kept(faults))
            kept = kept[_ranks(people[kept], row_hashes[kept]) == 0]
            branches.append(ChildRows(block.take(kept), None, _NOTHING, _NOTHING))
        else:
            order = np.argsort(kept_hashes[joint.parent])
            keys = branches[joint.parent].block.columns[joint.parent_key].take(order)
            rows = np.append(order, -1)[find_rows(block.columns[joint.foreign_key], keys)]
            faults = _orphaned(faults, rows < 0)
            kept = np.flatnonzero(are_kept(faults))
            ranks = _ranks(rows[kept], row_hashes[kept])
            branches.append(ChildRows(block.take(kept), joint.parent, rows[kept], ranks))
        counts.append(_count_faults(faults, people, row_hashes))
        kept_hashes.append(row_hashes[kept])
    yield Bucket(branches, np.array(counts))


def view_blocks(view: View, buckets: Iterable[Bucket]) -> Iterator[Block]:
    for bucket in buckets:
        branch, child_rows = view.branch, bucket.branches[view.branch]
        # For the viewed branch and each ancestor, its row for each viewed row.
        rows = {branch: np.arange(child_rows.block.rows)}
        is_kept = np.ones(child_rows.block.rows, bool)
        caps = list(view.caps)
        while child_rows.parent is not None:
            is_kept &= child_rows.ranks[rows[branch]] < caps.pop()
            rows[child_rows.parent] = child_rows.parent_rows[rows[branch]]
            branch, child_rows = child_rows.parent, bucket.branches[child_rows.parent]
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
        return DictionaryColumn.of(pa.array(children))
    cells, first = child.block.columns[reference.column], own.columns[reference.column]
    values = hashes(folded(cells.cells.text))
    differs = values[cells.indices] != values[first.indices][child.parent_rows]
    varies = np.bincount(child.parent_rows, differs, own.rows) > 0
    return DictionaryColumn.of(pa.array(varies, mask=children < 2))
