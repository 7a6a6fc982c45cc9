"""Noisy counts, once released."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from hushtable.base.arrays import Booleans, Codes, Floats, Marginal
from hushtable.estimation.settings import SETTINGS

# For each column of a marginal, the coarser code of each of its codes.
Merges = tuple[Codes, ...]

# Counts are whole numbers, so estimators gain nothing by trusting them more closely than this.
LEAST_SIGMA = 0.25


@dataclass(frozen=True, eq=False)
class Measurement:
    """Noisy counts of the cells of a marginal, with each column's codes perhaps merged."""

    columns: Marginal
    counts: Floats
    precision: Floats  # one over each count's variance; zero where nothing was measured
    merges: Merges | None = None

    @classmethod
    def of(
        cls, columns: Marginal, counts: Floats, sigma: float | Floats, merges: Merges | None = None
    ) -> "Measurement":
        precision = np.ones(len(counts)) / np.maximum(sigma, LEAST_SIGMA) ** 2
        return cls(columns, counts, precision, merges)

    @property
    def groups(self) -> NDArray[np.uint32] | None:
        return None if self.merges is None else groups_of(self.merges)

    @property
    def variance(self) -> Floats:
        with np.errstate(divide="ignore"):
            return 1 / self.precision

    @property
    def positive_counts(self) -> Floats:
        return np.maximum(self.counts, SETTINGS.least_count_z * np.sqrt(self.variance))

    def noise_scale(self, is_laplace: bool) -> "NoiseScale":
        """Where every count has the same noise."""
        return NoiseScale(float(self.precision[0]) ** -0.5, is_laplace)

    def averaged(self, other: "Measurement") -> "Measurement":
        """The best estimate from two measurements of the same counts."""
        precision = self.precision + other.precision
        weighted = self.counts * self.precision + other.counts * other.precision
        counts = np.divide(weighted, precision, out=np.zeros_like(weighted), where=precision > 0)
        return Measurement(self.columns, counts, precision, self.merges)


def groups_of(merges: Merges) -> NDArray[np.uint32]:
    """The merged cell of each cell."""
    groups = np.zeros(1, np.uint32)
    for merge in merges:
        groups = np.add.outer(groups * (int(merge.max()) + 1), merge).ravel()
    return groups


class Total:
    """The running estimate of the row count, from the sums of measurements."""

    def __init__(self, measurements: Iterable[Measurement] = ()) -> None:
        self._weighted = self._precision = 0.0
        for measurement in measurements:
            self.add(measurement)

    def add(self, measurement: Measurement) -> None:
        precision = 1 / float(measurement.variance.sum())
        self._weighted += precision * float(measurement.counts.sum())
        self._precision += precision

    @property
    def rows(self) -> float:
        return max(1.0, self._weighted / self._precision)


@dataclass(frozen=True)
class NoiseScale:
    """The size and kind of the noise on a count."""

    sigma: float
    is_laplace: bool

    def threshold(self, z: float) -> float:
        """What noise alone passes as rarely as a normal variable passes `z` deviations."""
        if not self.is_laplace:
            return z * self.sigma + 0.5
        return -self.sigma / math.sqrt(2) * math.log(2 * NormalDist().cdf(-z)) + 0.5

    def between(self, counts: Floats, low_z: float, high_z: float) -> Booleans:
        """Which counts pass the first threshold but not the second."""
        return (counts > self.threshold(low_z)) & (counts <= self.threshold(high_z))
