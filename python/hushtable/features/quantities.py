"""What a feature reads: one value for each row, worked out from that person's rows alone.

The curator evaluates these on private rows. Its sensitivities hold for any quantity that is
public, reads no one else's rows, and accepts every cell without an error or a warning.
"""

from typing import Protocol

import msgspec
import numpy as np
import pyarrow as pa

from hushtable.base.arrays import Integers
from hushtable.features.cells import folded, hashes
from hushtable.features.dictionary import DictionaryColumn
from hushtable.features.labels import as_labels

MAX_CHILDREN = 1_000_000


class Rows(Protocol):
    """One table's rows of some people, who have all their rows in every table here."""

    def __len__(self) -> int: ...

    def cells(self, column: str) -> DictionaryColumn: ...

    def parents(self) -> tuple["Rows", Integers]:
        """The parent table, and each row's row there."""

    def table(self, index: int) -> "Rows":
        """Another table of the same people."""


class Quantity(
    msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="reads", tag=str.lower
):
    def read(self, rows: Rows) -> DictionaryColumn:
        raise NotImplementedError


class Cell(Quantity, frozen=True):
    column: str

    def read(self, rows: Rows) -> DictionaryColumn:
        return rows.cells(self.column)


class ExactLabel(Quantity, frozen=True):
    """A cell in the one spelling of its value, so that labels can be compared as text."""

    column: str

    def read(self, rows: Rows) -> DictionaryColumn:
        column = rows.cells(self.column)
        return DictionaryColumn(as_labels(column.cells), column.indices)


class Inherited(Quantity, frozen=True):
    """A quantity of the parent row. It is given, not drawn, when a child is sampled."""

    quantity: "SavedQuantity"

    def read(self, rows: Rows) -> DictionaryColumn:
        parents, places = rows.parents()
        return self.quantity.read(parents).take(places)


class ChildCount(Quantity, frozen=True):
    """The number of a row's children in a table, before any cap."""

    table: int

    def read(self, rows: Rows) -> DictionaryColumn:
        places = rows.table(self.table).parents()[1]
        return DictionaryColumn.of(pa.array(np.bincount(places, minlength=len(rows))))


class Varies(Quantity, frozen=True):
    """Whether any of a row's children differs from it in a column. Missing for under two."""

    table: int
    column: str

    def read(self, rows: Rows) -> DictionaryColumn:
        children = rows.table(self.table)
        places = children.parents()[1]
        own, theirs = (
            hashes(folded(column.cells.text))[column.indices]
            for column in (rows.cells(self.column), children.cells(self.column))
        )
        varies = np.bincount(places, theirs != own[places], len(rows)) > 0
        is_single = np.bincount(places, minlength=len(rows)) < 2
        return DictionaryColumn.of(pa.array(varies, mask=is_single))


SavedQuantity = Cell | Inherited | ChildCount
