"""Public descriptions of structure that a table may have, which the curator scores on its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Booleans, Codes, Floats, Integers
from hushtable.features.bins import Bins
from hushtable.features.derived import Phase, SetFlag
from hushtable.features.derived.columns import Columns
from hushtable.features.derived.per_label import Groups
from hushtable.features.scale import Scale
from hushtable.features.selection import Selection

# A column's rows are cut into this many equal cells, and then into a quarter as many, and so on.
LEVELS = (256, 64, 16, 4)
SHARE_UNIT = 1 << 16
_OFTEN, _FEW_PIECES = 0.03, 4


@dataclass(frozen=True, eq=False)
class Density:
    """How a column's numbers are spread, from released counts."""

    edges: Floats  # of pieces, in ticks
    shares: Floats  # of the rows that have a number

    @classmethod
    def of(cls, bins: Bins, counts: Floats) -> "Density":
        edges, shares, owners = bins.pieces()
        return cls(edges, shares * counts[owners] / counts[: len(bins)].sum())

    def at(self, ticks: Floats) -> Floats:
        """The share of the rows for each tick. NaN where no rows were seen."""
        densities = np.where(self.shares > 0, self.shares / np.diff(self.edges), np.nan)
        return np.pad(densities, 1, constant_values=np.nan)[_core.search_sorted(self.edges, ticks)]

    def has_few_values(self, scale: Scale) -> bool:
        """Whether two rows that are not zero often have the same value."""
        shares = self.shares * ((self.edges[:-1] != 0) | (len(self.shares) < _FEW_PIECES))
        same = shares @ (shares / np.diff(self.edges)) if scale.step else 0
        return bool(same > _OFTEN * shares.sum() ** 2)

    @property
    def cumulative(self) -> tuple[Floats, Floats]:
        """The edges, and the share of the rows before each."""
        return self.edges, np.r_[0, self.shares.cumsum()]

    def quantiles(self, count: int) -> Floats:
        """Ticks that stand for equally many rows each."""
        edges, shares = self.cumulative
        return np.interp((np.arange(count) + 0.5) / count, shares, edges)

    def cells(self, ticks: Floats, count: int) -> Integers:
        """Which of so many equal parts of the rows each tick is in; `count` if it is NaN."""
        ranks = np.interp(ticks, *self.cumulative)
        return np.where(np.isnan(ticks), count, np.minimum(ranks * count, count - 1)).astype(int)


class Arithmetic(NamedTuple):
    """A column as a sum or a product of operands, each of which is a formula."""

    column: str
    terms: tuple[tuple[str, float], ...]  # a product ignores the coefficients
    constant: float = 0.0
    is_product: bool = False
    is_floored: bool = False


class Grouping(NamedTuple):
    """A column as bunched within each group, or as telling the groups apart."""

    column: str
    groups: Groups
    tells_apart: bool = False


Candidate = Arithmetic | Grouping | SetFlag


class PhaseTest(NamedTuple):
    phase: Phase
    shares: Integers  # of each phase if only the bins mattered, adding up to `SHARE_UNIT` at most
    # Other columns with their codes merged, to which the phase may be linked; None for itself.
    partners: Sequence[tuple[str, Codes] | None]
    allowances: Sequence[int]  # for each partner, the distance that chance gives


@dataclass(frozen=True, eq=False)
class Block:
    """The rows that meet a condition on each of two columns."""

    columns: tuple[str, str]
    selections: tuple[Selection, Selection]

    def contains(self, columns: Columns) -> Booleans:
        first, second = (
            selection.holds(columns.drawn[name])
            for name, selection in zip(self.columns, self.selections, strict=True)
        )
        return first & second

    @property
    def cells(self) -> Booleans:
        """The pairs of codes that lie wholly within it."""
        return np.asarray(np.logical_and.outer(*(own.covered for own in self.selections)))


@dataclass(frozen=True, eq=False)
class CodePairs:
    """The rows that have one of some pairs of codes."""

    columns: tuple[str, str]
    cells: Booleans

    def contains(self, columns: Columns) -> Booleans:
        first, second = (columns.drawn[name].codes for name in self.columns)
        return np.asarray(self.cells[first, second])


@dataclass(frozen=True)
class Above:
    """The rows in which the first column is above the second."""

    columns: tuple[str, str]

    def contains(self, columns: Columns) -> Booleans:
        first, second = map(columns.numbers, self.columns)
        return first > second


Region = Block | CodePairs | Above


class Edge(NamedTuple):
    """Where in `column` the rows that meet `selection` on `other` start, or stop."""

    column: str
    ticks: Floats  # the places that are on offer, rising
    is_empty_below: bool
    other: str
    selection: Selection
    reward: int  # in `SHARE_UNIT`s, for each other row on the empty side; one of these costs a unit
