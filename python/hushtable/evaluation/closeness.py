"""Whether synthetic rows lie closer to the rows that were trained on than to unseen ones."""

import math

import numpy as np

from hushtable.evaluation.coding import SPAN, Coded
from hushtable.evaluation.scores import Closeness

_SYNTHETIC_ROWS = 1_000
_REAL_CELLS = 2_000_000


def closeness(real: Coded, synthetic: Coded, holdout: Coded) -> Closeness:
    """Two rows are apart by the sum, over columns, of the quantiles between their numbers, or
    by a whole column's worth where their labels differ."""
    fraction = min(1.0, _REAL_CELLS / (real.positions.size + holdout.positions.size))
    seen, unseen = (t.positions[:, : math.ceil(len(t) * fraction)] for t in (real, holdout))
    pool, rows = np.hstack([seen, unseen]), synthetic.positions[:, :_SYNTHETIC_ROWS].T
    # Each synthetic row casts one vote, shared among the real rows that tie for nearest.
    votes, gaps = np.zeros(pool.shape[1]), np.empty_like(pool)
    ceiling = np.full(pool.shape[1], SPAN, np.int16)
    for row in rows:
        np.abs(np.subtract(pool, row[:, None], out=gaps), out=gaps)
        distances = np.minimum(gaps, ceiling, out=gaps).sum(axis=0, dtype=np.int32)
        nearest = np.flatnonzero(distances == distances.min())
        votes[nearest] += 1 / len(nearest) / len(rows)
    share, expected = float(votes[: seen.shape[1]].sum()), seen.shape[1] / len(votes)
    # The exact spread of the share over all ways to split the pool into seen and unseen.
    margin = 3 * math.sqrt(expected * (1 - expected) * len(votes) * votes.var(ddof=1))
    return Closeness(share, expected, margin, share > expected + margin + 1e-9)
