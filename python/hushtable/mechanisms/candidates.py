"""The values that a quantile can take: an even grid, made finer wherever rows crowd together."""

import math
from fractions import Fraction

import numpy as np

from hushtable.base.arrays import Floats, Integers
from hushtable.mechanisms.bounds import Bounds
from hushtable.mechanisms.grid import Grid
from hushtable.mechanisms.query import Query

_BITS = 16
# Rows are counted in cells of this many points, so an uncrowded cell is still finely divided.
_CELL_POINTS = 16
# Each look gains about ten bits, and a float has 64.
_MOST_LOOKS = 7
_LOOK_SHARE = Fraction(1, 10)
# ε × the rows in the fullest cell, past which the next look would learn no more.
_ENOUGH = 2_000
# The rows are well spread once no cell has this share of those in crowded cells.
_SPREAD_SHARE = 1 / 256


def find_candidates(query: Query, values: Floats, bounds: Bounds) -> Floats:
    """Rising points from one bound to the other. They depend on noisy counts alone."""
    points, values = _even_points(bounds), np.sort(values)
    epsilon = query.unspent * _LOOK_SHARE
    for _ in range(_MOST_LOOKS):
        edges = np.append(points[:-1:_CELL_POINTS], points[-1])
        counts = query.clear_counts(crowding(values, points, edges), epsilon)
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
        epsilon = min(query.unspent * _LOOK_SHARE, Fraction(_ENOUGH, int(counts.max())))
    return points


def crowding(values: Floats, points: Floats, edges: Floats) -> Integers:
    """For each cell between `edges`, its rows that are not on a point already.

    Points and edges are public, and a row is in one cell at most, so the L1 sensitivity is 1.
    """
    apart = values[points[np.searchsorted(points, values)] != values]
    return np.bincount(np.searchsorted(edges, apart) - 1, minlength=len(edges) - 1).astype(np.int64)


def _even_points(bounds: Bounds) -> Floats:
    low, high = bounds
    grid = Grid.dividing(high - low, _BITS)
    # Starting on a multiple of the step keeps whole numbers among the points.
    origin = low - low % float(grid.values(1))
    points = grid.values(np.arange(int(grid.steps(high - origin)) + 1), origin)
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
