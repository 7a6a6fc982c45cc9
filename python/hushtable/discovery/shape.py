"""A numeric column's estimated histogram, sharpened by each new noisy look."""

from dataclasses import dataclass

import numpy as np

from hushtable.arrays import Booleans, Floats, Integers
from hushtable.encoding.scale import Scale
from hushtable.measurement import Spread

_MOST_PARTS = 64
_MOST_PIECES = 1024


@dataclass(frozen=True, eq=False)
class Shape:
    edges: Floats  # in ticks
    mass: Floats
    variance: Floats  # infinite if the shape is only a public guess

    @classmethod
    def flat(cls, edges: Floats) -> "Shape":
        return cls(edges, np.ones(len(edges) - 1), np.full(len(edges) - 1, np.inf))

    @property
    def is_measured(self) -> bool:
        return bool(np.isfinite(self.variance).all())

    def wide(self, scale: Scale) -> Booleans:
        """Which pieces hold more than one value."""
        return np.asarray(self.edges[1:] > scale.after(self.edges[:-1]))

    def tidied(self) -> "Shape":
        """Without empty pieces at the ends, and with each run of empty pieces inside as one."""
        is_used = self.mass > 0
        used = np.flatnonzero(is_used)
        starts = np.flatnonzero(is_used | np.roll(is_used, 1))
        starts = starts[(starts >= used[0]) & (starts <= used[-1])]
        return Shape(
            np.r_[self.edges[starts], self.edges[used[-1] + 1]],
            self.mass[starts],
            self.variance[starts],
        )

    def finer_edges(self, scale: Scale, sigma: float, spikes: Floats) -> Floats:
        """Edges that split each piece into as many parts as its rows can pay for."""
        sigma = max(sigma, self.mass.sum() / _MOST_PIECES)
        cuts = [self.edges, spikes, scale.after(spikes)]
        for start, end, mass in zip(self.edges, self.edges[1:], self.mass, strict=False):
            if mass > 4 * sigma:
                parts = np.clip(2 ** np.round(np.log2(mass / sigma / 4)), 4, _MOST_PARTS)
                # A few whole numbers are worth telling apart even if most of them are empty.
                is_few = scale.step and end - start <= (32 if mass > 30 * sigma else 16)
                inner = np.linspace(start, end, int(end - start if is_few else parts) + 1)
                cuts.append(np.floor(inner) if scale.step else inner)
        return np.unique(np.concatenate(cuts).clip(self.edges[0], self.edges[-1]))

    def refined(self, edges: Floats, counts: Floats, spread: Spread, spikes: Floats) -> "Shape":
        """Take in counts on finer `edges`. Parts are kept only where they stand out of the noise."""
        firsts = np.searchsorted(edges, self.edges)
        is_spike = np.isin(edges[:-1], spikes)
        pieces = []
        for first, end, mass, variance in zip(
            firsts, firsts[1:], self.mass, self.variance, strict=False
        ):
            own = slice(first, end)
            if end - first == 1 and not (mass or is_spike[first] or counts[first] > spread.bar(4)):
                pieces.append((edges[own], np.zeros(1), np.array([variance])))
            else:
                starts, masses, variances = _split(
                    counts[own], is_spike[own], mass, variance, spread
                )
                pieces.append((edges[first + starts], masses, variances))
        lefts, masses, variances = map(np.concatenate, zip(*pieces, strict=True))
        return Shape(np.r_[lefts, edges[-1]], masses, variances).tidied() if masses.any() else self

    def tapered(self, scale: Scale) -> "Shape":
        """Narrow an end piece that is much thinner than its neighbour: a tail is not flat."""
        edges, widths = self.edges.copy(), np.diff(self.edges)
        for end, inner, sign in ((0, 1, -1), (-1, -2, 1)) if len(widths) > 2 else ():
            if self.mass[inner] > 0 and edges[inner] * sign > 0 and self.wide(scale)[end]:
                width = 3 * self.mass[end] / self.mass[inner] * widths[inner]
                width = np.clip(width, widths[end] / 4, widths[end])
                edges[end] = edges[inner] + sign * (np.ceil(width) if scale.step else width)
        return Shape(edges, self.mass, self.variance) if (np.diff(edges) > 0).all() else self


def _split(
    counts: Floats, is_spike: Booleans, mass: float, variance: float, spread: Spread
) -> tuple[Integers, Floats, Floats]:
    """One piece's parts: where each starts among `counts`, its mass and its variance."""
    parts, noise = len(counts), spread.sigma**2
    trust = variance / (variance + parts * noise)
    total, total_variance = max(0.0, mass + trust * (counts.sum() - mass)), variance * (1 - trust)
    is_clear = is_spike | (counts > spread.bar(2.5 if parts <= 8 else 3))
    if parts == 1 or not is_clear.any():
        return np.zeros(1, int), np.array([total]), np.array([total_variance])
    if parts > 3 and not is_spike.any():
        # James and Stein: keep only as much of the unevenness as noise does not explain.
        uneven = counts - counts.mean()
        counts = counts - uneven * min(1.0, (parts - 3) * noise / max(uneven @ uneven, 1e-9))
    starts = np.flatnonzero(is_clear | np.r_[True, is_clear[:-1]])
    lengths = np.diff(starts, append=parts)
    shares = lengths / parts
    sums = np.add.reduceat(counts, starts) + (total - counts.sum()) * shares
    variances = lengths * noise * (1 - shares) + shares**2 * total_variance
    sums = np.where(is_clear[starts] | (sums > 1.5 * np.sqrt(variances)), sums.clip(0), 0)
    return starts, sums, variances
