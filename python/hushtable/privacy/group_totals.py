"""Exact answers about one quantity within each of a view's groups."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from hushtable.base.arrays import Integers
from hushtable.features.bucketizers import Bucketizer, Rounding
from hushtable.features.quantities import Quantity
from hushtable.privacy.bounding import GROUP, Bucket, view_blocks
from hushtable.privacy.executors import Executor, Shard
from hushtable.privacy.views import View


@dataclass(frozen=True, eq=False)
class GroupTotals:
    executor: Executor
    people: list[Shard]
    view: View
    quantity: Quantity

    def _each_block(self, read: Any, reduce: Callable[[Any, Any], Integers]) -> Iterator[Integers]:
        """`reduce` gets the rows' groups, and what `read` makes of their cells."""
        job = partial(_read, self.view, self.quantity, read, reduce)
        return chain.from_iterable(self.executor.run(job, self.people))

    def counts(self, bucketizer: Bucketizer) -> Integers:
        """The rows of each group in each class."""
        counts = np.zeros(self.view.group_count * bucketizer.classes, np.int64)
        for cells in self._each_block(bucketizer.classify, partial(_cells, bucketizer.classes)):
            np.add.at(counts, cells, 1)
        return counts

    def sums(self, rounding: Rounding) -> Integers:
        """Each group's total of each term."""
        sums = np.zeros(len(rounding.centres) * self.view.group_count, np.int64)
        return sum(self._each_block(rounding.terms, partial(_sums, self.view.group_count)), sums)

    def sorted_classes(self, bucketizer: Bucketizer) -> list[Integers]:
        """The class of each row, group by group. It is for classes too many for `counts`."""
        size = bucketizer.classes
        cells = self._each_block(bucketizer.classify, partial(_cells, size))
        rows = np.sort(np.concatenate([np.zeros(0, np.int64), *cells]))
        ends = np.searchsorted(rows, size * np.arange(1, self.view.group_count + 1))
        return np.split(rows % size, ends)[:-1]


def rank_scores(counts: Integers, share: Fraction, shift: int) -> Integers:
    """Minus each class's distance from the wanted rank, in units of 1/denominator of a row.

    With share = a/b, one row moves the target by a and a class's ranks by 0 or b, so a score
    moves by at most max(a, b − a).
    """
    through = np.cumsum(counts, dtype=np.int64) * share.denominator
    target = int(counts.sum()) * share.numerator + shift
    too_high, too_low = through - counts * share.denominator - target, target - through
    # The two ends stand for all ranks beyond the data, so some class always scores 0.
    too_high[0] = too_low[-1] = 0
    return -np.maximum(too_high, too_low).clip(0)


def _read(
    view: View, quantity: Quantity, read: Any, reduce: Any, buckets: Iterable[Bucket]
) -> list[Integers]:
    columns = (
        (own.columns.get(GROUP), own.columns[quantity]) for own in view_blocks(view, buckets)
    )
    return [reduce(groups, read(own.cells).take(own.indices, axis=-1)) for groups, own in columns]


def _cells(size: int, groups: Integers | None, classes: Integers) -> Integers:
    return classes if groups is None else groups * size + classes


def _sums(group_count: int, groups: Integers | None, terms: Integers) -> Integers:
    if groups is None:
        return np.asarray(terms.sum(axis=1))
    sums = np.zeros((len(terms), group_count), np.int64)
    for total, term in zip(sums, terms, strict=True):
        np.add.at(total, groups, term)
    return sums.ravel()
