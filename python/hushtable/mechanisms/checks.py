"""Warnings about rows that were misread, clamped or dropped. Each rests on noisy counts alone."""

from collections.abc import Iterator

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.discovery.bounds import Bounds
from hushtable.estimation.measurement import NoiseScale
from hushtable.features.bucketizers import Forms, Intervals
from hushtable.features.cells import Form, Spelling
from hushtable.features.quantities import Quantity
from hushtable.features.scale import Scale
from hushtable.io.reading.faults import Fault
from hushtable.mechanisms.results import radius
from hushtable.privacy import Curator

# Of ε, for checking how text was read; and of what is left, for counting clamped rows.
_READING_SHARE = 1 / 16
_CLAMPING_SHARE = 1 / 8
# The chance that noise alone makes any of one check's counts stand out.
_FALSE_ALARM = 1e-3
# Of the filled cells. Fewer unread ones are strays.
_MANY = 0.005


def clear(counts: Floats, noise_scale: NoiseScale) -> Floats:
    """The counts, with 0 for those that are lost in the noise."""
    return counts * (counts > radius(noise_scale, 2 * _FALSE_ALARM / len(counts)))


def check_reading(
    curator: Curator, quantity: Quantity, decimal: str | None, epsilon: float
) -> Iterator[str]:
    (noisy,), noise = curator.histograms({quantity: Forms()}, epsilon * _READING_SHARE, "types")
    counts, (forms, spellings) = clear(noisy, noise), Forms.pairs.T
    counts[counts < _MANY * counts[forms > Form.NOT_AVAILABLE].sum()] = 0
    point, comma, either = (
        counts[(forms == Form.DECIMAL) & (spellings == spelling)].sum()
        for spelling in (Spelling.FIRST, Spelling.SECOND, Spelling.FIRST | Spelling.SECOND)
    )
    contrary, mark = (point, ".") if decimal == "," else (comma, ",")
    if contrary:
        yield (
            f"about {contrary:,.0f} cells were skipped, as they are numbers only with {mark!r} "
            f"for the decimal mark; give decimal={mark!r}"
        )
    elif either and not (decimal or point):
        yield "cells such as 1,234 were read as thousands; give decimal='.' or decimal=','"
    if unread := counts[forms > Form.DECIMAL].sum():
        yield f"about {unread:,.0f} filled cells are not numbers and were skipped; convert them"


def check_clamping(
    curator: Curator, quantity: Quantity, scale: Scale, bounds: Bounds
) -> Iterator[str]:
    low, high = bounds
    sides = Intervals(scale, np.array([-np.inf, low, scale.after(high), np.inf]), (-np.inf, np.inf))
    cost = curator.remaining * _CLAMPING_SHARE
    (counts,), noise = curator.histograms({quantity: sides}, cost, "clamped values")
    if beyond := clear(counts[[0, 2]], noise).sum():
        yield (
            f"about {beyond:,.0f} values lie outside ({low:g}, {high:g}) and were clamped, which "
            "biases the result; give wider bounds="
        )


def check_keyless(curator: Curator, cost: float) -> Iterator[str]:
    (counts,), noise = curator.faults(1, cost)
    if dropped := clear(counts[[Fault.ORPHAN]], noise).sum():
        yield f"about {dropped:,.0f} rows have no key in person= and were dropped; fill them in"
