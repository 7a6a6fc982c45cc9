"""What a fit releases: a tree of table models, their layouts, and the receipt."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from hushtable.accounting.receipt import Receipt
from hushtable.features.quantities import ChildCount
from hushtable.io.storage import Storage
from hushtable.release.layout import Layout
from hushtable.release.table_model import TableModel
from hushtable.schema import Identifier, Schema


@dataclass(frozen=True, eq=False)
class Release:
    tables: tuple[TableModel, ...]  # parents first; the root has a row for each person
    layouts: tuple[Layout, ...]
    receipt: Receipt
    notes: tuple[str, ...]
    public: Mapping[str, tuple[tuple[Storage, ...], pa.Table]] = field(default_factory=dict)

    def lineage(self, table: int) -> list[int]:
        """A table and its ancestors."""
        parent = self.tables[table].parent
        return [table, *([] if parent is None else self.lineage(parent))]

    def rows_per_person(self, table: int) -> float:
        """How many rows of a table the model expects for each row of the root."""
        if (above := self.tables[table].parent) is None:
            return 1.0
        parent = self.tables[above]
        place = parent.places[ChildCount(table)]
        bins = parent.codecs[place].bins
        assert bins is not None
        edges, shares, codes = bins.pieces()
        weights = parent.blend.marginal([place])[codes] * shares
        return self.rows_per_person(above) * float(weights @ (edges[:-1] + edges[1:] - 1) / 2)

    @cached_property
    def cells_per_person(self) -> float:
        tables = enumerate(self.tables)
        return sum(self.rows_per_person(index) * (len(own.features) + 1) for index, own in tables)

    def schema(self, layout: Layout) -> Schema:
        columns = {
            own.label: own.source
            if isinstance(own.source, Identifier)
            else self.tables[own.table].features[own.source].column
            for own in layout.columns
        }
        modelled = [own for own in layout.columns if not isinstance(own.source, Identifier)]
        tables = sorted({own.table for own in modelled})
        rules = [own for t in tables for own in (*self.tables[t].rules, *self.tables[t].found)]
        return Schema(columns, rules, [own.label for own in modelled if own.table != layout.table])
