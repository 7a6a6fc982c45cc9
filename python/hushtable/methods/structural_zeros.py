"""Finds patterns that have no exceptions: columns missing together, and one that fixes another.

Noise would leave a few rows that break them. Those cost little accuracy, but are plainly wrong.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Booleans, Floats, Marginal
from hushtable.estimation.measurement import Measurement
from hushtable.methods.domain_compression import MOST_CELLS
from hushtable.methods.task import Task
from hushtable.privacy import Curator

_CERTAINTY = 50
_IMPOSED_CELLS = 500_000


def measure_gaps(
    curator: Curator, task: Task, each: float, most: float
) -> tuple[list[Measurement], float]:
    """Two-by-two tables for columns that are about as often missing, and what they cost."""
    # The last code is missing, or else a numeric column's marker such as "N".
    gaps = {
        column: task.one_way[column].counts[-1]
        for column, codec in enumerate(task.codecs)
        if (codec.missing or (codec.bins and codec.labels)) and task.sizes[column] > 1
    }
    pairs = [
        (a, b)
        for a, b in pairwise(sorted(gaps, key=gaps.__getitem__))
        if gaps[b] < 1.25 * gaps[a] + 3 * task.one_way[b].variance[-1] ** 0.5
        and not task.given >= {a, b}
        and task.cells((a, b)) <= MOST_CELLS
    ]
    if not pairs:
        return [], 0.0
    is_gap = {c: (np.arange(task.sizes[c]) == task.sizes[c] - 1).astype(np.uint16) for c in gaps}
    cost = min(each * len(pairs), most)
    measured = curator.measure(
        pairs, cost, "missing together", [(is_gap[a], is_gap[b]) for a, b in pairs]
    )
    return task.record(measured), cost


class StructuralZeros:
    """Pairs' cells that are taken to be empty."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._allowed: dict[Marginal, Booleans] = {}

    def sharpened(self, measurement: Measurement) -> Measurement:
        """The measurement, sure of the cells that such a pattern leaves empty."""
        if len(measurement.columns) != 2:
            return measurement
        shape = [self._task.sizes[column] for column in measurement.columns]
        counts, sigma = measurement.counts, float(measurement.variance[0]) ** 0.5
        if (groups := measurement.groups) is None:
            is_empty = _off_function(counts.reshape(shape), sigma, self._task.total.rows).ravel()
        else:
            is_empty = (counts < 2.5 * sigma) & (counts[[0, 3]].min() > 15 * sigma)
        if is_empty.any():
            self._allowed[measurement.columns] = ~(
                is_empty if groups is None else is_empty[groups]
            ).reshape(shape)
        precision = measurement.precision * np.where(is_empty, _CERTAINTY, 1)
        return replace(measurement, counts=counts * ~is_empty, precision=precision)

    def imposed_on(self, mixture: _core.Network) -> _core.Network:
        """A mixture cannot hold such a pattern exactly, so each pair's second column is drawn
        among the values that its first allows."""
        sizes, (root, *tables) = mixture.sizes, mixture.tables()
        component, waiting = root[0][0], {family[-1]: table for family, table in tables}
        placed, pairs = [root], dict(self._allowed)
        while pairs:
            # Pairs that continue from a placed column go first, so that chains stay whole.
            pair = min(pairs, key=lambda pair: set(pair) <= set(waiting))
            allowed = pairs.pop(pair)
            (first, second), allowed = (
                (pair, allowed) if pair[1] in waiting else (pair[::-1], allowed.T)
            )
            kinds, kind_of = np.unique(allowed, axis=0, return_inverse=True)
            if second not in waiting or kinds.size * sizes[component] > _IMPOSED_CELLS:
                continue
            if first in waiting:
                placed.append(([component, first], waiting.pop(first)))
            shares = waiting.pop(second).reshape(sizes[component], 1, -1)
            placed.append(([first, len(sizes)], np.eye(len(kinds))[kind_of].ravel()))
            placed.append(([component, len(sizes), second], (shares * kinds).ravel()))
            sizes.append(len(kinds))
        rest = [([component, column], table) for column, table in waiting.items()]
        return _core.Network(sizes, placed + rest)


def _off_function(counts: Floats, sigma: float, rows: float) -> Booleans:
    """If every value of one column has just one clear partner, the cells beside those pairs."""
    is_clear = counts > 4 * sigma
    is_empty = np.zeros_like(is_clear)
    if rows - counts[is_clear].sum() < min(0.03 * rows, sigma * (4 + 3 * is_clear.sum() ** 0.5)):
        for axis in (0, 1):
            clear = is_clear.sum(axis=axis, keepdims=True)
            # A constant column is fixed by anything, so the other must take several values.
            if clear.max() == 1 and is_clear.any(axis=1 - axis).sum() > 2:
                is_empty |= (clear == 1) & (counts < 3 * sigma)
    return is_empty
