"""Finds columns that go missing together.

That is too small a part of their tables to be selected, yet rows that break it are plainly wrong.
"""

from itertools import pairwise

import numpy as np

from hushtable.curator import Curator
from hushtable.measurement import Measurement
from hushtable.methods.task import Task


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


def _sharpened(gap: Measurement) -> Measurement:
    """Where the two plainly go together, an exception that is lost in the noise is taken as none."""
    sigma = np.sqrt(gap.variance)
    is_none = (gap.counts < 2.5 * sigma) & (gap.counts[[0, 3]].min() > 15 * sigma)
    return Measurement.of(
        gap.columns, gap.counts * ~is_none, np.where(is_none, sigma / 8, sigma), gap.merges
    )
