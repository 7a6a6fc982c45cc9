"""Sums, means and quantiles of numbers that are clamped to bounds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from hushtable.accounting.checks import probability
from hushtable.arrays import Integers
from hushtable.mechanisms.bounds import Bounds, check_bounds
from hushtable.mechanisms.cells import Floats, read_floats
from hushtable.mechanisms.grid import Grid
from hushtable.mechanisms.query import Estimate, Options, Query, radius
from hushtable.mechanisms.release import MAX_SCALE

# A row is at most 2**30 steps, so 2**32 rows add up without overflow.
_SUM_BITS = 30
_QUANTILE_BITS = 16


def sum(
    values: Any, epsilon: float, *, bounds: Bounds | None = None, **options: Unpack[Options]
) -> Estimate | pd.DataFrame:
    """The sum of the values, each clamped to `bounds`. See `count` for the options.

    Missing values are skipped. Bounds that are left out are found in the data, and the interval
    does not cover what clamping to them removes.
    """
    return _estimate("sum", _sums, values, epsilon, bounds, options)


def mean(
    values: Any, epsilon: float, *, bounds: Bounds | None = None, **options: Unpack[Options]
) -> Estimate | pd.DataFrame:
    """The mean of the values, each clamped to `bounds`. See `sum`."""
    return _estimate("mean", _means, values, epsilon, bounds, options)


def quantile(
    values: Any,
    q: float,
    epsilon: float,
    *,
    bounds: Bounds | None = None,
    **options: Unpack[Options],
) -> Estimate | pd.DataFrame:
    """The value that a share `q` of the clamped values lie below. See `sum`."""
    share = Fraction(probability("q", q, or_zero=True, or_one=True)).limit_denominator(10**6)
    return _estimate("quantile", partial(_quantiles, share), values, epsilon, bounds, options)


@dataclass(frozen=True)
class _Rows:
    """The clamped values that are present and in a group."""

    values: Floats
    groups: Integers
    group_count: int
    bounds: Bounds


# Returns three rows (value, low, high) with a column for each group.
_Statistic = Callable[[Query, _Rows], Floats]


def _estimate(
    name: str, statistic: _Statistic, values: Any, epsilon: float, bounds: Any, options: Options
) -> Estimate | pd.DataFrame:
    declared = None if bounds is None else check_bounds(bounds)
    query = Query(name, values, epsilon, "numbers", **options)
    numbers = read_floats(query.column)
    groups, group_count = query.groups()
    kept = (groups >= 0) & ~np.isnan(numbers)
    numbers = numbers[kept]
    bounds = query.bound(numbers, declared)
    if bounds is None:
        return query.result(*(np.full(group_count, fill) for fill in (np.nan, -np.inf, np.inf)))
    if statistic is _sums and declared is None:
        # Reaching to zero adds nothing to a sum's sensitivity, and spares the small values.
        query.bounds = bounds = (min(bounds[0], 0.0), max(bounds[1], 0.0))
    rows = _Rows(numbers.clip(*bounds), groups[kept], group_count, bounds)
    return query.result(*statistic(query, rows))


def _noisy_sums(
    query: Query, rows: _Rows, centre: float, epsilon: Fraction, miss_chance: float
) -> tuple[Grid, Floats]:
    """Sums of the distances from `centre`, in grid steps."""
    ends = np.subtract(rows.bounds, centre)
    bits = min(_SUM_BITS, int(MAX_SCALE * epsilon).bit_length() - 1)
    grid = Grid.dividing(np.abs(ends).max(), bits)
    # Subtracting and rounding keep order, so no row is further out than the rounded bounds.
    sensitivity = int(np.abs(grid.steps(ends)).max())
    exact = np.zeros(rows.group_count, np.int64)
    np.add.at(exact, rows.groups, grid.steps(rows.values - centre))
    return grid, _with_interval(query, exact, sensitivity, epsilon, miss_chance)


def _with_interval(
    query: Query, exact: Integers, sensitivity: int, epsilon: Fraction, miss_chance: float
) -> Floats:
    reach = float(radius(sensitivity / epsilon, miss_chance))
    return np.add.outer([0, -reach, reach], query.noise.laplace(exact, sensitivity, epsilon))


def _sums(query: Query, rows: _Rows) -> Floats:
    grid, sums = _noisy_sums(query, rows, 0, query.unspent, query.miss_chance)
    return grid.values(sums)


def _means(query: Query, rows: _Rows) -> Floats:
    # Measuring from the middle makes the sensitivity half the width, however far from 0 it is.
    centre = (rows.bounds[0] + rows.bounds[1]) / 2
    epsilon, miss_chance = query.unspent / 2, query.miss_chance / 2
    grid, sums = _noisy_sums(query, rows, centre, epsilon, miss_chance)
    exact = np.bincount(rows.groups, minlength=rows.group_count).astype(np.int64)
    counts = _with_interval(query, exact, 1, epsilon, miss_chance).clip(1)
    # Half a step on each side covers the rounding of the rows.
    low, high = (sums[1] / counts).min(axis=0) - 0.5, (sums[2] / counts).max(axis=0) + 0.5
    return grid.values([sums[0] / counts[0], low, high], centre).clip(*rows.bounds)


def _quantiles(share: Fraction, query: Query, rows: _Rows) -> Floats:
    """Three selections for each group: at the wanted rank, and safely below and above it."""
    low, high = rows.bounds
    grid = Grid.dividing(high - low, _QUANTILE_BITS)
    # Starting on a multiple of the step keeps whole numbers among the candidates.
    origin = low - low % float(grid.values(1))
    size = int(grid.steps(high - origin)) + 1
    order = np.argsort(rows.groups)
    codes = grid.steps(rows.values[order] - origin)
    starts = np.searchsorted(rows.groups[order], np.arange(rows.group_count + 1))

    epsilon = query.unspent / 3
    sensitivity = max(share.numerator, share.denominator - share.numerator)
    # A selection misses its target by this much with at most half of the miss chance.
    slack = math.ceil(2 * sensitivity / epsilon * math.log(2 * size / query.miss_chance))
    slack = min(slack + share.denominator, 2**61)
    chosen = np.empty((3, rows.group_count))
    for group in range(rows.group_count):
        counts = np.bincount(codes[starts[group] : starts[group + 1]], minlength=size)
        below, value, above = sorted(
            query.noise.choose(rank_scores(counts, share, shift), sensitivity, epsilon)
            for shift in (-slack, 0, slack)
        )
        chosen[:, group] = value, below - 0.5, above + 0.5
    return grid.values(chosen, origin).clip(low, high)


def rank_scores(counts: Integers, share: Fraction, shift: int) -> Integers:
    """Minus each candidate's distance from the wanted rank, in units of 1/denominator of a row.

    With share = a/b, one row moves the target by a and a candidate's ranks by 0 or b, so a score
    moves by at most max(a, b − a).
    """
    through = np.cumsum(counts, dtype=np.int64) * share.denominator
    target = int(counts.sum()) * share.numerator + shift
    too_high, too_low = through - counts * share.denominator - target, target - through
    # The two ends stand for all ranks beyond the data, so some candidate always scores 0.
    too_high[0] = too_low[-1] = 0
    return -np.maximum(too_high, too_low).clip(0)
