"""Exact marginals of the encoded rows. They never change during a fit, so they are kept."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Codes, Integers, Marginal
from hushtable.errors import LimitError
from hushtable.estimation.moments import Scores
from hushtable.features.codec import Codec
from hushtable.features.quantities import Quantity
from hushtable.privacy.blocks import Block
from hushtable.privacy.bounding import Bucket, view_blocks
from hushtable.privacy.executors import Executor, Shard
from hushtable.privacy.views import View

CACHE_CELLS = 24_000_000
MAX_TABLE_CELLS = 1 << 24

# For each column: a stored column, and a map from its codes to those that are counted.
_Recodings = Sequence[tuple[int, Codes]]


class MarginalCounts:
    def __init__(self, executor: Executor, shards: list[Shard], recodings: _Recodings) -> None:
        self._executor, self._shards, self._recodings = executor, shards, recodings
        self.sizes = tuple(int(recoding.max()) + 1 for _, recoding in recodings)
        self.stored = tuple(stored for stored, _ in recodings)
        self._cache: dict[Marginal, Integers] = {}
        self._cached_cells = 0

    @classmethod
    def encode(
        cls, executor: Executor, people: list[Shard], view: View, codecs: Mapping[Quantity, Codec]
    ) -> "MarginalCounts":
        recodings = list(enumerate(np.arange(own.size, dtype=np.uint16) for own in codecs.values()))
        return cls(executor, executor.keep(partial(_encode, view, codecs), people), recodings)

    def merged(self, merges: Iterable[tuple[int, Codes]]) -> "MarginalCounts":
        sources = ((self._recodings[column], merge) for column, merge in merges)
        recodings = [(stored, merge[recoding]) for (stored, recoding), merge in sources]
        return MarginalCounts(self._executor, self._shards, recodings)

    def products(self, scores: Scores, bound: int, is_l1: bool) -> Integers:
        job = partial(_products, self._recodings, scores, bound, is_l1)
        total = np.zeros(math.comb(len(scores), 2), np.int64)
        for sums in self._executor.run(job, self._shards):
            total += sums
        return total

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
    recodings: _Recodings, marginals: list[Marginal], blocks: Iterable[Block]
) -> Integers | int:
    places = {column: place for place, column in enumerate({c for m in marginals for c in m})}
    sizes = [int(recodings[column][1].max()) + 1 for column in places]
    renumbered = [[places[column] for column in marginal] for marginal in marginals]
    return sum(_core.count(_codes(recodings, places, own), sizes, renumbered) for own in blocks)


def _products(
    recodings: _Recodings, scores: Scores, bound: int, is_l1: bool, blocks: Iterable[Block]
) -> Integers | int:
    places = {column: place for place, column in enumerate(dict(scores))}
    own = [(places[column], values) for column, values in scores]
    return sum(_core.products(_codes(recodings, places, b), own, bound, is_l1) for b in blocks)


def _codes(recodings: _Recodings, columns: Collection[int], block: Block) -> Codes:
    codes = np.empty((len(columns), block.rows), np.uint16)
    for column, own in zip(columns, codes, strict=True):
        stored, recoding = recodings[column]
        _core.encode(block.columns[stored], recoding, own)
    return codes
