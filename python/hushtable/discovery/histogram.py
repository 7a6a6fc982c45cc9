"""A numeric column's estimated histogram, sharpened by each new noisy look."""

from dataclasses import dataclass, replace

import numpy as np

from hushtable.base.arrays import Booleans, Floats, Integers
from hushtable.discovery.settings import SETTINGS
from hushtable.discovery.windows import evened, likeliest_window, noise_share, with_neighbours
from hushtable.estimation.measurement import NoiseScale
from hushtable.features.scale import Scale


@dataclass(frozen=True, eq=False)
class NoisyHistogram:
    """Rows between consecutive edges. Each such interval is a piece."""

    edges: Floats  # in ticks
    mass: Floats
    variance: Floats  # infinite if the histogram is only a public guess

    @classmethod
    def flat(cls, edges: Floats) -> "NoisyHistogram":
        return cls(edges, np.ones(len(edges) - 1), np.full(len(edges) - 1, np.inf))

    @classmethod
    def measured(cls, edges: Floats, mass: Floats, sigma: float | Floats) -> "NoisyHistogram":
        return cls(edges, mass, np.full(len(mass), sigma**2)).tidied()

    @property
    def is_measured(self) -> bool:
        return bool(np.isfinite(self.variance).all())

    def wide(self, scale: Scale) -> Booleans:
        """Which pieces hold more than one value."""
        return np.asarray(self.edges[1:] > scale.after(self.edges[:-1]))

    def covers(self, ticks: Floats) -> Booleans:
        """Which ticks lie in a piece that has rows."""
        return np.asarray(np.r_[0, self.mass, 0][np.searchsorted(self.edges, ticks, "right")] > 0)

    def shares_below(self, ticks: Floats) -> Floats:
        return np.asarray(np.interp(ticks, self.edges, self._cumulative))

    def quantiles(self, shares: Floats) -> Floats:
        return np.asarray(np.interp(shares, self._cumulative, self.edges))

    def middle_width(self, scale: Scale) -> float:
        """Of the middle half of the rows. A large spike is levelled, or it would make this zero."""
        most = np.where(self.wide(scale), np.inf, SETTINGS.negligible_share * self.mass.sum())
        level = replace(self, mass=np.minimum(self.mass, most))
        return float(np.ptp(level.quantiles(np.array([0.25, 0.75]))))

    @property
    def _cumulative(self) -> Floats:
        return np.asarray(np.r_[0, np.cumsum(self.mass)] / self.mass.sum())

    @property
    def middles(self) -> Floats:
        """In units of the range, which cannot overflow when squared."""
        edges = (self.edges - self.edges[0]) / (self.edges[-1] - self.edges[0])
        return np.asarray((edges[:-1] + edges[1:]) / 2)

    @property
    def spreads(self) -> Floats:
        """What each piece adds to the variance of the `middles`."""
        shares = self.mass / self.mass.sum()
        return np.asarray(shares * (self.middles - shares @ self.middles) ** 2)

    def expected_values(self, scale: Scale) -> float:
        """How many different values the rows would have, if each were drawn alone."""
        if not scale.step:
            return float(np.where(self.wide(scale), self.mass, self.mass > 0).sum())
        widths = np.diff(self.edges)
        return float(-widths @ np.expm1(-self.mass / widths))

    def gaps_beside(self) -> Integers:
        """For each piece with rows, how many of its two neighbours are gaps."""
        is_gap = np.r_[False, self.mass == 0, False].astype(int)
        return np.asarray((is_gap[:-2] + is_gap[2:]) * (self.mass > 0))

    @property
    def is_alone(self) -> Booleans:
        """Which pieces have rows, and on each side a gap or an end."""
        return np.asarray(self.gaps_beside() + np.isin(self.edges[:-1], self.edges[[0, -2]]) > 1)

    def with_points(
        self, scale: Scale, points: Floats, counts: Floats, variances: Floats
    ) -> "NoisyHistogram":
        """With a piece for each of these values, whose rows come out of the piece that held it."""
        edges = np.unique(np.r_[self.edges, points, scale.after(points)])
        parents, places = (
            np.searchsorted(self.edges, edges[:-1], "right"),
            edges.searchsorted(points),
        )
        before, widths = np.r_[0, self.mass, 0], np.diff(edges)
        widths[places] = 0
        left = (before - np.bincount(parents[places], counts, len(before))).clip(0)
        room = np.bincount(parents, widths)[parents]
        mass = left[parents] * np.divide(widths, room, out=np.zeros_like(room), where=room > 0)
        variance = np.pad(self.variance, 1, "edge")[parents] + (room > widths) * left[parents] ** 2
        mass[places], variance[places] = counts, variances
        return NoisyHistogram(edges, mass, variance).tidied()

    def snapped(self, scale: Scale, points: Floats) -> "NoisyHistogram":
        """With the rows between two exact values shared out to them, which keeps the mean. Those
        values are the `points`, and any other that stands out."""
        is_clear = ~self.wide(scale) & (self.mass > SETTINGS.clear_z * np.sqrt(self.variance))
        is_point, middles = is_clear | np.isin(self.edges[:-1], points), self.middles
        places, mass = np.flatnonzero(is_point), self.mass.copy()
        between = np.setdiff1d(np.arange(places[0], places[-1]), places)
        low, high = (places[places.searchsorted(between) - side] for side in (1, 0))
        gaps = middles[high] - middles[low]
        is_near = (gaps > 0) & (gaps < SETTINGS.snapped_gap * self.spreads.sum() ** 0.5)
        between, low, high, gaps = (own[is_near] for own in (between, low, high, gaps))
        upward = (middles[between] - middles[low]) / gaps
        np.add.at(mass, low, mass[between] * (1 - upward))
        np.add.at(mass, high, mass[between] * upward)
        mass[between] = 0
        tidy = NoisyHistogram(self.edges, mass, self.variance).tidied()
        # A gap is halved so that its rows can count for the nearer side.
        return tidy.cut(tidy.even_cuts(scale, 1 + (tidy.mass == 0)))

    def tidied(self) -> "NoisyHistogram":
        """Without empty pieces at the ends, and with each run of empty pieces inside as one."""
        is_used = self.mass > 0
        used = np.flatnonzero(is_used)
        starts = np.flatnonzero(is_used | np.roll(is_used, 1))
        starts = starts[(starts >= used[0]) & (starts <= used[-1])]
        edges = np.r_[self.edges[starts], self.edges[used[-1] + 1]]
        return NoisyHistogram(edges, self.mass[starts], self.variance[starts])

    def cut(self, cuts: Floats) -> "NoisyHistogram":
        """With edges at `cuts` too. A count says little about the parts of its piece."""
        edges = np.union1d(self.edges, cuts.clip(self.edges[0], self.edges[-1]))
        parents = np.searchsorted(self.edges, edges[:-1], "right") - 1
        shares = np.diff(edges) / np.diff(self.edges)[parents]
        doubt = np.where(shares < 1, self.mass[parents] ** 2, 0)
        return NoisyHistogram(edges, self.mass[parents] * shares, self.variance[parents] + doubt)

    def even_cuts(self, scale: Scale, parts: Integers) -> Floats:
        """The edges that split each piece into this many equal parts."""
        cuts = [self.edges]
        for piece in np.flatnonzero(parts > 1):
            inner = np.linspace(self.edges[piece], self.edges[piece + 1], parts[piece] + 1)
            cuts.append(np.floor(inner) if scale.step else inner)
        return np.concatenate(cuts)

    def finer_edges(self, scale: Scale, sigma: float, spikes: Floats) -> Floats:
        """Edges that split each piece into as many parts as its rows can pay for."""
        signal = self.mass / max(sigma, self.mass.sum() / SETTINGS.max_pieces)
        parts = 2 ** np.round(np.log2(np.clip(signal / SETTINGS.clear_z, *SETTINGS.parts)))
        is_bunched = self.is_alone | (self.mass > SETTINGS.bunched_share * self.mass.sum())
        parts[is_bunched & (signal > SETTINGS.split_z)] = SETTINGS.parts[1]
        if scale.step:
            # A few whole numbers are worth telling apart even if most of them are empty.
            widths = np.diff(self.edges)
            short = np.where(signal > SETTINGS.double_signal, 2, 1) * SETTINGS.small_integer
            parts = np.where(widths <= short, widths, parts)
        parts[signal < SETTINGS.likely_z] = 1
        cuts = np.r_[self.even_cuts(scale, parts.astype(np.int64)), spikes, scale.after(spikes)]
        return np.unique(cuts.clip(self.edges[0], self.edges[-1]))

    def refined(
        self, edges: Floats, counts: Floats, noise: NoiseScale, spikes: Floats
    ) -> "NoisyHistogram":
        """Take in counts on finer `edges`, keeping the detail that stands out of the noise."""
        firsts = np.searchsorted(edges, self.edges)
        is_spike, widths = np.isin(edges[:-1], spikes), np.diff(edges)
        pieces = []
        for piece, (mass, variance) in enumerate(zip(self.mass, self.variance, strict=True)):
            own = slice(firsts[piece], firsts[piece + 1])
            if mass or is_spike[own].any() or counts[own].max() > noise.threshold(SETTINGS.clear_z):
                starts, *found = _split(
                    counts[own], is_spike[own], widths[own], mass, variance, noise
                )
                pieces.append((edges[own][starts], *found))
            else:
                pieces.append((edges[own][:1], np.zeros(1), np.array([variance])))
        lefts, masses, variances = map(np.concatenate, zip(*pieces, strict=True))
        if not masses.any():
            return self
        refined = NoisyHistogram(np.r_[lefts, edges[-1]], masses, variances)
        return refined.tidied()._without_stray_end()

    def _without_stray_end(self) -> "NoisyHistogram":
        """Drop an end that noise explains, where the rows stop abruptly just short of it."""
        mass, signal = self.mass.copy(), self.mass / np.sqrt(self.variance + 1e-9)
        for end, inner in ((0, 1), (-1, -2)) if len(mass) > 1 else ():
            if signal[end] < SETTINGS.part_z and not 0 < signal[inner] < 3 * SETTINGS.part_z:
                mass[end] = 0
        return NoisyHistogram(self.edges, mass, self.variance).tidied() if mass.any() else self


