"""A value's place in a cycle: its hour, weekday, day or month, or how round it is."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Booleans, Codes, Floats, Integers
from hushtable.columns.types import Label
from hushtable.features import calendar
from hushtable.features.bins import Bins
from hushtable.features.codec import Codec, Drawn
from hushtable.features.derived.base import Derived, Restored, borrowed
from hushtable.features.derived.columns import Columns
from hushtable.features.scale import DAY, Scale

# In the order in which they are restored.
CycleName = Literal["round", "minute", "hour", "month", "day", "weekday"]
DAY_CYCLES = ("month", "day", "weekday")

_HOUR = 3_600
# Endings as a remainder and its divisor, in ticks. A value has the last that fits.
_NUMBER_ENDINGS = ((0, 1), (9, 10), (0, 5), (0, 10), (95, 100), (99, 100), (0, 50), (0, 100))
_LARGE_ENDINGS = ((0, 500), (0, 1_000), (0, 10_000), (0, 100_000))
_CLOCK_SECONDS = (60, 300, 900, 1_800, 3_600)
_EXACT_TICKS = 2.0**50


@dataclass(frozen=True, eq=False)
class Cycle:
    """Each unit of the number line has a phase, and the phases repeat."""

    unit: int  # in ticks
    phases: Integers  # of each unit in one period
    labels: tuple[Label, ...]  # of each phase
    length: float  # from one unit to the next of the same phase, roughly, in ticks
    is_ordered: bool = False

    def of(self, ticks: Floats) -> Integers:
        """Each tick's phase, or -1."""
        is_known = np.abs(ticks) < _EXACT_TICKS
        units = np.where(is_known, ticks, 0).astype(np.int64) // self.unit
        return np.where(is_known, self.phases[units % len(self.phases)], -1)

    def codec(self) -> Codec:
        if not self.is_ordered:
            return Codec(labels=self.labels, missing=True)
        edges = np.arange(len(self.labels) + 1.0) + float(self.labels[0])
        bins = Bins.of(Scale("integer"), edges, np.ones(len(edges) - 1), np.arange(len(edges) - 1))
        return Codec(bins, missing=True)


@cache
def cycle_of(name: CycleName, scale: Scale) -> Cycle | None:
    """None if the scale has no such cycle."""
    if name == "round":
        return _endings(scale)
    if name == "minute":
        unit = round(60 / scale.step) if scale.is_temporal and not 60 % scale.step else 0
        return Cycle(unit, np.arange(60), tuple(range(60)), 60 * unit, True) if unit else None
    unit = round((_HOUR if name == "hour" else DAY) / scale.step) if scale.is_date else 0
    if not unit or scale.step > (_HOUR if name == "hour" else DAY):
        return None
    if name == "hour":
        return Cycle(unit, np.arange(24), tuple(range(24)), 24 * unit, is_ordered=True)
    if name == "weekday":
        weekdays = calendar.weekday(np.arange(7.0)).astype(np.int64)
        return Cycle(unit, weekdays, tuple(range(7)), 7 * unit, is_ordered=True)
    parts = calendar.era()[name]
    if name == "month":
        return Cycle(unit, parts - 1, tuple(range(1, 13)), 365 * unit, is_ordered=True)
    # The last day of any month counts as the 31st.
    days = np.where(np.roll(parts, -1) == 1, 31, parts)
    return Cycle(unit, days - 1, tuple(range(1, 32)), 31 * unit, is_ordered=True)


def _endings(scale: Scale) -> Cycle | None:
    if scale.is_temporal:
        sizes = [own for own in _CLOCK_SECONDS if own > scale.step >= 1 and not own % scale.step]
        endings = [(0, 1), *((0, round(size / scale.step)) for size in sizes)]
    else:
        endings = [*_NUMBER_ENDINGS, *_LARGE_ENDINGS] if scale.step else []
    if len(endings) < 2:
        return None
    places = np.arange(endings[-1][1])
    phases = np.zeros(len(places), np.int64)
    for phase, (remainder, divisor) in enumerate(endings):
        phases[places % divisor == remainder] = phase
    labels = ("any", *(f"{remainder} in {divisor}" for remainder, divisor in endings[1:]))
    return Cycle(1, phases, labels, 10)


