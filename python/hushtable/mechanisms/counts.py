"""Counts, histograms and the most common value."""

import math
from typing import Any, Unpack

import numpy as np
import pandas as pd

from hushtable.base.arrays import Floats
from hushtable.base.options import is_finite, whole
from hushtable.discovery.bounds import Bounds
from hushtable.errors import LimitError, OptionError
from hushtable.features.bucketizers import Bucketizer, Intervals
from hushtable.mechanisms.labels import Labels
from hushtable.mechanisms.options import Options, check_bounds, explains_options
from hushtable.mechanisms.query import KEY, Query
from hushtable.mechanisms.results import Counts, Estimate

MAX_CELLS = 10**8


@explains_options
def count(rows: Any, epsilon: float, **options: Unpack[Options]) -> Estimate | pd.DataFrame:
    """The number of rows in a table or a column, missing values included.

    Args:
        rows: A table, or one column as a Series, an array or a list.
        epsilon: The privacy budget to spend. A smaller one gives more privacy and more noise.
        {options}

    Example:
        >>> visits = pd.DataFrame({"patient": np.arange(3000) // 3, "ward": ["A", "B"] * 1500})
        >>> table = ht.mechanisms.count(
        ...     visits, 1, by=visits.ward, keys=["A", "B"], person=visits.patient, max_rows=3
        ... )
        >>> list(table.index), list(table.columns)
        (['A', 'B'], ['value', 'low', 'high'])
    """
    if isinstance(rows, pd.DataFrame):
        rows = pd.Series(False, rows.index)
    elif len(getattr(rows, "shape", ())) == 2:
        rows = np.zeros(rows.shape[0], bool)
    return Query("count", rows, epsilon, "rows", **options).answer(_count)


@explains_options
def histogram(
    values: Any,
    epsilon: float,
    *,
    labels: Any = None,
    bins: Any = None,
    bounds: Bounds | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """The number of rows with each label, or in each bin, as a table.

    Args:
        values: One column, as a Series, an array or a list. Without `bins` it holds labels.
        epsilon: The privacy budget to spend. A smaller one gives more privacy and more noise.
        labels: The labels to count, with None for missing values. If left out, the labels that
            enough people share are found in the data, which uses `delta`.
        bins: A list of edges, or a number of equal bins within `bounds`. Numbers beyond the ends
            count in the end bins, and missing values are skipped.
        bounds: The (low, high) that equal bins cover. If left out, they are found in the data.
        {options}

    Example:
        >>> table = ht.mechanisms.histogram([23, 35, 71], epsilon=1, bins=[0, 18, 65, 120])
        >>> table.index.left.tolist()
        [0.0, 18.0, 65.0]
    """
    if bins is None and bounds is None:
        query, declared = _label_query("histogram", values, epsilon, labels, options)
        return query.answer(_label_histogram, declared)
    if bins is None or labels is not None:
        raise OptionError("give labels= for labels, or bins= (and perhaps bounds=) for numbers")
    if np.iterable(bins):
        bins = _check_edges(list(bins), bounds)
    else:
        _check_size(whole("bins", bins))
    query = Query("histogram", values, epsilon, "numbers", **options)
    return query.answer(_bin_histogram, bins, check_bounds(bounds))


@explains_options
def most_common(
    values: Any, epsilon: float, *, labels: Any = None, **options: Unpack[Options]
) -> Estimate | pd.DataFrame:
    """The label with the highest noisy count, and an interval for the number of rows that have it.

    Args:
        values: One column of labels, as a Series, an array or a list.
        epsilon: The privacy budget to spend. A smaller one gives more privacy and more noise.
        labels: The labels to choose from, with None for missing values. If left out, the labels
            that enough people share are found in the data, which uses `delta`.
        {options}

    Example:
        >>> drinks = ["tea"] * 900 + ["coffee"] * 100
        >>> ht.mechanisms.most_common(drinks, epsilon=1, labels=["tea", "coffee"]).value
        'tea'
    """
    query, declared = _label_query("most_common", values, epsilon, labels, options)
    return query.answer(_most_common, declared)


def _count(query: Query) -> Estimate | pd.DataFrame:
    if "by" in query.columns and not query.keys and query.rows is query.one_each:
        # The counts that find the keys are the answer too, so they get all of ε.
        query.keys, counts = query.find(KEY, query.remaining)
    else:
        # The values of a count are False in every row.
        counts = _count_classes(query, Labels.declare([False], "rows").listed)
    return query.result(*counts.interval(query.miss_chance))


def _label_query(
    name: str, values: Any, epsilon: float, labels: Any, options: Options
) -> tuple[Query, Labels | None]:
    if labels is None:
        return Query(name, values, epsilon, "unknown labels", **options), None
    query = Query(name, values, epsilon, "declared labels", **options)
    return query, Labels.declare(labels, "labels")


def _count_labels(query: Query, labels: Labels | None) -> tuple["pd.Index[Any]", Counts]:
    if not labels and "by" not in query.columns and query.rows is query.one_each:
        labels, counts = query.find(query.quantity, query.remaining)
    else:
        labels = labels or query.find(query.quantity)[0]
        counts = _count_classes(query, labels.listed)
    return labels.index(), counts


def _label_histogram(query: Query, labels: Labels | None) -> pd.DataFrame:
    return _table(query, *_count_labels(query, labels))


def _most_common(query: Query, labels: Labels | None) -> Estimate | pd.DataFrame:
    (index, counts), groups = _count_labels(query, labels), query.group()
    if index.empty:
        return query.result(*(np.full(groups, fill) for fill in (None, 0, math.inf)))
    # The winner is chosen by its noise, so the intervals of all labels must hold at once.
    _, low, high = counts.interval(query.miss_chance / len(index))
    winners = counts.noisy.reshape(groups, len(index)).argmax(axis=1)
    cells = np.arange(groups) * len(index) + winners
    return query.result(index.to_numpy(object)[winners], low[cells], high[cells])


def _bin_histogram(query: Query, bins: Any, bounds: Bounds | None) -> pd.DataFrame:
    edges = bins
    if not np.iterable(bins):
        bounds = query.bound(bounds)
        edges = np.unique(np.linspace(*bounds, bins + 1)) if bounds else [-np.inf, np.inf]
    open_ended = Intervals(query.scale, np.r_[-np.inf, edges[1:-1], np.inf], (-np.inf, np.inf))
    index = pd.IntervalIndex.from_breaks(edges, closed="left")
    return _table(query, index, _count_classes(query, open_ended))


def _count_classes(query: Query, bucketizer: Bucketizer) -> Counts:
    """Group by group, without the bucketizer's last class, which is for the other cells."""
    _check_size(query.group() * (bucketizer.classes - 1))
    noisy, noise_scale = query.rows.group_counts(query.quantity, bucketizer, query.remaining)
    return Counts(noisy[:, :-1].ravel(), noise_scale)


def _table(query: Query, index: "pd.Index[Any]", counts: Counts) -> pd.DataFrame:
    index = index.rename(query.columns["values"].name)
    if query.keys:
        index = pd.MultiIndex.from_product([query.keys.index(query.columns["by"].name), index])
    value, low, high = counts.interval(query.miss_chance)
    return query.table(value, low, high, index)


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
