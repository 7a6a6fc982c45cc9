"""Draws people with their descendants, as codes and the values within them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hushtable.base.arrays import Integers
from hushtable.base.options import check_whole
from hushtable.base.threads import in_threads
from hushtable.features.codec import Drawn
from hushtable.features.quantities import ChildCount, Inherited
from hushtable.features.selection import Selection
from hushtable.release.release import Release

BATCH_CELLS = 16_000_000

# For each table, the conditions on its features.
Given = Sequence[Mapping[int, Selection]]


@dataclass
class Sample:
    """One table's drawn rows."""

    rows: int
    columns: list[Drawn]
    parent_rows: Integers = field(default_factory=lambda: np.zeros(0, np.int64))


def draw_people(
    release: Release,
    people: int,
    rng: np.random.Generator,
    given: Given = (),
    is_balanced: bool = True,
    most_rows: int | None = None,
) -> list[Sample]:
    """A sample of each table, of at most `most_rows` below the root."""
    samples: list[Sample] = []
    for index, table in enumerate(release.tables):
        sample, fixed = Sample(people, []), {}
        if table.parent is not None:
            parent, drawn = release.tables[table.parent], samples[table.parent].columns
            place = parent.places[ChildCount(index)]
            ends = np.cumsum(parent.codecs[place].ticks(drawn[place])).clip(0, most_rows)
            owners = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0).astype(np.int64))
            sample = Sample(len(owners), [], owners)
            fixed = {
                place: drawn[parent.places[quantity.quantity]].take(owners)
                for quantity, place in table.places.items()
                if isinstance(quantity, Inherited)
            }
        conditions = given[index] if given else {}
        sample.columns = table.draw(sample.rows, rng, fixed, conditions, is_balanced)
        samples.append(sample)
    return samples


def ancestor_rows(
    release: Release, samples: Sequence[Sample], table: int, ancestor: int
) -> Integers | None:
    """For each of a table's rows, its row in an ancestor; None if that is the table itself."""
    rows, lineage = None, release.lineage(table)
    for index in lineage[: lineage.index(ancestor)]:
        rows = samples[index].parent_rows if rows is None else samples[index].parent_rows[rows]
    return rows


def joined(release: Release, batches: Sequence[Sequence[Sample]]) -> list[Sample]:
    """Several draws as one."""
    if len(batches) == 1:
        return list(batches[0])

    def column(pieces: Sequence[Drawn]) -> Drawn:
        ticks = [piece.ticks for piece in pieces if piece.ticks is not None]
        return Drawn(
            np.concatenate([piece.codes for piece in pieces]),
            np.concatenate(ticks) if ticks else None,
        )

    samples = []
    for table, own in zip(release.tables, zip(*batches, strict=True), strict=True):
        starts = np.cumsum([0, *(batch[table.parent or 0].rows for batch in batches)])
        owners = np.concatenate(
            [sample.parent_rows + start for sample, start in zip(own, starts, strict=False)]
        )
        columns = list(in_threads(column, zip(*(sample.columns for sample in own), strict=True)))
        samples.append(Sample(sum(sample.rows for sample in own), columns, owners))
    return samples


def entropy(seed: int | None) -> int:
    """The sampling seed to use. It touches released values only, so it need not be secret."""
    check_whole("seed", seed, 0, 2**64)
    return int(np.random.default_rng().integers(2**63)) if seed is None else int(seed)
