"""A numeric column's bins, and the finer pieces that say how values spread within each."""

from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from hushtable import _core
from hushtable.base.arrays import Booleans, Codes, Floats, Integers
from hushtable.features.scale import Scale

Span = tuple[float, float]

_TABLE_CELLS = 1 << 20
_GAP_SHARE = 1e-12


class Bins(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    scale: Scale
    edges: tuple[float, ...]  # piece i holds the ticks from edges[i] to before edges[i + 1]
    weights: tuple[float, ...]  # of each piece within its bin
    firsts: tuple[int, ...]  # each bin's first piece

    def __post_init__(self) -> None:
        low, high = self.scale.limits
        if not (
            len(self.edges) == len(self.weights) + 1 <= 1 << 16
            and low <= self.edges[0]
            and self.edges[-1] <= self.scale.after(high)
            and all(a < b for a, b in pairwise(self.edges))
            and not (self.scale.step and any(edge % 1 for edge in self.edges))
            and all(0 <= weight < 1e100 for weight in self.weights)
            and self.firsts[:1] == (0,)
            and all(a < b for a, b in pairwise((*self.firsts, len(self.weights))))
            and np.add.reduceat(self.weights, self.firsts).all()
        ):
            raise ValueError("the bins are not in order or have no weight")

    @classmethod
    def of(cls, scale: Scale, edges: Floats, weights: Floats, firsts: Integers) -> "Bins":
        return cls(scale, tuple(edges.tolist()), tuple(weights.tolist()), tuple(firsts.tolist()))

    def __len__(self) -> int:
        return len(self.firsts)

    @property
    def borders(self) -> Floats:
        """The edges of the bins."""
        return np.array(self.edges)[[*self.firsts, -1]]

    @property
    def are_points(self) -> bool:
        """Whether each bin holds one value, so that a code says everything."""
        return len(self) == len(self.weights) and bool(self._is_point(np.array(self.edges)).all())

    def _is_point(self, edges: Floats) -> Booleans:
        return np.asarray(edges[1:] <= self.scale.after(edges[:-1]))

    def pieces(self, cuts: Any = ()) -> tuple[Floats, Floats, Integers]:
        """The edges, the share of its bin, and the bin of each piece, after splitting at `cuts`."""
        own, weights = np.array(self.edges), np.array(self.weights)
        edges = np.union1d(own, np.clip(cuts, own[0], own[-1]))
        parents = np.searchsorted(own, edges[:-1], "right") - 1
        bins = np.searchsorted(self.firsts, parents, "right") - 1
        shares = weights[parents] / np.add.reduceat(weights, self.firsts)[bins]
        return edges, shares * np.diff(edges) / np.diff(own)[parents], bins

    def widened(self, low: object, high: object) -> "Bins":
        """With a gap out to each of these bounds, as a part of the end bin."""
        (least, most), (start, end) = self.scale.limits, self.scale.span(low, high)
        start, end = max(start, least), min(end, float(self.scale.after(most)))
        before = [start] * bool(low is not None and start < self.edges[0])
        after = [end] * bool(high is not None and end > self.edges[-1])
        weights = (*[0.0] * len(before), *self.weights, *[0.0] * len(after))
        firsts = (0, *(first + len(before) for first in self.firsts[1:]))
        return Bins(self.scale, (*before, *self.edges, *after), weights, firsts)

    def cut(self, cuts: Floats) -> "Bins":
        """With bins split at `cuts`, and with each gap as a very unlikely bin. The weights of an
        old bin's pieces add up to one."""
        edges, shares, _ = self.pieces(cuts)
        is_first = np.isin(edges[:-1], np.r_[self.borders, cuts])
        is_first[1:] |= np.diff(shares == 0)
        shares[shares == 0] = _GAP_SHARE
        return Bins.of(self.scale, edges, shares, np.flatnonzero(is_first))

    def within(self, spans: list[Span] | None) -> tuple[Floats, Floats, Integers]:
        """As `pieces`, with no share for what lies outside `spans`."""
        edges, shares, bins = self.pieces(np.ravel(spans or ()))
        return edges, shares if spans is None else shares * inside(edges[:-1], spans), bins

    def draw(self, codes: Codes, size: int, seed: int, spans: list[Span] | None = None) -> Floats:
        """A tick from each row's bin. Codes past the bins, up to `size`, give NaN."""
        edges, shares, bins = self.within(spans)
        if size * len(shares) <= _TABLE_CELLS:
            table = np.zeros((size, len(shares) + 1))
            table[bins, np.arange(len(shares))] = shares
            table[len(self) :, -1] = 1
            pieces = _core.draw_given(codes, table, seed)
        else:
            pieces = _searched(codes, np.r_[shares, 1], np.r_[bins, len(self)], seed)
        widths = np.where(self._is_point(edges), 0, np.diff(edges))
        starts, is_whole = [*edges[:-1], np.nan], bool(self.scale.step)
        return _core.scatter(pieces, starts, [*widths, 0], is_whole, seed + 1)

    def extents(self) -> tuple[Floats, Floats]:
        """Where each bin's values start and end, without any gap beside them."""
        edges, shares, bins = self.pieces()
        used = np.flatnonzero(shares)
        order = np.arange(len(self))
        lows = edges[used[np.searchsorted(bins[used], order)]]
        return lows, edges[used[np.searchsorted(bins[used], order, "right") - 1] + 1]

    def hold_one_value(self) -> Booleans:
        """For each bin, whether all its rows have the same value."""
        lows, ends = self.extents()
        return np.asarray(ends <= self.scale.after(lows))

    def codes_of(self, ticks: Floats) -> Codes:
        """The bin of each tick. Those past the ends get the end bins, and NaN gets the last."""
        inner = np.ascontiguousarray(self.borders[1:-1])
        return _core.search_sorted(inner, ticks).astype(np.uint16)

    def names(self) -> list[Any]:
        """Each bin as its one value, or as the interval that its values come from."""
        lows, ends = self.extents()
        is_whole = bool(self.scale.step)
        highs = self.scale.before(ends)
        highs = highs if is_whole else np.where(highs == lows, lows, ends)
        return [
            low if low == high else pd.Interval(low, high, "both" if is_whole else "left")
            for low, high in zip(self.scale.shown(lows), self.scale.shown(highs), strict=True)
        ]


def _searched(codes: Codes, shares: Floats, bins: Integers, seed: int) -> Codes:
    """A piece from each row's bin. Slower than a table of bins by pieces, but far smaller."""
    used = np.flatnonzero(shares)
    bins, shares = bins[used], shares[used] / np.bincount(bins, shares)[bins[used]]
    own = np.minimum(codes, bins[-1])
    first, end = np.searchsorted(bins, own), np.searchsorted(bins, own, "right")
    ends = np.r_[0, np.cumsum(shares)]
    places = np.searchsorted(ends, ends[first] + np.random.default_rng(seed).random(len(codes)))
    return np.asarray(used[(places - 1).clip(first, end - 1)], np.uint16)


def inside(ticks: Floats, spans: list[Span]) -> Booleans:
    found = np.zeros(len(ticks), bool)
    for start, end in spans:
        found |= (start <= ticks) & (ticks < end)
    return found
