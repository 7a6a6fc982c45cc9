"""Fixed ways to sort cells into classes, whose noisy totals decide how a column is modelled."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.arrays import Floats, Integers
from hushtable.encoding.cells import Cells, Form, Spelling
from hushtable.encoding.codec import Codec
from hushtable.encoding.scale import STEPS, Scale

# Past this, a float has no digits left to tell one step from another.
_MOST_TICKS = 1e14


@dataclass(frozen=True)
class Forms:
    """A table of each `Form` by each `Spelling`. Only decimals and dates use more than one."""

    classes = len(Form) * len(Spelling)

    def classify(self, cells: Cells) -> Integers:
        forms, spellings, _ = cells.parsed
        is_spelled = (forms == Form.DECIMAL) | (forms == Form.DATE)
        return np.asarray(forms * len(Spelling) + spellings * is_spelled, np.int64)

    @staticmethod
    def table(counts: Floats) -> Floats:
        """The counts by form and spelling, with zero for the classes that no cell can have."""
        table = counts.reshape(len(Form), len(Spelling)).copy()
        table[: Form.DECIMAL, 1:] = table[Form.DATE + 1 :, 1:] = 0
        table[Form.DECIMAL, Spelling.ZONED] = table[Form.DATE, Spelling.LIKELY_FIRST] = 0
        return table


@dataclass(frozen=True)
class Steps:
    """The coarsest step that each value lies on. The last class is for cells that do not say."""

    is_date: bool
    convention: int

    @property
    def steps(self) -> tuple[float, ...]:
        return STEPS["datetime" if self.is_date else "real"]

    @property
    def classes(self) -> int:
        return len(self.steps) + 1

    def classify(self, cells: Cells) -> Integers:
        values = cells.numbers(self.is_date, self.convention).clip(-1e290, 1e290)
        is_silent = np.isnan(values) | ((values == 0) & (not self.is_date))
        classes = np.where(is_silent, len(self.steps), len(self.steps) - 1)
        undecided = np.flatnonzero(~is_silent)
        for index, step in enumerate(self.steps[:-1]):
            scaled = np.abs(values[undecided] / step)
            # A few units in the last place are what arithmetic leaves on a short decimal.
            lies_on = (np.abs(scaled - np.round(scaled)) <= scaled * 1e-15) & (scaled < _MOST_TICKS)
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


Ballot = Forms | Steps | Histogram | Codec


@dataclass(frozen=True)
class Keys:
    """Each cell's exact value, unless `known` already has a code for it."""

    known: Codec
    scale: Scale | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)  # numbers are clamped to these first

    def keys(self, cells: Cells) -> tuple[pa.Array, pa.Array]:
        """The text of the cells that are labels, and the ticks of those that are numbers."""
        is_label = self.known.classify(cells) == self.known.other_class
        ticks = self.scale.read(cells) if self.scale else np.full(len(cells), np.nan)
        ticks = ticks.clip(*self.bounds)
        if self.scale:
            is_label &= np.isnan(ticks) & (cells.parsed.forms != Form.NOT_AVAILABLE)
        if not is_label.any():
            return pa.nulls(len(cells), pa.large_string()), pa.array(ticks, from_pandas=True)
        return pc.if_else(is_label, cells.text, None), pa.array(ticks, from_pandas=True)
