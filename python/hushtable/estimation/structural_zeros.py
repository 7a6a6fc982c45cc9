"""Finds patterns that have no exceptions: columns missing together, and one that fixes another.

Noise would leave a few rows that break them. Those cost little accuracy, but are plainly wrong.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Booleans, Floats, Marginal
from hushtable.estimation.measurement import Measurement, Total
from hushtable.estimation.settings import SETTINGS

_IMPOSED_CELLS = 500_000


class StructuralZeros:
    """Pairs' cells that are taken to be empty."""

    def __init__(self, sizes: Sequence[int], total: Total) -> None:
        self._sizes, self._total = sizes, total
        self._allowed: dict[Marginal, Booleans] = {}

    def sharpened(self, measurement: Measurement) -> Measurement:
        """The measurement, sure of the cells that such a pattern leaves empty."""
        if len(measurement.columns) != 2:
            return measurement
        sizes = [self._sizes[column] for column in measurement.columns]
        counts, sigma = measurement.counts, float(measurement.variance[0]) ** 0.5
        if (groups := measurement.groups) is None:
            is_empty = _off_function(counts.reshape(sizes), sigma, self._total.rows).ravel()
        else:
            neither, _, _, both = counts
            are_together = min(neither, both) > SETTINGS.together_z * sigma
            is_empty = (counts < SETTINGS.empty_z * sigma) & are_together
        if is_empty.any():
            by_cell = is_empty if groups is None else is_empty[groups]
            self._allowed[measurement.columns] = ~by_cell.reshape(sizes)
        precision = measurement.precision * np.where(is_empty, SETTINGS.zero_precision, 1)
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
            first, second = pair
            if second not in waiting:
                first, second, allowed = second, first, allowed.T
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
