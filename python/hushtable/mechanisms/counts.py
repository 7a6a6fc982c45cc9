"""Counts, histograms and the most common value."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Unpack

import numpy as np
import pandas as pd

from hushtable.accounting.checks import is_finite, whole
from hushtable.base.arrays import Integers
from hushtable.errors import LimitError, OptionError
from hushtable.mechanisms.bounds import check_bounds
from hushtable.mechanisms.cells import Column, Floats
from hushtable.mechanisms.labels import Labels
from hushtable.mechanisms.query import Estimate, Options, Query, radius

MAX_CELLS = 10**8


def count(rows: Any, epsilon: float, **options: Unpack[Options]) -> Estimate | pd.DataFrame:
    """The number of rows in a table or a column, missing values included.

    Every statistic takes these options, and assumes one row for each person:

    by: a column to group by; the result is then a table with one row for each group.
    keys: the groups to report. Left out, they are found in the data, which uses `delta`.
    decimal: the decimal mark, where text is read as numbers: "." by default, or ",".
    delta: 1e-9 by default, and charged only if keys or labels have to be found.
    confidence: the least chance that an interval holds the true value; 0.95 by default.
    accountant, label: what to charge, and what to call the entry.
    insecure_seed: repeatable noise for tests, which voids the guarantee.
    """
    if isinstance(rows, pd.DataFrame):
        rows = pd.Series(False, rows.index)
    elif len(getattr(rows, "shape", ())) == 2:
        rows = np.zeros(rows.shape[0], bool)
    query = Query("count", rows, epsilon, "rows", **options)
    if query.by is not None and query.keys is None:
        query.keys, counts = _find_and_count(query, query.by)
    else:
        counts = _count_cells(query, *query.groups())
    return query.result(*counts.interval(query.miss_chance))


def histogram(
    values: Any,
    epsilon: float,
    *,
    labels: Any = None,
    bins: Any = None,
    bounds: tuple[float, float] | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """The number of rows with each label, or in each bin. See `count` for the options.

    `bins` is a list of edges, or a number of equal bins within `bounds`. Numbers beyond the ends
    count in the end bins. Without `bins` the values are labels. Labels and bounds that are left
    out are found in the data.
    """
    if bins is None and bounds is None:
        query, index, counts = _count_labels("histogram", values, epsilon, labels, options)
    elif bins is not None and labels is None:
        query, index, counts = _count_bins(values, epsilon, bins, bounds, options)
    else:
        raise OptionError("give labels= for labels, or bins= (and perhaps bounds=) for numbers")
    index = index.rename(query.column.name)
    if query.by is not None:
        index = pd.MultiIndex.from_product([query.key_index(), index])
    return query.table(*counts.interval(query.miss_chance), index)


def most_common(
    values: Any, epsilon: float, *, labels: Any = None, **options: Unpack[Options]
) -> Estimate | pd.DataFrame:
    """The label with the highest noisy count, and an interval for the number of rows that have it.

    See `count` for the options.
    """
    query, index, counts = _count_labels("most_common", values, epsilon, labels, options)
    groups = 1 if query.by is None else len(query.key_index())
    if index.empty:
        return query.result(*(np.full(groups, fill) for fill in (None, 0, math.inf)))
    # The winner is chosen by its noise, so the intervals of all labels must hold at once.
    _, low, high = counts.interval(query.miss_chance / len(index))
    winners = counts.noisy.reshape(groups, len(index)).argmax(axis=1)
    cells = np.arange(groups) * len(index) + winners
    return query.result(index.to_numpy(object)[winners], low[cells], high[cells])


@dataclass(frozen=True)
class _Counts:
    """Noisy counts. With a `threshold`, only those that reached it are here."""

    noisy: Integers
    scale: Fraction
    threshold: int | None = None

    def interval(self, miss_chance: float) -> tuple[Integers, Integers, Integers]:
        if self.threshold is None:
            reach = radius(self.scale, miss_chance)
            low = self.noisy - reach
        else:
            # Given that a count passed, it exceeds the larger of its true value and the threshold
            # by a geometric amount at most. So one near the threshold may be any smaller count.
            reach = math.ceil(self.scale * math.log(2 / miss_chance)) - 1
            low = np.where(self.noisy - reach > self.threshold, self.noisy - reach, 1)
        return self.noisy.clip(0), low.clip(0), (self.noisy + reach).clip(0)


def _find_and_count(query: Query, column: Column) -> tuple[Labels, _Counts]:
    """The counts that find the labels are the answer too, so they get all of ε."""
    scale = 1 / query.unspent
    found = query.find(column, share=Fraction(1))
    return found.labels, _Counts(found.counts, scale, found.threshold)


def _count_cells(query: Query, cells: Integers, size: int) -> _Counts:
    exact = np.bincount(cells[cells >= 0], minlength=size).astype(np.int64)
    return _Counts(query.noise.laplace(exact, 1, query.unspent), 1 / query.unspent)


def _count_in_groups(query: Query, codes: Integers, size: int) -> _Counts:
    groups, group_count = query.groups()
    _check_size(group_count * size)
    cells = np.where((groups >= 0) & (codes >= 0), groups * size + codes, -1)
    return _count_cells(query, cells, group_count * size)


def _count_labels(
    name: str, values: Any, epsilon: float, declared: Any, options: Options
) -> tuple[Query, "pd.Index[Any]", _Counts]:
    labels = None if declared is None else Labels.declare(declared, "labels")
    query = Query(
        name, values, epsilon, "declared labels" if labels else "unknown labels", **options
    )
    column = query.column
    if labels is None and query.by is None:
        labels, counts = _find_and_count(query, column)
    else:
        labels = labels or query.find(column).labels
        counts = _count_in_groups(query, labels.codes(column), len(labels.known))
    return query, labels.index, counts


def _count_bins(
    values: Any, epsilon: float, bins: Any, bounds: Any, options: Options
) -> tuple[Query, "pd.Index[Any]", _Counts]:
    edges: Floats | None
    if np.iterable(bins):
        edges = _check_edges(list(bins), bounds)
    else:
        _check_size(whole("bins", bins))
        edges = None if bounds is None else _equal_bins(check_bounds(bounds), bins)
    query = Query("histogram", values, epsilon, "numbers", **options)
    numbers = query.numbers()
    if edges is None:
        found = query.bound(numbers, None)
        edges = _equal_bins(found, bins) if found else np.array([-np.inf, np.inf])
    codes = np.where(np.isnan(numbers), -1, np.searchsorted(edges[1:-1], numbers, side="right"))
    index = pd.IntervalIndex.from_breaks(edges, closed="left")
    return query, index, _count_in_groups(query, codes, len(index))


def _equal_bins(bounds: tuple[float, float], bins: int) -> Floats:
    return np.unique(np.linspace(*bounds, bins + 1))


def _check_edges(edges: list[Any], bounds: Any) -> Floats:
    if bounds is not None:
        raise OptionError("a list of edges sets its own bounds; leave bounds= out")
    numeric = all(is_finite(edge) or edge in (-math.inf, math.inf) for edge in edges)
    if not numeric or len(edges) < 2 or edges != sorted(set(edges)):
        raise OptionError("bins must be a count, or two or more edges in rising order")
    return np.array(edges, float)


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise LimitError(f"a histogram has at most {MAX_CELLS:,} cells; use fewer bins or groups")
