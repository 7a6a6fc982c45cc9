"""Bins of one column from several fits, whose scales may differ, on a scale that holds them all."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from hushtable.base.arrays import Floats
from hushtable.features.bins import Bins
from hushtable.features.lattice import Lattice
from hushtable.features.scale import Scale


def common_scale(scales: Sequence[Scale]) -> Scale | None:
    """None if they differ in kind, zone, or decimal places or grain. Steps may differ, and so may
    what only a closer look shows: whether numbers are packed dates, and the grain of those."""
    if (plain := next((own for own in scales if not own.is_temporal), None)) is not None:
        whole = replace(plain, step=1, offset=0)
        scales = [whole if own.is_packed else own for own in scales]
    finest = min(scales, key=lambda own: own.unit)
    if len({(own.kind, own.zone, own.is_monthly) for own in scales}) > 1:
        return None
    if len({own.unit for own in scales}) > 1 and not (finest.kind == "time" or finest.is_packed):
        return None
    if len({(own.step, own.offset) for own in scales}) == 1:
        return finest
    return finest.on(Lattice.holding(own.lattice for own in scales))


def rescaled(bins: Bins, scale: Scale) -> Bins:
    """The same bins on a finer scale. Each piece still ends at its last value, so that a spike
    stays one, and a gap follows it."""
    own = bins.scale
    if (own.kind, own.step, own.offset) == (scale.kind, scale.step, scale.offset):
        return replace(bins, scale=scale)

    def moved(ticks: Floats) -> Floats:
        return scale.ticks(own.values(ticks) if own.kind == scale.kind else own.packed(ticks))

    starts, lasts = moved(np.array(bins.edges[:-1])), moved(np.array(bins.edges[1:]) - 1)
    edges = np.union1d(starts, scale.after(lasts))
    places, weights = np.searchsorted(edges, starts), np.zeros(len(edges) - 1)
    weights[places] = bins.weights
    return Bins.of(scale, edges, weights, places[list(bins.firsts)])
