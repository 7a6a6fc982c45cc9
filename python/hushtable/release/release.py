"""What a fit releases: parts in a tree, and how their rows are laid out as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.accounting.receipt import Receipt
from hushtable.base.arrays import Integers
from hushtable.base.options import check_whole
from hushtable.base.threads import in_threads
from hushtable.features.codec import Drawn
from hushtable.features.selection import Selection
from hushtable.io.storage import Storage, restore
from hushtable.release.table_model import TableModel
from hushtable.schema import Column, Identifier, Schema

BATCH_CELLS = 16_000_000
_THREADED_ROWS = 100_000


class OutputColumn(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """An output column: a column of the table's own part or of an ancestor, or that part's key."""

    label: str | int
    storage: Storage
    part: int
    source: int | Identifier


class Layout(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    part: int  # the one that has a row for each of the table's
    slots: tuple[OutputColumn, ...]

    @property
    def storages(self) -> list[Storage]:
        return [slot.storage for slot in self.slots]

    def table(self, columns: Sequence[pa.Array]) -> pa.Table:
        return pa.table(restore(columns, self.storages), [str(slot.label) for slot in self.slots])


@dataclass
class Sample:
    """One part's drawn rows."""

    rows: int
    columns: list[Drawn]
    parent_rows: Integers = field(default_factory=lambda: np.zeros(0, np.int64))


@dataclass(frozen=True, eq=False)
class Release:
    parts: tuple[TableModel, ...]
    layouts: tuple[Layout, ...]
    receipt: Receipt
    notes: tuple[str, ...]
    lookups: Mapping[str, tuple[tuple[Storage, ...], pa.Table]] = field(default_factory=dict)

    def rows_per_person(self, index: int) -> float:
        """How many rows of a part the model expects for each row of the root."""
        part = self.parts[index]
        if part.parent is None:
            return 1.0
        parent = self.parts[part.parent]
        bins = parent.codecs[part.count].bins
        assert bins is not None
        edges, shares, codes = bins.pieces()
        weights = parent.blend.marginal([part.count])[codes] * shares
        return self.rows_per_person(part.parent) * float(weights @ (edges[:-1] + edges[1:] - 1) / 2)

    def draw(
        self,
        people: int,
        rng: np.random.Generator,
        conditions: Sequence[Mapping[int, Selection]] = (),
        is_balanced: bool = True,
        most_rows: int | None = None,
    ) -> list[Sample]:
        """Some people and their descendants. `conditions` are by part; `most_rows` caps rows."""
        samples: list[Sample] = []
        for index, part in enumerate(self.parts):
            sample, fixed = Sample(people, []), {}
            if part.parent is not None:
                parent = samples[part.parent]
                counts = (
                    self.parts[part.parent].codecs[part.count].ticks(parent.columns[part.count])
                )
                counts = np.diff(np.cumsum(counts).clip(0, most_rows), prepend=0)
                owners = np.repeat(np.arange(parent.rows), counts.astype(np.int64))
                sample = Sample(len(owners), [], owners)
                inherited = enumerate(part.inherited, len(part.fields) - len(part.inherited))
                fixed = {
                    column: parent.columns[source].take(owners) for column, source in inherited
                }
            sample.columns = part.draw(
                sample.rows, rng, fixed, conditions[index] if conditions else {}, is_balanced
            )
            samples.append(sample)
        return samples

    def rows_of(
        self, layout: Layout, slot: OutputColumn, samples: Sequence[Sample]
    ) -> Integers | None:
        """For each of the table's rows, its row in the slot's part; None if they are the same."""
        rows, index = None, layout.part
        while index != slot.part:
            rows = samples[index].parent_rows if rows is None else samples[index].parent_rows[rows]
            index = self.parts[index].parent or 0
        return rows

    def arrays(
        self, layout: Layout, samples: Sequence[Sample], starts: Sequence[int]
    ) -> list[pa.Array]:
        """A table's columns. `starts` are how many rows of each part came before, for its keys."""

        def array(slot: OutputColumn) -> pa.Array:
            rows = self.rows_of(layout, slot, samples)
            if isinstance(slot.source, Identifier):
                numbers = np.arange(samples[slot.part].rows) if rows is None else rows
                keys = pa.array(numbers + starts[slot.part] + 1)
                return (
                    keys
                    if slot.source.integer
                    else pc.binary_join_element_wise("syn", keys.cast(pa.string()), "-")
                )
            codec, drawn = (
                self.parts[slot.part].codecs[slot.source],
                samples[slot.part].columns[slot.source],
            )
            if codec.size == codec.missing:
                return pa.nulls(samples[layout.part].rows, slot.storage.arrow_type)
            return codec.to_arrow(drawn if rows is None else drawn.take(rows))

        return list(
            (in_threads if samples[layout.part].rows > _THREADED_ROWS else map)(array, layout.slots)
        )

    def schema(self, layout: Layout) -> Schema:
        def column(slot: OutputColumn) -> Column:
            return (
                slot.source
                if isinstance(slot.source, Identifier)
                else self.parts[slot.part].fields[slot.source].column
            )

        modelled = [slot for slot in layout.slots if not isinstance(slot.source, Identifier)]
        parts = sorted({slot.part for slot in modelled})
        return Schema(
            {slot.label: column(slot) for slot in layout.slots},
            [rule for part in parts for rule in self.parts[part].rules],
            [slot.label for slot in modelled if slot.part != layout.part],
        )


def joined(batches: Sequence[Sequence[Sample]], parents: Sequence[int | None]) -> list[Sample]:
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
    for parent, own in zip(parents, zip(*batches, strict=True), strict=True):
        starts = np.cumsum([0, *(batch[parent or 0].rows for batch in batches)])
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