def _split(
    counts: Floats,
    is_spike: Booleans,
    widths: Floats,
    mass: float,
    variance: float,
    noise: NoiseScale,
) -> tuple[Integers, Floats, Floats]:
    """One piece's parts: where each starts among `counts`, its mass and its variance."""
    parts, noise_variance = len(counts), noise.sigma**2
    trust = variance / (variance + parts * noise_variance)
    total, total_variance = max(0.0, mass + trust * (counts.sum() - mass)), variance * (1 - trust)
    if parts == 1:
        return np.zeros(1, int), np.array([total]), np.array([total_variance])
    counts = counts + (total - counts.sum()) / parts
    starts, is_sure = _runs(counts, is_spike, widths, total, noise)
    lengths = np.diff(starts, append=parts)
    sums, shares = np.add.reduceat(counts, starts), lengths / parts
    variances = lengths * noise_variance * (1 - shares) + shares**2 * total_variance
    if is_sure.all():
        widths = np.add.reduceat(widths, starts)
        # Beside a spike, or a part that is far denser than the rest, an empty part may be so.
        is_even = widths.max() < 3 * widths.min() or noise_share(sums, noise.sigma, widths) > 0.25
        is_even &= len(starts) == parts and not is_spike.any()
        return starts, evened(sums, noise.sigma, widths) if is_even else sums.clip(0), variances
    # Noise in a long run would scatter rows far from all the others, so it must clear more. So must
    # any run in a piece whose rows one part explains.
    is_explained = counts.max() > SETTINGS.bunched_share * total and counts.max() > noise.threshold(
        SETTINGS.ample_z
    )
    z = np.where((lengths > SETTINGS.short_run) | is_explained, *SETTINGS.run_z)
    is_kept = is_sure | (sums > z * np.sqrt(variances))
    if is_kept.sum() == 1 and mass:
        # The earlier counts of the piece were counts of this run.
        variances[is_kept] = np.minimum(variances[is_kept], total_variance)
    return starts, sums.clip(0) * is_kept, variances


