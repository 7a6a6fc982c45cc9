"""Finds roughly where a numeric column's values lie: magnitudes or years, then far tails."""

import numpy as np

from hushtable.base.arrays import Booleans, Floats
from hushtable.discovery.histogram import NoisyHistogram
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.discovery.windows import evened, likeliest_window, with_neighbours
from hushtable.estimation.measurement import Measurement, NoiseScale
from hushtable.features.scale import DAY, Scale

_YEAR = 365.25 * DAY


def find_ranges(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    """Give each numeric draft a first histogram, unless its rows are lost in the noise."""
    unknown = []
    for draft in drafts:
        if draft.scale is not None:
            start, end = draft.bounds
            if draft.scale.step and end - start <= SETTINGS.few_values and abs(start) < 2**52:
                draft.histogram = NoisyHistogram.flat(np.arange(start, end + 1))
            else:
                unknown.append(draft)
    if not unknown:
        return
    sigma = discovery.sigma(SETTINGS.range_prices[0], len(unknown))
    is_fine = discovery.total.rows > SETTINGS.detail_signal * sigma
    edges = {draft: _coarse_edges(draft, is_fine) for draft in unknown}
    seen: dict[ColumnDraft, Measurement] = {}
    for price in SETTINGS.range_prices:
        bucketizers = {draft: draft.intervals(edges[draft]) for draft in unknown}
        unknown = [
            draft
            for draft, counts, noise in discovery.ask_again(bucketizers, price, "bounds", seen)
            if not _locate(draft, edges[draft], counts, noise, discovery.total.rows)
        ]
    if is_fine:
        _find_tails(discovery, edges, seen)
    for draft, known in seen.items():
        # In text or a format, the cells that have no value could be markers as well as blanks.
        if not (draft.is_written or (draft.scale and draft.scale.format)):
            draft.blanks = known.counts[-1], known.variance[-1]


def _coarse_edges(draft: ColumnDraft, is_fine: bool) -> Floats:
    """Years for dates. For numbers, zero on its own and the powers of two on each side."""
    assert draft.scale is not None
    scale, (start, end) = draft.scale, draft.bounds
    if scale.is_date:
        years = np.r_[100:1900:100, 1900 : 2101 : 1 if is_fine else 5, 2200:10_000:400]
        seconds = (years - 1970).astype("datetime64[Y]").astype("datetime64[s]")
        edges = scale.ticks(seconds.astype(float))
    else:
        sizes = 2.0 ** (np.arange(63) if scale.step else np.r_[-1000:-64:8, -64:128, 128:1000:8])
        if scale.kind == "integer":
            # Most coded answers then need no second look.
            sizes = np.r_[sizes, (3, 5, 6, 7) if is_fine else 3]
        edges = np.r_[scale.after(-sizes), 0, scale.after(0.0), sizes]
    return np.unique(np.r_[start, edges.clip(start, end), end])


def _locate(
    draft: ColumnDraft, edges: Floats, counts: Floats, noise: NoiseScale, rows: float
) -> bool:
    """Set the draft's histogram from these counts. Returns whether it is settled."""
    assert draft.scale is not None
    counts, present = counts[:-1], rows - counts[-1]
    threshold = noise.threshold(SETTINGS.range_z)
    is_clear = counts > np.where(edges[:-1] == 0, noise.threshold(SETTINGS.probable_z), threshold)
    threes = np.convolve(counts, np.ones(3))[1:-1]
    is_clear |= (counts > noise.threshold(SETTINGS.hint_z)) & (threes > threshold * 3**0.5)
    is_point = edges[1:] <= draft.scale.after(edges[:-1])
    mass = counts * _bridged(with_neighbours(is_clear, counts, noise), is_point, counts, noise)
    lost_in_noise = noise.threshold(SETTINGS.likely_z)
    is_plain = present - mass.sum() < max(SETTINGS.unfound_share * present, lost_in_noise)
    gain, sigmas = 0.0, np.full(len(mass), noise.sigma)
    for _ in range(SETTINGS.max_windows):
        lost, rest = present - mass.sum(), np.flatnonzero(mass == 0)
        if lost < max(SETTINGS.negligible_share * present, lost_in_noise) or not len(rest):
            break
        penalties = _log_prior_penalties(draft.scale, edges, mass)[rest]
        window, own = likeliest_window(counts[rest], lost, noise.sigma, penalties - penalties.min())
        if own < SETTINGS.window_gain:
            break
        if mass.sum() > present / 2:
            # It was picked for being high, so a later count must outweigh this one.
            sigmas[rest[window]] *= SETTINGS.window_doubt
        mass[rest[window]], gain = evened(counts[rest[window]], noise.sigma), max(gain, own)
    if mass.any():
        draft.histogram = NoisyHistogram.measured(edges, mass, sigmas)
    return bool(is_plain or gain > 5 * SETTINGS.window_gain)


def _bridged(is_kept: Booleans, is_point: Booleans, counts: Floats, noise: NoiseScale) -> Booleans:
    """Beside a thin bin, a low count more likely means few rows than none. That closes the holes
    that noise makes in a range, and continues a run of small integers such as children's ages."""
    is_possible = counts > noise.sigma * SETTINGS.bridge_z
    for _ in range(SETTINGS.bridge_bins):
        is_thin = is_kept & (counts < noise.threshold(SETTINGS.ample_z))
        beside_thin, beside_kept = (np.convolve(own, [1, 0, 1])[1:-1] for own in (is_thin, is_kept))
        is_bridge = is_possible & (beside_thin > 0) & (is_point | (beside_kept == 2))
        if not (is_bridge & ~is_kept).any():
            break
        is_kept = is_kept | with_neighbours(is_bridge, counts, noise)
    return is_kept


def _log_prior_penalties(scale: Scale, edges: Floats, mass: Floats) -> Floats:
    """Minus the log prior of each bin. Rows lie near those already found, or else at modest
    positive numbers and recent dates."""
    if len(found := np.flatnonzero(mass * (edges[:-1] != 0))):
        distances = np.abs(np.arange(len(mass))[:, None] - found).min(axis=1)
        # One more power of two is a far bolder claim than one more year.
        penalties = SETTINGS.distance_penalties[scale.is_date] * np.log(distances.clip(1))
        if scale.is_date:
            # Far bins span centuries, so there the years count and not the bins.
            years = scale.values(edges[:-1]) / _YEAR
            away = np.abs(years[:, None] - years[found]).min(axis=1) / SETTINGS.usual_year[1]
            penalties += SETTINGS.distance_penalties[0] * np.log(away.clip(1))
        return np.asarray(penalties)
    middles = scale.values(edges[:-1] / 2 + edges[1:] / 2)
    centre, width = SETTINGS.usual_year if scale.is_date else SETTINGS.usual_log_size
    if scale.is_date:
        return np.log1p((middles / _YEAR - centre) ** 2 / width**2)
    return np.asarray(
        np.abs(np.log2(np.abs(middles) + 1e-300) - centre) / width + 2 * (middles < 0)
    )


def _find_tails(
    discovery: Discovery, coarse: dict[ColumnDraft, Floats], seen: dict[ColumnDraft, Measurement]
) -> None:
    """Look harder just past the ends, where rows too few to have been seen could move the mean."""
    bars = {}
    for draft, edges in coarse.items():
        own = _tail_bars(draft, edges, float(seen[draft].variance[0]) ** 0.5)
        if np.isfinite(own).any():
            bars[draft] = own
    for price, hint_z in zip(SETTINGS.tail_prices, (*SETTINGS.tail_hint_z, 0), strict=True):
        bucketizers = {draft: draft.intervals(coarse[draft]) for draft in bars}
        for draft, counts, noise in discovery.ask_again(bucketizers, price, "bounds", seen):
            assert draft.histogram is not None
            counts, edges, own = counts[:-1], coarse[draft], bars[draft]
            is_open = np.isfinite(own)
            is_kept = draft.histogram.covers(edges[:-1]) & (counts > noise.threshold(1))
            is_kept[is_open] = counts[is_open] > [noise.threshold(z) for z in own[is_open]]
            if is_kept.any():
                draft.histogram = NoisyHistogram.measured(edges, counts * is_kept, noise.sigma)
            # A dearer look is for something large enough to matter, and still in doubt.
            is_hinted = is_open & noise.between(counts, hint_z, SETTINGS.clear_z)
            if not (_moves_mean(draft.histogram, counts * _sizes(edges)) & is_hinted).any():
                del bars[draft]


def _tail_bars(draft: ColumnDraft, edges: Floats, sigma: float) -> Floats:
    """For each bin worth another look, the deviations that it must clear. Otherwise infinity."""
    assert draft.scale is not None
    bars = np.full(len(edges) - 1, np.inf)
    if draft.histogram is None or draft.scale.is_date:
        return bars
    first, end = np.searchsorted(edges, draft.histogram.edges[[0, -1]])
    # Ends this near zero are those of codes or small counts, whose mean no far tail carries.
    least = SETTINGS.small_integer * bool(draft.scale.step)
    unseen = SETTINGS.unseen_z * sigma * np.abs(edges[[first, end]]).clip(0, 1e280)
    is_risky = _moves_mean(draft.histogram, unseen)
    if is_risky[0] and edges[first] < -least:
        below = bars[:first][::-1][: len(SETTINGS.tail_z)]
        below[:] = SETTINGS.tail_z[: len(below)]
    if is_risky[1] and edges[end] > least:
        above = bars[end:][: len(SETTINGS.tail_z)]
        above[:] = SETTINGS.tail_z[: len(above)]
    if np.isfinite(bars).any():
        bars[first:end] = SETTINGS.probable_z
    return bars


def _sizes(edges: Floats) -> Floats:
    """How far each bin lies from zero, in units that cannot overflow when multiplied by rows."""
    return np.abs(edges[:-1] / 2 + edges[1:] / 2).clip(0, 1e280)


def _moves_mean(histogram: NoisyHistogram, sums: Floats) -> Booleans:
    return np.asarray(sums > SETTINGS.tail_effect * (histogram.mass @ _sizes(histogram.edges)))