class Phase(Derived, frozen=True):
    """It moves a drawn value to a nearby one that has this phase."""

    column: str
    cycle: CycleName
    keeps: tuple[CycleName, ...] = ()  # other cycles of days, whose phases must stay as they are
    replaces = False

    def __post_init__(self) -> None:
        if (self.keeps and not {self.cycle, *self.keeps} <= set(DAY_CYCLES)) or len(self.keeps) > 2:
            raise ValueError("only cycles of days go together")

    @property
    def name(self) -> str:
        return f"{'ending' if self.cycle == 'round' else self.cycle} of {self.column}"

    @property
    def writes(self) -> tuple[str, ...]:
        return (self.column,)

    def phases(self, columns: Columns) -> Integers:
        """-1 where there is no value, or one with a bin of its own, which must stay where it is."""
        plain, ticks = columns.codecs[self.column], columns.ticks(self.column)
        cycle = cycle_of(self.cycle, columns.scale(self.column))
        if cycle is None or plain.bins is None:
            return np.full(len(ticks), -1)
        return np.where(_pinned_codes(plain)[columns.drawn[self.column].codes], -1, cycle.of(ticks))

    def encode(self, columns: Columns, codec: Codec) -> Codes:
        return (self.phases(columns) % codec.size).astype(np.uint16)

    def restore(
        self, columns: Columns, own: Drawn, codec: Codec, rng: np.random.Generator
    ) -> Restored:
        present, bins = self.phases(columns), columns.codecs[self.column].bins
        wanted = borrowed(own, codec, present >= 0, rng).codes.astype(np.int64)
        ticks = columns.ticks(self.column).copy()
        moves = (present >= 0) & (wanted < codec.other_class) & (wanted != present)
        if bins and moves.any():
            ticks[moves] = self._moved(ticks[moves], wanted[moves], bins, rng)
        is_moved = moves & ~np.isnan(ticks)
        failed = moves & ~is_moved & (self.cycle != "round")
        return Restored({self.column: columns.as_drawn(self.column, ticks)}, is_moved, failed)

    def _moved(
        self, ticks: Floats, wanted: Integers, bins: Bins, rng: np.random.Generator
    ) -> Floats:
        """To any unit with the wanted phases, within half the usual way between two such."""
        index = _index((self.cycle, *self.keeps), bins.scale)
        units, rests = np.divmod(ticks.astype(np.int64), index.unit)
        keys = index.keys[units % len(index.keys)] // _PHASES * _PHASES + wanted
        reach = index.reach[keys]
        if self.cycle == "round" and not bins.scale.is_temporal:
            reach = np.minimum(reach, np.abs(units) // 2)  # 30 does not round to 1,000, or to 0
        lowest, highest = (-((rests - int(end)) // index.unit) for end in bins.borders[[0, -1]])
        # The window slides inward at the column's ends.
        starts = np.maximum(np.minimum(units - reach, highest - 2 * reach - 1), lowest)
        ends = np.minimum(starts + 2 * reach + 1, highest)
        first, end = index.rank(keys, starts), index.rank(keys, ends)
        chosen = index.unit_at(keys, first + (rng.random(len(keys)) * (end - first)).astype(int))
        return np.where(first < end, chosen * index.unit + rests, np.nan)


def _pinned_codes(codec: Codec) -> Booleans:
    """Which codes have no value, or a single one."""
    is_pinned = np.ones(codec.size, bool)
    if codec.bins:
        is_pinned[: codec.bin_count] = codec.bins.hold_one_value()
    return is_pinned


_PHASES = 64  # that a cycle has at most


@dataclass(frozen=True, eq=False)
class _Index:
    """Counts and finds the units that have a key: one phase of each of some cycles."""

    unit: int
    keys: Integers  # of each unit in one period
    ordered: Floats  # key × period + unit, rising
    starts: Integers  # of each key in `ordered`
    reach: Integers  # for each key, half the longest way from one of its units to the next

    def rank(self, keys: Integers, units: Integers) -> Integers:
        """How many units with each key come before each of these, from zero."""
        periods, places = np.divmod(units, len(self.keys))
        within = _core.search_sorted(
            self.ordered, (keys * len(self.keys) + places - 1.0).astype(float)
        )
        return np.asarray(periods * np.diff(self.starts)[keys] + within - self.starts[keys])

    def unit_at(self, keys: Integers, ranks: Integers) -> Integers:
        periods, within = np.divmod(ranks, np.maximum(np.diff(self.starts), 1)[keys])
        found = self.ordered.take(self.starts[keys] + within, mode="clip").astype(np.int64)
        return np.asarray(periods * len(self.keys) + found % len(self.keys))


@cache
def _index(names: tuple[CycleName, ...], scale: Scale) -> _Index:
    cycles = [cycle for name in names if (cycle := cycle_of(name, scale))]
    period = max(len(cycle.phases) for cycle in cycles)
    keys = np.zeros(period, np.int64)
    for cycle in reversed(cycles):
        keys = keys * _PHASES + np.resize(cycle.phases, period)
    ordered = np.sort(keys * period + np.arange(period))
    starts = np.searchsorted(ordered, np.arange(_PHASES ** len(cycles) + 1) * period)
    used, longest = np.flatnonzero(np.diff(starts)), np.zeros(len(starts) - 1, np.int64)
    ways = np.diff(ordered, append=0)
    ways[starts[used + 1] - 1] = period - (ordered[starts[used + 1] - 1] - ordered[starts[used]])
    longest[used] = np.maximum.reduceat(ways, starts[used])
    return _Index(cycles[0].unit, keys, ordered.astype(float), starts, longest // 2)
