"""Finds patterns that have no exceptions: columns missing together, and one that fixes another.

Noise would leave a few rows that break them. Those cost little accuracy, but are plainly wrong.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hushtable.base.arrays import Booleans, Floats
from hushtable.estimation.measurement import Measurement
from hushtable.estimation.settings import SETTINGS


def sharpened(measurement: Measurement, sizes: Sequence[int], rows: float) -> Measurement:
    """The measurement, sure of the cells of a pair that such a pattern leaves empty."""
    if len(measurement.columns) != 2:
        return measurement
    counts, sigma = measurement.counts, float(measurement.variance[0]) ** 0.5
    if measurement.merges is None:
        shape = [sizes[column] for column in measurement.columns]
        is_empty = _off_function(counts.reshape(shape), sigma, rows).ravel()
    else:
        neither, _, _, both = counts
        are_together = min(neither, both) > SETTINGS.together_z * sigma
        is_empty = (counts < SETTINGS.empty_z * sigma) & are_together
    precision = measurement.precision * np.where(is_empty, SETTINGS.zero_precision, 1)
    return replace(measurement, counts=counts * ~is_empty, precision=precision)


def _off_function(counts: Floats, sigma: float, rows: float) -> Booleans:
    """If every value of one column has just one clear partner, the cells beside those pairs."""
    is_clear = counts > SETTINGS.occupied_z * sigma
    is_empty = np.zeros_like(is_clear)
    noise = sigma * (SETTINGS.occupied_z + SETTINGS.empty_z * is_clear.sum() ** 0.5)
    if rows - counts[is_clear].sum() < min(SETTINGS.max_exceptions * rows, noise):
        for axis in (0, 1):
            clear = is_clear.sum(axis=axis, keepdims=True)
            # A constant column is fixed by anything, so the other must take several values.
            if clear.max() == 1 and is_clear.any(axis=1 - axis).sum() > 2:
                is_empty |= (clear == 1) & (counts < SETTINGS.empty_z * sigma)
    return is_empty
