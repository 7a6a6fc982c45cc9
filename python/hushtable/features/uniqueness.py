"""Moves drawn numbers that repeat to free ones nearby."""

from collections.abc import Sequence

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.features.bins import Bins, Span

# Values for each real row, between which a column was numbered off. With fewer it must have had
# repeats, and with more it has room enough within its pieces.
_SERIAL_ROOM = (0.7, 3)


def set_apart(
    bins: Bins, ticks: Floats, spans: Sequence[Span], real_rows: float, batch: int, batches: int
) -> Floats:
    """The ticks without repeats. Each stays in its piece and on its side of any `spans`, so the
    distribution, the links and the conditions hold. A piece with too many rows keeps its repeats.
    Serial numbers fill their range, so they are one piece, which grows if the rows need that.

    Batches are drawn apart, so each takes only the ticks that leave its number as a remainder.
    """
    rows = np.flatnonzero((bins.edges[0] <= ticks) & (ticks < bins.edges[-1]))
    rows = rows[np.argsort(ticks[rows], kind="stable")]
    edges = np.array(bins.edges)
    room = np.diff(edges) @ (np.array(bins.weights) > 0)
    if _SERIAL_ROOM[0] * real_rows < room < _SERIAL_ROOM[1] * real_rows:
        edges = np.array([edges[0], max(edges[-1], edges[0] + len(rows) * batches)])
    edges = np.union1d(edges, np.clip(np.ravel(spans), edges[0], edges[-1])).astype(np.int64)
    own = ticks[rows].astype(np.int64)
    pieces = np.searchsorted(edges, own, "right") - 1
    # Slot s is the tick s × batches + batch.
    firsts = -((batch - edges) // batches)
    has_room = (np.bincount(pieces, minlength=len(edges) - 1) <= np.diff(firsts))[pieces]
    rows, own, pieces = rows[has_room], own[has_room], pieces[has_room]
    order = np.arange(len(rows))
    slots = np.maximum(own // batches, firsts[pieces])
    pushed = np.maximum.accumulate(slots - order) + order
    last = firsts[pieces + 1] - (np.searchsorted(pieces, pieces, "right") - order)
    moved = ticks.copy()
    moved[rows] = np.minimum(pushed, last) * batches + batch
    return moved
