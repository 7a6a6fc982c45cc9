"""Bounds for clamping: declared by the caller, or found from a noisy histogram of exponents."""

from fractions import Fraction
from typing import Any

import numpy as np

from hushtable.accounting import discrete_laplace_threshold
from hushtable.accounting.checks import is_finite
from hushtable.errors import OptionError
from hushtable.mechanisms.cells import Floats
from hushtable.privacy.noise import Noise

Bounds = tuple[float, float]

# Extreme magnitudes share bins, since each bin raises the threshold.
_POWERS = 2.0 ** np.r_[-996:-64:8, -64:65, 68:997:8]
# Bin i is from edge i to edge i + 1. Zero has a bin of its own, between the two zeros.
_EDGES = np.concatenate([-_POWERS[::-1], [0, 0], _POWERS])
_ZERO_BIN = len(_POWERS)
_BINS = len(_EDGES) - 1
# The chance that any empty bin is taken for a full one, and that one next to the bounds is.
_STRAY_CHANCE = 1e-6
_NEIGHBOUR_CHANCE = 0.02


def check_bounds(bounds: Any) -> Bounds:
    pair = tuple(bounds) if np.iterable(bounds) else ()
    if len(pair) == 2 and all(map(is_finite, pair)):
        low, high = map(float, pair)
        if max(abs(low), abs(high)) <= 1e300 and high - low >= 1e-300:
            return low, high
    raise OptionError(f"bounds must be (low, high) with low < high, within ±1e300, not {bounds!r}")


def find_bounds(values: Floats, noise: Noise, epsilon: Fraction) -> Bounds | None:
    """Powers of two around the well-filled bins, or None if there are none. Costs no δ."""
    finite = values[np.isfinite(values)]
    magnitude = np.searchsorted(_POWERS[:-1], np.abs(finite)) + 1
    bins = _ZERO_BIN + np.sign(finite).astype(np.int64) * magnitude
    counts = noise.laplace(np.bincount(bins, minlength=_BINS).astype(np.int64), 1, epsilon)

    def filled(chance: float) -> Any:
        # An empty bin starts one below the lone person whom the threshold allows for.
        return counts >= discrete_laplace_threshold(float(1 / epsilon), chance) - 1

    sure, likely = np.flatnonzero(filled(_STRAY_CHANCE / _BINS)), filled(_NEIGHBOUR_CHANCE)
    if sure.size == 0:
        return None
    first, last = sure[0], sure[-1]
    # Tails thin out gradually, so the bins next to the bounds need less evidence.
    while first > 0 and likely[first - 1]:
        first -= 1
    while last < _BINS - 1 and likely[last + 1]:
        last += 1
    low, high = float(_EDGES[first]), float(_EDGES[last + 1])
    return (low, high) if low < high else (0.0, 1.0)
