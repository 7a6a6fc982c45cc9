"""What a statistic returns, and the intervals around noisy totals."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hushtable.accounting import discrete_laplace_threshold
from hushtable.base.arrays import Floats, Integers
from hushtable.estimation.measurement import NoiseScale


class _Fields(NamedTuple):
    value: Any
    low: float
    high: float
    bounds: tuple[float, float] | None = None


class Estimate(_Fields):
    """A noisy statistic with its confidence interval. It unpacks as a tuple of four.

    With `person=`, the attribute `max_rows` is the most rows that were used of any one person.

    Args:
        value: The statistic, with noise.
        low: The lower end of an interval that covers the noise.
        high: The upper end of that interval.
        bounds: The (low, high) that values were clamped to, or None if they were not clamped.

    Example:
        >>> value, low, high, bounds = ht.mechanisms.mean([3, 4, 8], epsilon=1, bounds=(0, 10))
        >>> low <= value <= high, bounds
        (True, (0.0, 10.0))
    """

    max_rows: int | None = None


@dataclass(frozen=True)
class Counts:
    """Noisy counts. With a `threshold`, only those that reached it are here."""

    noisy: Floats
    noise_scale: NoiseScale
    threshold: int | None = None

    def interval(self, miss_chance: float) -> Integers:
        noisy = self.noisy
        if self.threshold is None:
            return with_interval(noisy, self.noise_scale, miss_chance).clip(0).astype(np.int64)
        # Given that a count passed, it exceeds the larger of its true value and the threshold by a
        # geometric amount at most. So one near the threshold may be any smaller count.
        reach = math.ceil(laplace_scale(self.noise_scale) * math.log(2 / miss_chance)) - 1
        low = np.where(noisy - reach > self.threshold, noisy - reach, 1)
        return np.array([noisy, low, noisy + reach], np.int64)


def laplace_scale(noise_scale: NoiseScale) -> float:
    return noise_scale.sigma / math.sqrt(2)


def radius(noise_scale: NoiseScale, miss_chance: float) -> int:
    """The least r that discrete Laplace noise exceeds in size with at most this chance."""
    # The threshold is one more than the least m with P[Z ≥ m] within the chance, and m is r + 1.
    return discrete_laplace_threshold(laplace_scale(noise_scale), miss_chance / 2) - 2


def with_interval(noisy: Floats, noise_scale: NoiseScale, miss_chance: float) -> Floats:
    """The values, their lower ends and their upper ends, as three rows."""
    reach = float(radius(noise_scale, miss_chance))
    return np.array([noisy, noisy - reach, noisy + reach])
