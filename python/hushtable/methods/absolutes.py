"""Finds patterns that have no exceptions: columns missing together, and one that fixes another.

Noise would leave a few rows that break them. Those cost little accuracy, but are plainly wrong.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from hushtable.arrays import Booleans
from hushtable.curator import Curator
from hushtable.measurement import Measurement
from hushtable.methods.task import Task

_CERTAINTY = 50


def measure_gaps(
    curator: Curator, task: Task, each: float, most: float
) -> tuple[list[Measurement], float]:
    """Two-by-two tables for columns that are about as often missing, and what they cost."""
    # The last code is missing, or else a numeric column's marker such as "N".
    gaps = {
        column: task.census[column].counts[-1]
        for column, codec in enumerate(task.codecs)
        if (codec.missing or (codec.bins and codec.labels)) and task.sizes[column] > 1
    }
    pairs = [
        (a, b)
        for a, b in pairwise(sorted(gaps, key=gaps.__getitem__))
        if gaps[b] < 1.25 * gaps[a] + 3 * task.census[b].variance[-1] ** 0.5
        and not task.given >= {a, b}
    ]
    if not pairs:
        return [], 0.0
    is_gap = {c: (np.arange(task.sizes[c]) == task.sizes[c] - 1).astype(np.uint16) for c in gaps}
    cost = min(each * len(pairs), most)
    measured = curator.measure(
        pairs, cost, "missing together", [(is_gap[a], is_gap[b]) for a, b in pairs]
    )
    return list(map(_sharpened, task.record(measured))), cost


def sharpened_if_functional(measurement: Measurement, task: Task) -> Measurement:
    """If each value of one column has one clear partner, and that is all, empty the rest."""
    if measurement.merges or len(measurement.columns) != 2:
        return measurement
    counts = measurement.counts.reshape([task.sizes[column] for column in measurement.columns])
    sigma = float(measurement.variance[0]) ** 0.5
    is_clear = counts > 4 * sigma
    unexplained = task.total.rows - counts[is_clear].sum()
    if unexplained > min(0.03 * task.total.rows, sigma * (4 + 3 * is_clear.sum() ** 0.5)):
        return measurement
    is_none = np.zeros_like(is_clear)
    for axis in (0, 1):
        clear = is_clear.sum(axis=axis, keepdims=True)
        # A constant column is fixed by anything, so the other must take several values.
        if clear.max() == 1 and is_clear.any(axis=1 - axis).sum() > 2:
            is_none |= (clear == 1) & (counts < 3 * sigma)
    return _emptied(measurement, is_none.ravel())


def _emptied(measurement: Measurement, is_none: Booleans) -> Measurement:
    precision = measurement.precision * np.where(is_none, _CERTAINTY, 1)
    return replace(measurement, counts=measurement.counts * ~is_none, precision=precision)


def _sharpened(gap: Measurement) -> Measurement:
    """Where the two plainly go together, an exception lost in the noise is taken as none."""
    sigma = np.sqrt(gap.variance)
    is_none = (gap.counts < 2.5 * sigma) & (gap.counts[[0, 3]].min() > 15 * sigma)
    return _emptied(gap, is_none)