def _runs(
    counts: Floats, is_spike: Booleans, widths: Floats, total: float, noise: NoiseScale
) -> tuple[Integers, Booleans]:
    """Where each run of parts that cannot be told apart starts, and which surely hold rows."""
    parts = len(counts)
    z = SETTINGS.part_z if parts <= SETTINGS.few_parts else SETTINGS.many_parts_z
    stands_out = is_spike | (counts > noise.threshold(z))
    is_clear = with_neighbours(stands_out, counts, noise)
    is_dense = total > SETTINGS.hint_z * noise.sigma * widths.sum() / widths.max()
    if is_dense and (is_clear.all() or noise_share(counts, noise.sigma, widths) > 0.5):
        return np.arange(parts), np.ones(parts, bool)
    is_sure = is_clear.copy()
    rest, lost = np.flatnonzero(~is_clear), total - counts[is_clear].sum()
    if len(rest) and lost > max(total * SETTINGS.notable_share, noise.threshold(SETTINGS.likely_z)):
        window, gain = likeliest_window(counts[rest], lost, noise.sigma)
        gain_if_flat = lost**2 / (2 * len(rest) * noise.sigma**2)
        is_sure[rest[window] if gain > gain_if_flat + SETTINGS.flat_gain else rest] = True
    elif not is_clear.any():
        is_sure[:] = True
    is_start = is_clear | np.r_[True, is_clear[:-1] | (is_sure[1:] != is_sure[:-1])]
    return np.flatnonzero(is_start), is_sure[is_start]
