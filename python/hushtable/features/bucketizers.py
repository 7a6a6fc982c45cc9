"""Fixed ways to sort cells into classes, whose noisy totals decide how a column is modelled."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable import _core
from hushtable.base.arrays import Booleans, Floats, Integers
from hushtable.features.cells import Cells, Form, Spelling, positions
from hushtable.features.codec import Codec
from hushtable.features.grid import Grid
from hushtable.features.packings import PackedAs, Packings
from hushtable.features.prefixes import masked
from hushtable.features.scale import STEPS, Scale

# Past this, a float has no digits left to tell one step from another.
_MOST_TICKS = 1e14


_EITHER = Spelling.FIRST | Spelling.SECOND
_READINGS = (Spelling.FIRST, Spelling.SECOND, _EITHER)
_SHORT_YEARS = tuple(Spelling.SHORT_YEAR | order for order in range(8))
_SPELLINGS = {
    Form.INTEGER: (Spelling.CODE_LIKE,),
    Form.DECIMAL: (*_READINGS, _EITHER | Spelling.LIKELY_FIRST, Spelling.CODE_LIKE),
    Form.DATE: (*_READINGS, Spelling.ZONED, Spelling.BRIEF, *_SHORT_YEARS),
    Form.TIME: (Spelling.BRIEF,),
    Form.CODE: (Spelling.CODE_LIKE,),
}


@dataclass(frozen=True)
class Forms:
    """Each `Form`, with each `Spelling` that tells something about it."""

    pairs = np.array([(form, own) for form in Form for own in (0, *_SPELLINGS.get(form, ()))])
    classes = len(pairs)

    def classify(self, cells: Cells) -> Integers:
        forms, spellings = self.pairs.T
        table = np.repeat(np.flatnonzero(spellings == 0)[:, None], 256, axis=1)
        table[forms, spellings] = np.arange(self.classes)
        parsed = cells.parsed
        return np.asarray(table[parsed.forms, parsed.spellings])

    @classmethod
    def totals(cls, counts: Floats, spelling: int = Spelling.NEUTRAL) -> Floats:
        """The counts by form, of the cells that have all these flags."""
        forms, spellings = cls.pairs.T
        return np.bincount(forms, counts * (spellings & spelling == spelling)).astype(float)


@dataclass(frozen=True)
class Stored:
    """Whether each filled cell was stored as text or as a number. The last class is for blanks."""

    classes = 3

    def classify(self, cells: Cells) -> Integers:
        return np.where(cells.parsed.forms == Form.BLANK, 2, cells.are_stored_numbers)


@dataclass(frozen=True)
class Steps:
    """The coarsest unit that each value lies on. The last class is for cells that do not say."""

    scale: Scale

    @property
    def steps(self) -> tuple[float, ...]:
        return STEPS[self.scale.kind]

    @property
    def classes(self) -> int:
        return len(self.steps) + 1

    def classify(self, cells: Cells) -> Integers:
        values = self.scale.read_values(cells).clip(-1e290, 1e290)
        is_silent = np.isnan(values) | ((values == 0) & (not self.scale.is_temporal))
        classes = np.where(is_silent, len(self.steps), len(self.steps) - 1)
        undecided = np.flatnonzero(~is_silent)
        for index, step in enumerate(self.steps[:-1]):
            scaled = np.abs(values[undecided] / step)
            # A few units in the last place are what arithmetic leaves on a short decimal.
            lies_on = (np.abs(scaled - np.round(scaled)) <= scaled * 1e-15) & (scaled < _MOST_TICKS)
            classes[undecided[lies_on]] = index
            undecided = undecided[~lies_on]
        return classes


@dataclass(frozen=True)
class Remainders:
    """What each tick leaves by `modulus`, counted in strides from `first`. Then the ticks between
    strides. Last, no value or a single digit, which would make a step of every flag and code."""

    scale: Scale
    stride: int
    first: int
    modulus: int

    @property
    def classes(self) -> int:
        return self.modulus + 2

    def classify(self, cells: Cells) -> Integers:
        ticks, is_known = _whole_ticks(self.scale, cells)
        strides, left = np.divmod(ticks - self.first, self.stride)
        classes = np.where(left == 0, strides % self.modulus, self.modulus)
        return np.where(is_known & (np.abs(ticks) >= 10), classes, self.modulus + 1)


@dataclass(frozen=True)
class Strides:
    """How many of `strides` lead from `first` to each tick. The last class is for no value."""

    scale: Scale
    strides: tuple[int, ...]
    first: int

    @property
    def classes(self) -> int:
        return len(self.strides) + 2

    def classify(self, cells: Cells) -> Integers:
        ticks, is_known = _whole_ticks(self.scale, cells)
        met = sum((ticks - self.first) % stride == 0 for stride in self.strides)
        return np.where(is_known, met, self.classes - 1)


def _whole_ticks(scale: Scale, cells: Cells) -> tuple[Integers, Booleans]:
    """The ticks, and which of them are exact."""
    ticks = scale.read(cells)
    is_known = np.abs(ticks) < 2**53
    return np.where(is_known, ticks, 0).astype(np.int64), is_known


@dataclass(frozen=True, eq=False)
class Intervals:
    """Intervals between `edges`. The last class is for cells with no value or left outside."""

    scale: Scale
    edges: Floats
    bounds: tuple[float, float]  # values are clamped to these first

    @property
    def classes(self) -> int:
        return len(self.edges)

    def classify(self, cells: Cells) -> Integers:
        ticks = self.scale.read(cells).clip(*self.bounds)
        places = _core.search_sorted(np.ascontiguousarray(self.edges, float), ticks)
        return np.append(self.classes - 1, np.arange(self.classes))[places]


@dataclass(frozen=True, eq=False)
class Gaps:
    """Runs of `width` gaps between points. The last class is for cells on a point, or in no gap."""

    scale: Scale
    points: Floats
    width: int

    @property
    def classes(self) -> int:
        return math.ceil((len(self.points) - 1) / self.width) + 1

    def classify(self, cells: Cells) -> Integers:
        ticks = self.scale.read(cells)
        above = _core.search_sorted(self.points[:-1], ticks)
        is_between = (self.points[above - 1] < ticks) & (ticks < self.points[above])
        return np.where(is_between, (above - 1) // self.width, self.classes - 1)


@dataclass(frozen=True, eq=False)
class Listed:
    """Each of some texts, matched exactly. The last class is for all others."""

    texts: pa.Array

    @property
    def classes(self) -> int:
        return len(self.texts) + 1

    def classify(self, cells: Cells) -> Integers:
        return positions(cells.text, self.texts) % self.classes


Vote = Forms | Stored | Steps | Remainders | Strides | Packings | PackedAs
Bucketizer = Vote | Intervals | Gaps | Listed | Codec


@dataclass(frozen=True)
class Rounding:
    """What a cell adds to sums: its clamped value in steps of a grid, less each of the centres."""

    scale: Scale
    bounds: tuple[float, float]
    grid: Grid
    centres: tuple[int, ...] = (0,)

    def terms(self, cells: Cells) -> Integers:
        """A row for each centre. A cell with no value adds nothing."""
        values = self.scale.read(cells)
        steps = self.grid.steps(values.clip(*self.bounds))
        return np.asarray((steps - np.array(self.centres)[:, None]) * ~np.isnan(values))


@dataclass(frozen=True)
class Keys:
    """Each cell's exact value, unless `known` already has a code for it."""

    known: Codec
    scale: Scale | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)  # numbers are clamped to these first
    stem: int = 0  # if set, a cell's one key is its prefix of this length

    def keys(self, cells: Cells) -> tuple[pa.Array, pa.Array]:
        """The text of the cells that are labels, and the ticks of those that are numbers."""
        is_label = self.known.classify(cells) == self.known.other_class
        ticks = self.scale.read(cells) if self.scale else np.full(len(cells), np.nan)
        ticks = ticks.clip(*self.bounds)
        if self.scale:
            is_label &= np.isnan(ticks)
        if self.scale and is_label.any():
            is_label &= cells.parsed.forms != Form.NOT_AVAILABLE
        if not is_label.any():
            return pa.nulls(len(cells), pa.large_string()), pa.array(ticks, from_pandas=True)
        text = masked(cells, self.stem) if self.stem else cells.text
        return pc.if_else(is_label, text, None), pa.array(ticks, from_pandas=True)
