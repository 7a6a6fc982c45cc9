"""Works out the columns that derived features give, from a draw of all the features."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hushtable.base.arrays import Booleans, Floats
from hushtable.columns.types import Numeric
from hushtable.features.bins import Span
from hushtable.features.codec import Drawn
from hushtable.features.derived import SavedDerived
from hushtable.features.derived.columns import Columns
from hushtable.features.derived.residuals import Residual
from hushtable.features.feature import Feature
from hushtable.features.recoding import with_ticks

_NEWTON_STEPS = 8
_SLOPE_SHARE = 1 / 32  # of a column's range, over which a slope is taken


@dataclass(frozen=True, eq=False)
class Derivation:
    """The derived features are in order: none writes a column that an earlier one reads."""

    features: Sequence[Feature]

    @cached_property
    def steps(self) -> dict[int, SavedDerived]:
        quantities = enumerate(feature.quantity for feature in self.features)
        return {place: own for place, own in quantities if isinstance(own, SavedDerived)}

    @cached_property
    def _places(self) -> dict[str, int]:
        return {feature.name: place for place, feature in enumerate(self.features)}

    @cached_property
    def written(self) -> frozenset[int]:
        return frozenset(self._places[name] for own in self.steps.values() for name in own.writes)

    @cached_property
    def _bounds(self) -> dict[str, Span]:
        found = {}
        for name in {name for step in self.steps.values() for name in step.columns}:
            feature = self.features[self._places[name]]
            if feature.codec.bins and isinstance(feature.column, Numeric):
                scale = feature.codec.bins.scale
                start, end = scale.span(feature.column.low, feature.column.high)
                found[name] = max(start, scale.limits[0]), min(end, scale.after(scale.limits[1]))
        return found

    def columns(self, drawn: Mapping[int, Drawn]) -> Columns:
        return Columns(
            {feature.name: feature.codec for feature in self.features},
            {self.features[place].name: own for place, own in drawn.items()},
        )

    def implied(self, fixed: Mapping[int, Drawn]) -> dict[int, Drawn]:
        """The derived features that these columns decide, such as the hour of a given time."""
        columns, found = self.columns(fixed), {}
        for place, step in self.steps.items():
            if columns.drawn.keys() >= set(step.columns):
                with np.errstate(all="ignore"):
                    codes = step.encode(columns, self.features[place].codec)
                found[place] = Drawn(codes, np.full(len(codes), np.nan))
        return found

    def apply(
        self, drawn: list[Drawn], pinned: Collection[int], rng: np.random.Generator
    ) -> Booleans:
        """Set the derived columns, except `pinned` ones: for those a source is solved instead.
        Returns which rows failed somewhere. There they keep the value that was drawn."""
        for place in self.written:
            drawn[place] = with_ticks(drawn[place], self.features[place].codec)
        columns, kept = self.columns(dict(enumerate(drawn))), set[str]()
        kept.update(self.features[place].name for place in pinned)
        with np.errstate(all="ignore"):
            failed, before = self._forward(columns, drawn, kept, rng), len(kept)
            for place, step in reversed(self.steps.items()):
                if isinstance(step, Residual) and step.column in kept:
                    failed |= self._solve(step, columns, place, kept)
            if len(kept) > before:
                failed |= self._forward(columns, drawn, kept, rng)
        drawn[:] = columns.drawn.values()
        return failed

    def _forward(
        self, columns: Columns, drawn: list[Drawn], kept: set[str], rng: np.random.Generator
    ) -> Booleans:
        failed = np.zeros(len(columns), bool)
        for place, step in self.steps.items():
            if kept.issuperset(step.writes):
                continue
            restored = step.restore(columns, drawn[place], self.features[place].codec, rng)
            failed |= restored.failed
            for name, new in restored.columns.items():
                if name in kept:
                    failed |= restored.rows & (new.codes != columns.drawn[name].codes)
                else:
                    failed |= self._write(columns, name, new, restored.rows)
        return failed

    def _write(self, columns: Columns, name: str, new: Drawn, rows: Booleans) -> Booleans:
        """Returns the rows that were left, since they would be out of bounds."""
        old, is_outside, ticks = columns.drawn[name], np.zeros(len(rows), bool), None
        if name in self._bounds:
            (start, end), ticks = self._bounds[name], columns.codecs[name].ticks(new)
            is_outside = rows & ((ticks < start) | (ticks >= end))
            rows = rows & ~is_outside
            ticks = np.where(rows, ticks, columns.ticks(name))
        columns.drawn[name] = Drawn(np.where(rows, new.codes, old.codes), ticks)
        return is_outside

    def _solve(self, step: Residual, columns: Columns, place: int, kept: set[str]) -> Booleans:
        """Move one source until the formula gives the column, by Newton's method."""
        free = [name for name in step.sources if name not in kept and name in self._bounds]
        if not free:
            return np.zeros(len(columns), bool)
        # The finest source can come closest, and one that is not derived ends the chain.
        name = max(free, key=lambda own: (self._places[own] not in self.written, self._span(own)))
        feature, wanted = self.features[place], columns.ticks(step.column)
        is_whole, trial = bool(columns.scale(name).step), columns.take(slice(None))

        def misses(ticks: Floats) -> Floats:
            trial.drawn[name] = Drawn(columns.drawn[name].codes, ticks)
            return step.ticks(trial, columns.drawn[feature.name], feature.codec) - wanted

        ticks, reach = columns.ticks(name), max(self._span(name) * _SLOPE_SHARE, is_whole)
        for _ in range(_NEWTON_STEPS):
            now = misses(ticks)
            moves = now * reach / (misses(ticks + reach) - now)
            ticks = ticks - np.where(np.isfinite(moves), moves, 0)
        ticks = np.rint(ticks) if is_whole else ticks
        kept.add(name)
        is_off = np.abs(misses(ticks)) > np.abs(wanted) * 1e-9 * (not is_whole)
        return is_off | self._write(columns, name, columns.as_drawn(name, ticks), ~np.isnan(ticks))

    def _span(self, name: str) -> float:
        bins = self.features[self._places[name]].codec.bins
        return bins.edges[-1] - bins.edges[0] if bins else 0
