"""The values that a quantile can take: an even grid, made finer wherever rows crowd together."""

import math

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.discovery.bounds import Bounds
from hushtable.features.bucketizers import Gaps
from hushtable.features.grid import Grid
from hushtable.mechanisms.checks import clear
from hushtable.mechanisms.query import LEAST_SHARE, Query

_BITS = 16
# Rows are counted in cells of this many points, so an uncrowded cell is still finely divided.
_CELL_POINTS = 16
# Each look gains about ten bits, and a float has 64.
_MOST_LOOKS = 7
_LOOK_SHARE = 1 / 10
# ε × the rows in the fullest cell, past which the next look would learn no more.
_ENOUGH = 2_000
# The rows are well spread once no cell has this share of those in crowded cells.
_SPREAD_SHARE = 1 / 256


def find_candidates(query: Query, bounds: Bounds) -> Floats:
    """Rising points from one bound to the other. They depend on noisy counts alone."""
    points, epsilon = _even_points(bounds), query.remaining * _LOOK_SHARE
    for _ in range(_MOST_LOOKS):
        edges = np.append(points[:-1:_CELL_POINTS], points[-1])
        # Rows that are on a point already need no finer ones.
        gaps = {query.quantity: Gaps(query.scale, points, _CELL_POINTS)}
        cost = max(epsilon, query.epsilon * LEAST_SHARE)
        (noisy,), noise_scale = query.one_each.histograms(gaps, cost, "candidates")
        counts = clear(noisy[:-1], noise_scale)
        if not counts.any():
            break
        # The cells beside a crowded one hold its tails.
        weights = np.convolve(counts, [0.25, 1, 0.25])[1:-1]
        shares = weights / weights.sum()
        cells = [(*edges[c : c + 2], int(shares[c] * 2**_BITS) + 1) for c in np.flatnonzero(shares)]
        finer = [between(*cell) for cell in cells for between in (_binary, _decimal)]
        points = np.unique(np.concatenate([points, *finer]))
        if shares.max() < _SPREAD_SHARE:
            break
        epsilon = min(query.remaining * _LOOK_SHARE, _ENOUGH / counts.max())
    return points


def _even_points(bounds: Bounds) -> Floats:
    low, high = bounds
    step = float(Grid.dividing(high - low, _BITS).values(1))
    # Starting on a multiple of the step keeps whole numbers among the points.
    grid = Grid.dividing(high - low, _BITS, low - low % step)
    points = grid.values(np.arange(int(grid.steps(high)) + 1))
    return np.unique(np.append(points.clip(low, high), bounds))


def _binary(low: float, high: float, most: int) -> Floats:
    """Round numbers, evenly spaced in the order of floats, which gives each magnitude as many."""
    start, end = (int(np.sign(x)) * int(np.float64(abs(x)).view(np.int64)) for x in (low, high))
    shift = ((end - start) // most).bit_length()
    places = np.array([k << shift for k in range((start >> shift) + 1, (end >> shift) + 1)], "i8")
    return np.asarray(np.sign(places) * np.abs(places).view(np.float64))


def _decimal(low: float, high: float, most: int) -> Floats:
    """Numbers with few decimal places, on which rows tie, so that a tie needs no further look."""
    places = math.floor(math.log10(most / 4) - math.log10(high - low))
    if not 0 < places <= 15 or max(-low, high) * 10**places > 2**52:
        return np.zeros(0)
    points = np.arange(math.ceil(low * 10**places), math.ceil(high * 10**places)) / 10**places
    return np.asarray(points.clip(low, high))
