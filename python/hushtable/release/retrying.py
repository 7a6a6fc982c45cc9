"""Draws rows again that could be better, for as long as that pays. It never gives up with an error,
so it is for what a fit found, where `rejection` is for what a user declared."""

from collections.abc import Callable

import numpy as np

from hushtable.base.arrays import Integers
from hushtable.features.codec import Drawn

# A row's grade: it misses a condition, it breaks something that was found, or it does neither.
UNMET, FLAWED, SOUND = range(3)
Graded = tuple[list[Drawn], Integers]

_ATTEMPT_ROWS = 20_000
_MOST_TRIES = (30, 200_000)  # for each row, and besides
# Of at least this many tries, under this share is not worth going on with.
_JUDGED_ROWS, _POOR_YIELD = 5_000, 0.01


def improve(graded: Graded, rows: Integers, draw: Callable[[Integers], Graded]) -> None:
    """`draw` gives new candidates for the rows that it is given, which may repeat."""
    (drawn, grades), repeats, left = graded, 1, _MOST_TRIES[0] * len(rows) + _MOST_TRIES[1]
    while len(rows) and left > 0:
        repeats = max(1, min(4 * repeats, _ATTEMPT_ROWS // len(rows)))
        tries = np.repeat(rows, repeats)
        again, new = draw(tries)
        best = new.reshape(-1, repeats).argmax(axis=1) + np.arange(len(rows)) * repeats
        is_better = new[best] > grades[rows]
        for column, own in zip(drawn, again, strict=True):
            column.put(rows[is_better], own.take(best[is_better]))
        grades[rows[is_better]] = new[best[is_better]]
        rows, left = rows[grades[rows] < SOUND], left - len(tries)
        if len(tries) >= _JUDGED_ROWS and (new == SOUND).mean() < _POOR_YIELD:
            return
