"""The best estimate of each moment, from its own release and from every table that shows it."""

from itertools import combinations

import numpy as np

from hushtable.base.arrays import Codes, Floats
from hushtable.estimation.measurement import Measurement
from hushtable.estimation.moments import UNIT, Moments
from hushtable.estimation.resolutions import Resolutions

# The size of a moment that a table cannot rule out, beside the one that it shows.
_UNSEEN = 0.1


class PooledMoments:
    """Without this, a noisy moment would undo a precise table of the same two columns."""

    def __init__(self, moments: Moments, resolutions: Resolutions) -> None:
        self.moments, self._resolutions = moments, resolutions
        self._places: dict[int, list[int]] = {}
        for place, (column, _) in enumerate(moments.scores):
            self._places.setdefault(column, []).append(place)
        self._weighted, self._precision = np.zeros((2, len(moments.scores), len(moments.scores)))

    def add(self, measurement: Measurement, rows: float) -> None:
        """A table over resolutions."""
        shape = [self._resolutions.sizes[resolution] for resolution in measurement.columns]
        counts, variance = (
            own.reshape(shape) for own in (measurement.counts, measurement.variance)
        )
        scored = [
            (axis, self._places[column], *self._mean_scores(resolution))
            for axis, resolution in enumerate(measurement.columns)
            if (column := self._resolutions.owners[resolution]) in self._places
        ]
        for (a, places_a, by_a, seen_a), (b, places_b, by_b, seen_b) in combinations(scored, 2):
            summed = tuple(axis for axis in range(len(shape)) if axis not in (a, b))
            sums = by_a @ counts.sum(summed) @ by_b.T
            bias = (1 - np.outer(seen_a, seen_b)) * (np.abs(sums) + _UNSEEN * rows)
            precision = 1 / (by_a**2 @ variance.sum(summed) @ by_b.T**2 + bias**2 + 1)
            self._weighted[np.ix_(places_a, places_b)] += sums * precision
            self._precision[np.ix_(places_a, places_b)] += precision

    def _mean_scores(self, resolution: int) -> tuple[Floats, Floats]:
        """Each score's mean in each code of a resolution, and the share of its variance kept."""
        resolutions, column = self._resolutions, self._resolutions.owners[resolution]
        scores = np.array([self.moments.scores[place][1] for place in self._places[column]]) / UNIT
        counts, merged = resolutions.counts[column], resolutions.counts[resolution]
        means = (
            np.array([np.bincount(resolutions.merges[resolution], own * counts) for own in scores])
            / merged
        )
        return means, means**2 @ merged / (scores**2 @ counts + 1e-9)

    def means(self, rows: float, particles: Codes | None) -> Floats:
        """As `Moments.means`."""
        own = (UNIT**2 / self.moments.sigma) ** 2
        weighted = (
            self.moments.means(rows, particles) * own + (self._weighted + self._weighted.T) / rows
        )
        return np.asarray(weighted / (own + self._precision + self._precision.T))
