"""Finds rows that are spread too thinly for any one noisy count to show them."""

import numpy as np

from hushtable.base.arrays import Booleans, Floats
from hushtable.discovery.settings import SETTINGS
from hushtable.estimation.measurement import NoiseScale


def likeliest_window(
    counts: Floats, rows: float, sigma: float, penalties: Floats | None = None
) -> tuple[slice, float]:
    """The run of counts over which `rows` most likely lie evenly, and the log-likelihood that it
    gains over their being nowhere. `penalties` are minus the log prior of each position."""
    widths = np.arange(1, min(len(counts), SETTINGS.window_width) + 1)
    starts = np.arange(len(counts))[:, None]
    ends = np.minimum(starts + widths, len(counts))
    sums = np.r_[0, np.cumsum(counts)]
    gains = rows * (sums[ends] - sums[starts] - rows / 2) / ((ends - starts) * sigma**2)
    if penalties is not None:
        gains -= np.maximum(penalties[starts], penalties[ends - 1])
    start, width = np.unravel_index(gains.argmax(), gains.shape)
    return slice(int(start), int(ends[start, width])), float(gains[start, width])


def with_neighbours(is_clear: Booleans, counts: Floats, noise: NoiseScale) -> Booleans:
    """The clear counts, and the likely ones that continue them."""
    is_likely = is_clear | (counts > noise.threshold(SETTINGS.hint_z))
    runs = np.cumsum(~is_likely)
    has_clear = np.bincount(runs, is_clear) > 0
    return np.asarray(is_likely & has_clear[runs])


def noise_share(counts: Floats, sigma: float, widths: Floats | None = None) -> float:
    """How much of the counts' unevenness noise explains (James and Stein)."""
    uneven = counts - _level(counts, widths)
    return float(np.clip((len(counts) - 3) * sigma**2 / max(float(uneven @ uneven), 1e-9), 0, 1))


def evened(counts: Floats, sigma: float, widths: Floats | None = None) -> Floats:
    """Counts that are all believed to hold rows, less the unevenness that noise explains."""
    level, share = _level(counts, widths).clip(0), noise_share(counts, sigma, widths)
    return np.asarray(np.maximum(counts + (level - counts) * share, level * SETTINGS.even_floor))


def _level(counts: Floats, widths: Floats | None) -> Floats:
    """The counts if their rows lay evenly."""
    widths = np.ones(len(counts)) if widths is None else widths
    return np.asarray(counts.sum() * (widths / widths.sum()))
