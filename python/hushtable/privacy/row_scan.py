"""Whole rows, for questions about several columns at once: all of them, or a sample."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from hushtable.base.arrays import Integers
from hushtable.features.codec import Drawn
from hushtable.features.derived.columns import Columns
from hushtable.features.feature import Feature
from hushtable.privacy.blocks import Block
from hushtable.privacy.bounding import Bucket, mix, view_blocks
from hushtable.privacy.executors import Executor, Shard
from hushtable.privacy.views import Sample, View

R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class RowScan:
    executor: Executor
    people: list[Shard]
    view: View
    features: Sequence[Feature]
    sample: Sample | None

    def _each_block(self, job: Callable[[Columns], R]) -> Iterator[R]:
        view = replace(self.view, quantities=tuple(own.quantity for own in self.features))
        read = partial(_read, view, self.features, self.sample, job)
        return (result for own in self.executor.run(read, self.people) for result in own)

    def total(self, job: Callable[[Columns], Integers]) -> Integers:
        """For a job whose answers on parts of the rows add up."""
        if self.sample is not None:
            return _quietly(job, self.rows)
        return sum(self._each_block(job), _quietly(job, self._joined([])))

    @cached_property
    def rows(self) -> Columns:
        """In no particular order."""
        return self._joined(list(self._each_block(_same)))

    def _joined(self, parts: list[Columns]) -> Columns:
        drawn = {}
        for feature in self.features:
            own = [part.drawn[feature.name] for part in parts]
            codes = np.concatenate([np.zeros(0, np.uint16), *(x.codes for x in own)])
            ticks = np.concatenate([np.zeros(0), *(x.ticks for x in own if x.ticks is not None)])
            drawn[feature.name] = Drawn(codes, ticks if feature.codec.bins else None)
        return Columns({feature.name: feature.codec for feature in self.features}, drawn)


def _same(columns: Columns) -> Columns:
    return columns


def _quietly(job: Callable[[Columns], R], columns: Columns) -> R:
    # A warning would tell of the values.
    with np.errstate(all="ignore"):
        return job(columns)


def _read(
    view: View,
    features: Sequence[Feature],
    sample: Sample | None,
    job: Callable[[Columns], Any],
    buckets: Iterable[Bucket],
) -> list[Any]:
    def columns(block: Block, some: Sequence[Feature]) -> Columns:
        cells = ((own.name, block.columns[own.quantity]) for own in some)
        return Columns.read({own.name: own.codec for own in some}, cells)

    results = []
    for block in view_blocks(view, buckets):
        if sample is not None and sample.share < 1:
            mixed = np.full(block.rows, sample.salt, np.uint64)
            for own in columns(block, [features[place] for place in sample.by]).drawn.values():
                mix(mixed, own.codes)
                if own.ticks is not None:
                    mix(mixed, np.where(np.isnan(own.ticks), 0, own.ticks).view(np.uint64))
            block = block.take(np.flatnonzero(mixed < np.uint64(sample.share * 2**64)))
        results.append(_quietly(job, columns(block, features)))
    return results
