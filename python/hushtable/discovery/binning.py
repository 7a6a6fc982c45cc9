"""Groups a shape's pieces into as many bins as the noise allows."""

import numpy as np

from hushtable.arrays import Booleans, Floats
from hushtable.discovery.shape import Shape
from hushtable.discovery.survey import Draft
from hushtable.encoding.bins import Bins
from hushtable.encoding.selection import spans_of
from hushtable.schema.columns import Numeric

_FEWEST_BINS, _MOST_BINS = 3, 40
_LARGE_SPIKE = 0.1


def bins_for(draft: Draft, rows: float, sigma: float) -> tuple[Bins, Floats, Floats]:
    """The bins, with their estimated counts and variances. `sigma` is a typical measurement's."""
    assert draft.scale is not None
    scale, shape = draft.scale, draft.shape or _guess(draft)
    wanted = int(np.clip(0.7 * np.sqrt(rows / sigma), _FEWEST_BINS, _MOST_BINS))
    cuts = np.ravel([span for condition in draft.conditions for span in spans_of(scale, condition)])
    if is_measured := shape.is_measured:
        shape = shape.tapered(scale)
        # A piece that looked flat still needs several bins to show links with other columns.
        size = max(shape.mass.sum() / wanted, 4 * sigma)
        shape = shape.cut(shape.even_cuts(scale, np.round(shape.mass / size).astype(np.int64)))
    shape = shape.cut(cuts)
    if is_measured and np.count_nonzero(shape.mass) > wanted * 1.25:
        firsts = _grouped(shape, ~shape.wide(scale), np.isin(shape.edges, cuts), wanted, sigma)
    else:
        firsts = np.flatnonzero(shape.mass).tolist()
    starts = np.array(firsts)
    # Stray rows in a gap count for the bin before it, unless they would swell a large spike.
    is_large = ~shape.wide(scale) & (shape.mass > _LARGE_SPIKE * shape.mass.sum())
    later = starts[1:]
    is_after_gap = (shape.mass[later - 1] == 0) & ~np.isin(shape.edges[later], cuts)
    later -= is_after_gap & is_large[later - 2] & (shape.mass[later] < shape.mass[later - 2])
    counts, variances = (np.add.reduceat(own, starts) for own in (shape.mass, shape.variance))
    return Bins.of(scale, shape.edges, shape.mass, starts), counts, variances


def _grouped(
    shape: Shape, is_point: Booleans, is_cut: Booleans, wanted: int, sigma: float
) -> list[int]:
    """The first piece of each bin. Bins hold about equally many rows, and a spike has its own."""
    mass = shape.mass
    is_spike = is_point & (mass > 0) & ((shape.edges[:-1] == 0) | (mass > mass.sum() / wanted))
    size = max(mass[~is_spike].sum() / max(wanted - is_spike.sum(), 1), 4 * sigma)
    firsts, filled, is_closed = [], 0.0, True
    for piece, own in enumerate(mass):
        is_closed |= bool(is_cut[piece])
        if own and (is_closed or is_spike[piece] or filled + own / 2 > size):
            firsts.append(piece)
            filled, is_closed = 0.0, bool(is_spike[piece])
        filled += own
    return firsts


def with_tail(draft: Draft, bins: Bins, end: int, rows: float) -> Bins | None:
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


def _guess(draft: Draft) -> Shape:
    """Where nothing rose above the noise: the declared range, or else next to a bound or zero."""
    assert isinstance(draft.column, Numeric) and draft.scale is not None
    start, end = draft.bounds
    if draft.column.low is None or draft.column.high is None:
        width = max(draft.scale.tick(1), 1) + bool(draft.scale.step)
        start = max(start, min(0, end - width, np.nextafter(end, -np.inf)))
        end = min(end, max(start + width, draft.scale.after(start)))
    edges = np.linspace(start, end, _FEWEST_BINS + 2)
    return Shape.flat(np.unique(np.floor(edges) if draft.scale.step else edges))
