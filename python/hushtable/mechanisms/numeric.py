"""Sums, means and quantiles of numbers that are clamped to bounds."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from hushtable.base.arrays import Floats
from hushtable.base.options import probability
from hushtable.discovery.bounds import Bounds
from hushtable.features.bucketizers import Intervals, Rounding
from hushtable.features.grid import Grid
from hushtable.mechanisms.candidates import find_candidates
from hushtable.mechanisms.checks import check_clamping
from hushtable.mechanisms.options import Options, check_bounds, explains_options
from hushtable.mechanisms.query import Query
from hushtable.mechanisms.results import Estimate, with_interval
from hushtable.privacy import MAX_SCALE, SUM_BITS

# Of a quantile's selections. The two ends of its interval share the rest.
_VALUE_SHARE = 3 / 8
_MOST_PARTS = 10**6


@explains_options
def sum(
    values: Any, epsilon: float, *, bounds: Bounds | None = None, **options: Unpack[Options]
) -> Estimate | pd.DataFrame:
    """The sum of the values, each clamped to `bounds`. Missing values are skipped.

    The interval does not cover what clamping removes. A noisy count of the clamped values may give
    a warning.

    Args:
        values: One column of numbers, as a Series, an array or a list.
        epsilon: The privacy budget to spend. A smaller one gives more privacy and more noise.
        bounds: The (low, high) to clamp each value to. They must not be read off the data. If left
            out, they are found from noisy counts, with a quarter of `epsilon`.
        {options}

    Example:
        >>> total = ht.mechanisms.sum(np.full(10_000, 25), epsilon=1, bounds=(0, 100))
        >>> round(total.value, -4)
        250000.0
    """
    query = Query("sum", values, epsilon, "numbers", **options)
    return query.answer(_estimate, _sums, check_bounds(bounds))


@explains_options
def mean(
    values: Any, epsilon: float, *, bounds: Bounds | None = None, **options: Unpack[Options]
) -> Estimate | pd.DataFrame:
    """The mean of the values, each clamped to `bounds`. Missing values are skipped.

    The interval does not cover what clamping removes. A noisy count of the clamped values may give
    a warning.

    Args:
        values: One column of numbers, as a Series, an array or a list.
        epsilon: The privacy budget to spend. A smaller one gives more privacy and more noise.
        bounds: The (low, high) to clamp each value to. They must not be read off the data. If left
            out, they are found from noisy counts, with a quarter of `epsilon`.
        {options}

    Example:
        >>> ages = np.tile([30, 50], 10_000)
        >>> round(ht.mechanisms.mean(ages, epsilon=1, bounds=(0, 120)).value)
        40
    """
    query = Query("mean", values, epsilon, "numbers", **options)
    return query.answer(_estimate, _means, check_bounds(bounds))


@explains_options
def quantile(
    values: Any,
    q: float,
    epsilon: float,
    *,
    bounds: Bounds | None = None,
    **options: Unpack[Options],
) -> Estimate | pd.DataFrame:
    """The value that a share `q` of the clamped values lie below. Missing values are skipped.

    Args:
        values: One column of numbers, as a Series, an array or a list.
        q: The share, from 0 to 1. The median is 0.5.
        epsilon: The privacy budget to spend. A smaller one gives more privacy and more noise.
        bounds: The (low, high) that the answer must lie within. They may be loose, but must not be
            read off the data. If left out, they are found with a quarter of `epsilon`.
        {options}

    Example:
        >>> ages = np.tile([30, 40, 50], 10_000)
        >>> ht.mechanisms.quantile(ages, 0.5, epsilon=1, bounds=(0, 120)).value
        40.0
    """
    q = probability("q", q, or_zero=True, or_one=True)
    query = Query("quantile", values, epsilon, "numbers", **options)
    return query.answer(_estimate, partial(_quantiles, q), check_bounds(bounds))


def _estimate(
    query: Query, statistic: Callable[[Query, Bounds], Floats], declared: Bounds | None
) -> Estimate | pd.DataFrame:
    """`statistic` gives three rows (value, low, high), with a column for each group."""
    groups, bounds = query.group(), query.bound(declared)
    if bounds is None:
        return query.result(*(np.full(groups, fill) for fill in (np.nan, -np.inf, np.inf)))
    if statistic is _sums and declared is None:
        # Reaching to zero adds nothing to a sum's sensitivity, and spares the small values.
        query.bounds = bounds = (min(bounds[0], 0.0), max(bounds[1], 0.0))
    if statistic in (_sums, _means):
        query.notes += check_clamping(query.rows, query.quantity, query.scale, bounds)
    return query.result(*statistic(query, bounds))


def _grid(query: Query, length: float, origin: float = 0.0) -> Grid:
    """As fine as a sum can hold, and as the samplers can draw noise for."""
    most_steps = int(MAX_SCALE * query.remaining / query.rows.rows_per_person)
    return Grid.dividing(length, min(SUM_BITS, most_steps.bit_length() - 1), origin)


def _sums(query: Query, bounds: Bounds) -> Floats:
    grid = _grid(query, np.abs(bounds).max())
    rounding = Rounding(query.scale, bounds, grid)
    (sums,), noise_scale = query.rows.group_sums(query.quantity, rounding, query.remaining)
    return grid.values(with_interval(sums, noise_scale, query.miss_chance))


def _means(query: Query, bounds: Bounds) -> Floats:
    """From the rows' total distances to each bound, which give the count as well as the sum."""
    low, high = bounds
    grid = _grid(query, high - low, low)
    # A row's two distances add up to the width, however far from 0 the bounds are.
    width = int(grid.steps(high))
    rounding = Rounding(query.scale, bounds, grid, (0, width))
    sums, noise_scale = query.rows.group_sums(query.quantity, rounding, query.remaining)
    from_low, to_high = (
        with_interval(distances, noise_scale, query.miss_chance / 2).clip(0)
        for distances in (sums[0], -sums[1])
    )
    # The mean is least where the first distance is least and the second is most.
    both = from_low + to_high[[0, 2, 1]]
    unknown = np.repeat([[0.5], [0], [1]], both.shape[1], axis=1)
    shares = np.divide(from_low, both, out=unknown, where=both > 0)
    # Half a step on each side covers the rounding of the rows.
    return grid.values(shares * width + [[0], [-0.5], [0.5]]).clip(low, high)


