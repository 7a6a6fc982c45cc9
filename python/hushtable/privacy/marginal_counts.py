"""Exact marginals of the encoded rows. They never change during a fit, so they are kept."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Codes, Integers, Marginal
from hushtable.errors import LimitError
from hushtable.features.codec import Codec
from hushtable.features.quantities import Quantity
from hushtable.privacy.blocks import Block
from hushtable.privacy.bounding import Bucket, view_blocks
from hushtable.privacy.executors import Executor, Shard
from hushtable.privacy.views import View

CACHE_CELLS = 24_000_000
MAX_TABLE_CELLS = 1 << 24


class MarginalCounts:
    def __init__(self, executor: Executor, shards: list[Shard], recodings: Sequence[Codes]) -> None:
        """`recodings` map each column's stored codes to those that are counted."""
        self._executor, self._shards, self._recodings = executor, shards, recodings
        self.sizes = tuple(int(recoding.max()) + 1 for recoding in recodings)
        self._cache: dict[Marginal, Integers] = {}
        self._cached_cells = 0

    @classmethod
    def encode(
        cls, executor: Executor, people: list[Shard], view: View, codecs: Mapping[Quantity, Codec]
    ) -> "MarginalCounts":
        recodings = [np.arange(codec.size, dtype=np.uint16) for codec in codecs.values()]
        return cls(executor, executor.keep(partial(_encode, view, codecs), people), recodings)

    def merged(self, merges: Sequence[Codes]) -> "MarginalCounts":
        pairs = zip(merges, self._recodings, strict=True)
        return MarginalCounts(
            self._executor, self._shards, [merge[recoding] for merge, recoding in pairs]
        )

    def tables(self, marginals: Sequence[Marginal]) -> list[Integers]:
        """Whatever is not in the cache is counted in one pass."""
        if new := list(dict.fromkeys(m for m in marginals if m not in self._cache)):
            lengths = [math.prod(map(self.sizes.__getitem__, marginal)) for marginal in new]
            if max(lengths) > MAX_TABLE_CELLS:
                raise LimitError(
                    f"a table of {max(lengths):,} cells is too large: use fewer columns"
                )
            if self._cached_cells + sum(lengths) > CACHE_CELLS:
                # Copied, since a view would keep its whole pass alive.
                self._cache = {m: self._cache[m].copy() for m in marginals if m in self._cache}
                self._cached_cells = sum(map(len, self._cache.values()))
            total = np.zeros(sum(lengths), np.int64)
            for counts in self._executor.run(partial(_count, self._recodings, new), self._shards):
                total += counts
            start = 0
            for marginal, length in zip(new, lengths, strict=True):
                self._cache[marginal] = total[start : (start := start + length)]
            self._cached_cells += len(total)
        return [self._cache[marginal] for marginal in marginals]


def _encode(
    view: View, codecs: Mapping[Quantity, Codec], buckets: Iterable[Bucket]
) -> Iterator[Block]:
    for block in view_blocks(replace(view, quantities=tuple(codecs)), buckets):
        pairs = ((block.columns[quantity], codec) for quantity, codec in codecs.items())
        codes = (column.mapped(codec.encode(column.cells)) for column, codec in pairs)
        yield Block(block.rows, dict(enumerate(codes)))


def _count(
    recodings: Sequence[Codes], marginals: list[Marginal], blocks: Iterable[Block]
) -> Integers | int:
    places = {column: place for place, column in enumerate({c for m in marginals for c in m})}
    sizes = [int(recodings[column].max()) + 1 for column in places]
    renumbered = [[places[column] for column in marginal] for marginal in marginals]

    def count(block: Block) -> Integers:
        codes = np.empty((len(places), block.rows), np.uint16)
        for column, place in places.items():
            _core.encode(block.columns[column], recodings[column], codes[place])
        return _core.count(codes, sizes, renumbered)

    return sum(map(count, blocks))
