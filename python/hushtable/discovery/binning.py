"""Groups a histogram's pieces into as many bins as the noise allows."""

import numpy as np

from hushtable.base.arrays import Booleans, Floats
from hushtable.columns.types import Numeric
from hushtable.discovery.histogram import NoisyHistogram
from hushtable.discovery.questions import ColumnDraft
from hushtable.discovery.settings import SETTINGS
from hushtable.discovery.tails import tapered, without_strays
from hushtable.features.bins import Bins
from hushtable.features.scale import Scale
from hushtable.features.selection import spans_of


def bins_for(
    draft: ColumnDraft, rows: float, sigma: float, is_fine: bool
) -> tuple[Bins, Floats, Floats]:
    """The bins, with their estimated counts and variances. `sigma` is a typical measurement's."""
    assert draft.scale is not None
    scale, histogram = draft.scale, draft.histogram or _guess(draft)
    factor, most = SETTINGS.bin_factors[is_fine], SETTINGS.max_bins[is_fine]
    wanted = int(np.clip(factor * np.sqrt(rows / sigma), SETTINGS.least_bins, most))
    cuts = np.ravel([span for condition in draft.conditions for span in spans_of(scale, condition)])
    if is_measured := histogram.is_measured:
        histogram = tapered(without_strays(histogram, scale), scale)
        # A piece that looked flat still needs several bins to show links with other columns.
        size = max(histogram.mass.sum() / wanted, SETTINGS.clear_z * sigma)
        parts = np.round(histogram.mass / size).astype(np.int64)
        histogram = histogram.cut(histogram.even_cuts(scale, parts))
    histogram = histogram.cut(cuts)
    edges, mass = histogram.edges, histogram.mass
    is_point, is_cut = ~histogram.wide(scale), np.isin(edges, cuts)
    starts = np.flatnonzero(mass)
    if is_measured and len(starts) > wanted * SETTINGS.bin_excess:
        starts = np.array(_grouped(histogram, scale, is_cut, wanted, sigma))
    # Stray rows in a gap count for the bin before it, unless they would swell a spike.
    is_large = is_point & (mass > SETTINGS.large_spike * mass.sum())
    later = starts[1:]
    is_after_gap = (mass[later - 1] == 0) & ~is_cut[later]
    is_sentinel, is_halved = is_point[later - 2] & ~is_point[later], mass[later - 2] == 0
    would_swell = is_sentinel | (is_large[later - 2] & (mass[later] < mass[later - 2]))
    later -= is_after_gap & (is_halved | would_swell)
    counts, variances = (np.add.reduceat(own, starts) for own in (mass, histogram.variance))
    return Bins.of(scale, edges, mass, starts), counts, variances


def _grouped(
    histogram: NoisyHistogram, scale: Scale, is_cut: Booleans, wanted: int, sigma: float
) -> list[int]:
    """The first piece of each bin. Bins hold about equally many rows, and fewer and fewer into a
    tail. A spike has its own, and so has a top code or a sentinel."""
    mass, edges, least = histogram.mass, histogram.edges, SETTINGS.clear_z * sigma
    used, spread = np.flatnonzero(mass), histogram.middle_width(scale)
    is_point = ~histogram.wide(scale)
    is_far = np.r_[True, edges[used[1:]] - edges[used[:-1] + 1] > SETTINGS.far_gap * spread]
    is_spike = is_point & (mass > 0) & ((edges[:-1] == 0) | (mass > mass.sum() / wanted))
    ends = used[is_far | np.roll(is_far, -1)]
    is_spike[ends] |= is_point[ends] & (mass[ends] > least)
    is_cut = is_cut | np.isin(np.arange(len(edges)), used[is_far])
    size = max(mass[~is_spike].sum() / max(wanted - is_spike.sum(), 1), least)
    before = np.cumsum(mass) - mass
    beyond = np.minimum(before / (1 - SETTINGS.tail_ratio), mass.sum() - before)
    sizes = (SETTINGS.tail_ratio * beyond).clip(SETTINGS.tail_bin_z * sigma, size)
    firsts: list[int] = []
    filled, is_closed = 0.0, True
    for piece, own in enumerate(mass):
        is_closed |= bool(is_cut[piece])
        is_wide = firsts and edges[piece + 1] - edges[firsts[-1]] > SETTINGS.tail_width * spread
        most = sizes[firsts[-1]] if is_wide else size
        if own and (is_closed or is_spike[piece] or filled + own / 2 > most):
            firsts.append(piece)
            filled, is_closed = 0.0, bool(is_spike[piece])
        filled += own
    return firsts


def with_tail(draft: ColumnDraft, bins: Bins, end: int, rows: float) -> Bins | None:
    """With one more bin for `rows` that turned up past the first (0) or last (-1) edge. It goes on
    at half the density of the bin before it. None if the bounds leave no room."""
    edges, weights, scale = np.array(bins.edges), np.array(bins.weights), bins.scale
    edge, inner_rows = edges[end], np.add.reduceat(weights, bins.firsts)[end]
    width = min(2 * rows / inner_rows * np.diff(bins.borders)[end], edges[-1] - edges[0])
    width = np.ceil(width) if scale.step else width
    new = float(np.clip(edge + width if end else edge - width, *draft.bounds))
    if not scale.is_date:
        # Nothing suggests that the values change sign.
        new = min(new, 0) if end and edge < 0 else max(new, 0) if not end and edge >= 0 else new
    if new == edge:
        return None
    if end:
        firsts = np.r_[bins.firsts, len(weights)]
        return Bins.of(scale, np.r_[edges, new], np.r_[weights, rows], firsts)
    return Bins.of(scale, np.r_[new, edges], np.r_[rows, weights], np.r_[0, np.add(bins.firsts, 1)])


def _guess(draft: ColumnDraft) -> NoisyHistogram:
    """Where nothing rose above the noise: the declared range, or else next to a bound or zero."""
    assert isinstance(draft.column, Numeric) and draft.scale is not None
    start, end = draft.bounds
    if draft.column.low is None or draft.column.high is None:
        width = max(draft.scale.tick(1), 1) + bool(draft.scale.step)
        start = max(start, min(0, end - width, np.nextafter(end, -np.inf)))
        end = min(end, max(start + width, draft.scale.after(start)))
    edges = np.linspace(start, end, SETTINGS.least_bins + 2)
    return NoisyHistogram.flat(np.unique(np.floor(edges) if draft.scale.step else edges))
