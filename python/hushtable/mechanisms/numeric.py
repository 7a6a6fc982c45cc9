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
from hushtable.base.arrays import Integers
from hushtable.mechanisms.bounds import Bounds, check_bounds
from hushtable.mechanisms.candidates import find_candidates
from hushtable.mechanisms.cells import Floats
from hushtable.mechanisms.grid import Grid
from hushtable.mechanisms.query import Estimate, Options, Query, radius
from hushtable.mechanisms.release import MAX_SCALE

# A row is at most 2**30 steps, so 2**32 rows add up without overflow.
_SUM_BITS = 30
# Of a quantile's selections. The two ends of its interval share the rest.
_VALUE_SHARE = Fraction(3, 8)


def sum(
    values: Any, epsilon: float, *, bounds: Bounds | None = None, **options: Unpack[Options]
) -> Estimate | pd.DataFrame:
    """The sum of the values, each clamped to `bounds`. See `count` for the options.

    Missing values are skipped. Bounds that are left out are found in the data, and the interval
    does not cover what clamping removes. A noisy count of the clamped rows may give a warning.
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
    numbers = query.numbers()
    groups, group_count = query.groups()
    kept = (groups >= 0) & ~np.isnan(numbers)
    numbers = numbers[kept]
    bounds = query.bound(numbers, declared)
    if bounds is None:
        return query.result(*(np.full(group_count, fill) for fill in (np.nan, -np.inf, np.inf)))
    if statistic is _sums and declared is None:
        # Reaching to zero adds nothing to a sum's sensitivity, and spares the small values.
        query.bounds = bounds = (min(bounds[0], 0.0), max(bounds[1], 0.0))
    if statistic in (_sums, _means):
        query.check_clamping(numbers, bounds)
    rows = _Rows(numbers.clip(*bounds), groups[kept], group_count, bounds)
    return query.result(*statistic(query, rows))


def _grid(query: Query, length: float) -> Grid:
    return Grid.dividing(length, min(_SUM_BITS, int(MAX_SCALE * query.unspent).bit_length() - 1))


def _totals(rows: _Rows, steps: Integers) -> Integers:
    totals = np.zeros(rows.group_count, np.int64)
    np.add.at(totals, rows.groups, steps)
    return totals


def _with_interval(query: Query, exact: Integers, sensitivity: int, miss_chance: float) -> Floats:
    reach = float(radius(sensitivity / query.unspent, miss_chance))
    return np.add.outer([0, -reach, reach], query.noise.laplace(exact, sensitivity, query.unspent))


def _sums(query: Query, rows: _Rows) -> Floats:
    grid = _grid(query, np.abs(rows.bounds).max())
    # Rounding keeps order, so no row is further out than the rounded bounds.
    sensitivity = int(np.abs(grid.steps(rows.bounds)).max())
    exact = _totals(rows, grid.steps(rows.values))
    return grid.values(_with_interval(query, exact, sensitivity, query.miss_chance))


def _means(query: Query, rows: _Rows) -> Floats:
    """From the rows' total distances to each bound, which give the count as well as the sum."""
    low, high = rows.bounds
    grid = _grid(query, high - low)
    # Subtracting and rounding keep order, so a row's two distances are from 0 to the width. They
    # add up to it, so it is the L1 sensitivity, however far from 0 the bounds are.
    width, steps = int(grid.steps(high - low)), grid.steps(rows.values - low)
    exact = np.concatenate([_totals(rows, steps), _totals(rows, width - steps)])
    noisy = _with_interval(query, exact, width, query.miss_chance / 2).clip(0)
    from_low, to_high = np.split(noisy, 2, axis=1)
    # The mean is least where the first distance is least and the second is most.
    both = from_low + to_high[[0, 2, 1]]
    unknown = np.repeat([[0.5], [0], [1]], rows.group_count, axis=1)
    shares = np.divide(from_low, both, out=unknown, where=both > 0)
    # Half a step on each side covers the rounding of the rows.
    return grid.values(shares * width + [[0], [-0.5], [0.5]], low).clip(low, high)


def _quantiles(share: Fraction, query: Query, rows: _Rows) -> Floats:
    """Three selections for each group: at the wanted rank, and safely below and above it."""
    points = find_candidates(query, rows.values, rows.bounds)
    # A row counts for its nearest point, so an interval runs out to these.
    borders = np.concatenate([points[:1], points[:-1] + np.diff(points) / 2, points[-1:]])
    order = np.argsort(rows.groups)
    codes = np.searchsorted(borders[1:-1], rows.values[order])
    starts = np.searchsorted(rows.groups[order], np.arange(rows.group_count + 1))

    for_value, for_end = query.unspent * _VALUE_SHARE, query.unspent * (1 - _VALUE_SHARE) / 2
    sensitivity = max(share.numerator, share.denominator - share.numerator)
    # A selection misses its target by this much with at most half of the miss chance.
    slack = math.ceil(2 * sensitivity / for_end * math.log(2 * len(points) / query.miss_chance))
    slack = min(slack + share.denominator, 2**61)
    chosen = np.empty((3, rows.group_count))
    for group in range(rows.group_count):
        counts = np.bincount(codes[starts[group] : starts[group + 1]], minlength=len(points))
        below, value, above = sorted(
            query.noise.choose(rank_scores(counts, share, shift), sensitivity, epsilon)
            for shift, epsilon in ((-slack, for_end), (0, for_value), (slack, for_end))
        )
        chosen[:, group] = points[value], borders[below], borders[above + 1]
    return chosen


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
