"""What a statistic returns, and the intervals around noisy totals."""

import math
from typing import Any, NamedTuple

import numpy as np

from hushtable.accounting import discrete_laplace_threshold
from hushtable.base.arrays import Floats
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
