"""Tidies the thin ends of a histogram, where noise in one wide piece can outweigh all the rest."""

from dataclasses import replace

import numpy as np

from hushtable.discovery.histogram import NoisyHistogram
from hushtable.discovery.settings import SETTINGS
from hushtable.features.scale import Scale


def with_margins(histogram: NoisyHistogram, scale: Scale) -> NoisyHistogram:
    """With a margin cut off each side of a long gap. Rows that turn up in the gap are most likely a
    tail, and would otherwise be spread all the way to a sentinel."""
    edges, margin = histogram.edges, SETTINGS.gap_margin * histogram.middle_width(scale)
    margin = np.ceil(margin) if scale.step else margin
    gaps = np.flatnonzero((histogram.mass == 0) & (np.diff(edges) > 3 * margin))
    return histogram.cut(np.r_[edges[gaps] + margin, edges[gaps + 1] - margin])


def without_strays(histogram: NoisyHistogram, scale: Scale) -> NoisyHistogram:
    """Drop the outer pieces that noise could explain. The more that one adds to the variance of
    the values, the surer it must be."""
    mass, spreads = histogram.mass, histogram.spreads
    variance = histogram.variance * (mass > 0)
    upward, downward = (
        (np.cumsum(mass[::way]) / np.sqrt(np.cumsum(variance[::way]) + 1e-9))[::way]
        for way in (1, -1)
    )
    # Of the rows from each piece to the nearer end.
    signal = np.where(np.cumsum(mass) - mass / 2 < mass.sum() / 2, upward, downward)
    is_sure = (signal > max(SETTINGS.stray_z)) | (mass > SETTINGS.large_spike * mass.sum())
    if not (sure := spreads[is_sure].sum()):
        return histogram
    bars = np.r_[-np.inf, SETTINGS.stray_z][np.searchsorted(SETTINGS.stray_effects, spreads / sure)]
    is_kept = is_sure | (signal > bars)
    # A sentinel vouches for nothing between it and the rest.
    is_vast = np.diff(histogram.edges) > SETTINGS.vast_width * histogram.middle_width(scale)
    is_faint = mass < SETTINGS.likely_z * np.sqrt(variance)
    is_kept &= ~(is_vast & is_faint & (histogram.gaps_beside() == 2))
    return replace(histogram, mass=mass * is_kept).tidied()


def tapered(histogram: NoisyHistogram, scale: Scale) -> NoisyHistogram:
    """Narrow a piece that ends the values and is much thinner than its neighbour: a tail is not
    flat. The values end too where a gap leads to a sentinel."""
    edges, mass, widths = histogram.edges.copy(), histogram.mass, np.diff(histogram.edges)
    used, is_wide = np.flatnonzero(mass), histogram.wide(scale)
    for sign in (-1, 1) if len(used) > 2 else ():
        outward = used[::sign]
        # Spikes past the last wide piece are no part of its tail, if a gap sets them off.
        last = len(used) - 1
        while last > 1 and not is_wide[outward[last]]:
            last -= 1
        end, inner = outward[last], outward[last - 1]
        start, stop = (end, end + 1)[::sign]
        gap = abs(edges[start] - edges[inner + (sign > 0)])
        is_free = end == outward[-1] or not mass[end + sign]
        # Towards zero the pieces narrow by themselves, unless the values are far from it.
        is_tail = edges[start] * sign > 0 or widths[end] < abs(edges[start]) * SETTINGS.far_width
        if is_free and is_tail and is_wide[end] and gap < widths[end] * SETTINGS.taper[1]:
            by_mass = SETTINGS.taper[0] * mass[end] / mass[inner] * widths[inner]
            width = np.clip(by_mass, widths[end] * SETTINGS.taper[1], widths[end])
            edges[stop] = edges[start] + sign * (np.ceil(width) if scale.step else width)
    edges = edges.clip(histogram.edges[0], histogram.edges[-1])
    return replace(histogram, edges=edges) if (np.diff(edges) > 0).all() else histogram
