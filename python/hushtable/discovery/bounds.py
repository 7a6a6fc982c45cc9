"""Finds limits to clamp to, from one noisy histogram of magnitudes. It needs no δ."""

from statistics import NormalDist

import numpy as np

from hushtable.discovery.settings import SETTINGS
from hushtable.discovery.windows import with_neighbours
from hushtable.features.bucketizers import Intervals
from hushtable.features.quantities import MAX_CHILDREN, ChildCount, Quantity
from hushtable.features.scale import Scale
from hushtable.privacy import Curator, View

Bounds = tuple[float, float]

# Extreme magnitudes share bins, since each bin raises the threshold.
_POWERS = 2.0 ** np.r_[-996:-64:8, -64:65, 68:997:8]


def find_bounds(curator: Curator, quantity: Quantity, scale: Scale, cost: float) -> Bounds | None:
    """Powers of two around the well-filled bins, or None if there are none."""
    limits = np.r_[-_POWERS[::-1], 0, 0, _POWERS]
    # A bin holds its limit that is further from zero, and zero has a bin of its own.
    edges = np.r_[-_POWERS[::-1], 0, scale.after(np.r_[0, _POWERS])]
    bins = Intervals(scale, edges, (limits[0], limits[-1]))
    (noisy,), noise = curator.histograms({quantity: bins}, cost, "bounds")
    is_clear = noisy[:-1] > noise.threshold(SETTINGS.bounds_z)
    filled = np.flatnonzero(with_neighbours(is_clear, noisy[:-1], noise))
    if not len(filled):
        return None
    low, high = float(limits[filled[0]]), float(limits[filled[-1] + 1])
    return (low, high) if low < high else (0.0, 1.0)


def find_cap(curator: Curator, cost: float) -> int | None:
    """A power of two that few people have more rows than, or None if the people are too few.

    It is higher than a fit's cap, since a total cannot make up for the rows that a cap leaves out.
    """
    caps, rows = 2 ** np.arange(MAX_CHILDREN.bit_length()), ChildCount(1)
    bins = Intervals(Scale("integer"), np.r_[0.0, caps] + 1, (1, caps[-1]))
    (noisy,), noise = curator.view(View(0, (rows,))).histograms({rows: bins}, cost, "row count")
    # A cap that is too high multiplies the noise, so a higher one needs more evidence.
    chances = SETTINGS.stray_cap_chance / caps**2
    thresholds = [noise.threshold(-NormalDist().inv_cdf(chance)) for chance in chances]
    filled = caps[with_neighbours(noisy[:-1] > thresholds, noisy[:-1], noise)]
    return int(filled[-1]) if len(filled) else None
