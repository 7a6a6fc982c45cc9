"""Groups a shape's pieces into as many bins as the noise allows."""

import numpy as np

from hushtable.arrays import Floats
from hushtable.discovery.shape import Shape
from hushtable.discovery.shapes import bounds_of
from hushtable.discovery.survey import Draft
from hushtable.encoding.bins import Bins
from hushtable.encoding.selection import spans_of
from hushtable.schema.columns import Numeric

_BIN_RANGE = (3, 40)


def bins_for(draft: Draft, rows: float, sigma: float) -> tuple[Bins, Floats, Floats]:
    """The bins, with their estimated counts and variances. `sigma` is a typical measurement's."""
    assert draft.scale is not None
    scale = draft.scale
    shape = draft.shape or _guess(draft)
    if shape.is_measured:
        shape = shape.tapered(scale)
    cuts = np.ravel([span for condition in draft.conditions for span in spans_of(scale, condition)])
    edges = np.union1d(shape.edges, cuts.clip(shape.edges[0], shape.edges[-1]))
    parents = np.searchsorted(shape.edges, edges[:-1], "right") - 1
    shares = np.diff(edges) / np.diff(shape.edges)[parents]
    mass = shape.mass[parents] * shares
    # A split piece's count says little about its parts.
    variance = shape.variance[parents] + np.where(shares < 1, mass**2, 0)

    wanted = int(np.clip(0.7 * np.sqrt(rows / sigma), *_BIN_RANGE))
    is_point = edges[1:] <= scale.after(edges[:-1])
    if not shape.is_measured or np.count_nonzero(mass) <= wanted * 1.25:
        firsts = np.flatnonzero(mass).tolist()
    else:
        is_spike = is_point & (mass > 0) & ((edges[:-1] == 0) | (mass > mass.sum() / wanted))
        size = max(mass[~is_spike].sum() / max(wanted - is_spike.sum(), 1), 4 * sigma)
        firsts, filled, is_closed = [], 0.0, True
        for piece, own in enumerate(mass):
            is_closed |= edges[piece] in cuts
            if own and (is_closed or is_spike[piece] or filled + own / 2 > size):
                firsts.append(piece)
                filled, is_closed = 0.0, bool(is_spike[piece])
            filled += own
    starts = np.array(firsts)
    return (
        Bins.of(scale, edges, mass, starts),
        np.add.reduceat(mass, starts),
        np.add.reduceat(variance, starts),
    )


def _guess(draft: Draft) -> Shape:
    """Where nothing rose above the noise: the declared range, or else next to a bound or zero."""
    assert isinstance(draft.column, Numeric) and draft.scale is not None
    start, end = bounds_of(draft)
    if draft.column.low is None or draft.column.high is None:
        width = max(draft.scale.tick(1), 1) + bool(draft.scale.step)
        start = max(start, min(0, end - width))
        end = min(end, max(start + width, draft.scale.after(start)))
    edges = np.linspace(start, end, _BIN_RANGE[0] + 2)
    return Shape.flat(np.unique(np.floor(edges) if draft.scale.step else edges))
