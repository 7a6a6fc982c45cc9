"""Fixed ways to sort cells into classes, whose noisy totals decide how a column is modelled."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.arrays import Floats, Integers
from hushtable.encoding.cells import Cells, Form, Spelling
from hushtable.encoding.codec import Codec
from hushtable.encoding.scale import DECIMAL_STEPS, Scale
from hushtable.schema.columns import GRAIN_SECONDS


@dataclass(frozen=True)
class Forms:
    classes = len(Form)

    def classify(self, cells: Cells) -> Integers:
        return cells.parsed.forms.astype(np.int64)


@dataclass(frozen=True)
class Spellings:
    classes = len(Spelling)

    def classify(self, cells: Cells) -> Integers:
        return cells.parsed.spellings.astype(np.int64)


@dataclass(frozen=True)
class Steps:
    """The coarsest step that each value lies on. The last class is for cells with no value."""

    is_date: bool
    convention: int

    @property
    def steps(self) -> tuple[float, ...]:
        return tuple(GRAIN_SECONDS.values()) if self.is_date else (*DECIMAL_STEPS, 0)

    @property
    def classes(self) -> int:
        return len(self.steps) + 1

    def classify(self, cells: Cells) -> Integers:
        values = cells.numbers(self.is_date, self.convention).clip(-1e290, 1e290)
        classes = np.where(np.isnan(values), len(self.steps), len(self.steps) - 1)
        undecided = np.flatnonzero(~np.isnan(values))
        for index, step in enumerate(self.steps[:-1]):
            scaled = values[undecided] / step
            # A few units in the last place are what arithmetic leaves on a short decimal.
            lies_on = np.abs(scaled - np.round(scaled)) <= np.abs(scaled) * 1e-15
            classes[undecided[lies_on]] = index
            undecided = undecided[~lies_on]
        return classes


@dataclass(frozen=True, eq=False)
class Histogram:
    """Intervals between `edges`. The last class is for cells with no value or left outside."""

    scale: Scale
    edges: Floats
    bounds: tuple[float, float]  # values are clamped to these first

    @property
    def classes(self) -> int:
        return len(self.edges)

    def classify(self, cells: Cells) -> Integers:
        ticks = self.scale.read(cells).clip(*self.bounds)
        return (np.searchsorted(self.edges, ticks, "right") - 1) % self.classes


Ballot = Forms | Spellings | Steps | Histogram | Codec


@dataclass(frozen=True)
class Keys:
    """Each cell's exact value, unless `known` already has a code for it."""

    known: Codec
    scale: Scale | None = None

    def keys(self, cells: Cells) -> tuple[pa.Array, pa.Array]:
        """The text of the cells that are labels, and the ticks of those that are numbers."""
        is_label = self.known.classify(cells) == self.known.other_class
        ticks = self.scale.read(cells) if self.scale else np.full(len(cells), np.nan)
        if self.scale:
            is_label &= np.isnan(ticks) & (cells.parsed.forms != Form.NOT_AVAILABLE)
        if not is_label.any():
            return pa.nulls(len(cells), pa.large_string()), pa.array(ticks, from_pandas=True)
        return pc.if_else(is_label, cells.text, None), pa.array(ticks, from_pandas=True)