def _quantiles(q: float, query: Query, bounds: Bounds) -> Floats:
    """Three selections for each group: at the wanted rank, and safely below and above it."""
    points = find_candidates(query, bounds)
    # A row counts for its nearest point, so an interval runs out to these.
    borders = np.concatenate([points[:1], points[:-1] + np.diff(points) / 2, points[-1:]])
    edges = np.r_[-np.inf, np.maximum(borders[1:-1], query.scale.after(points[:-1])), np.inf]

    for_value, for_end = query.remaining * _VALUE_SHARE, query.remaining * (1 - _VALUE_SHARE) / 2
    # Scores count in parts of a row, as fine as the samplers can draw noise for.
    parts = int(MAX_SCALE * for_end / (2 * query.rows.rows_per_person))
    share = Fraction(q).limit_denominator(max(1, min(parts, _MOST_PARTS)))
    sensitivity = int(max(share, 1 - share) * share.denominator) * query.rows.rows_per_person
    # A selection misses its target by this much with at most half of the miss chance.
    slack = math.ceil(2 * sensitivity / for_end * math.log(2 * len(points) / query.miss_chance))
    slack = min(slack + share.denominator, 2**61)
    costs = {-slack: for_end, 0: for_value, slack: for_end}
    bins = Intervals(query.scale, edges, bounds)
    chosen = query.rows.select_ranks(query.quantity, bins, share, costs)
    below, value, above = np.sort(np.array(chosen, int), axis=0)
    return np.array([points[value], borders[below], borders[above + 1]])
