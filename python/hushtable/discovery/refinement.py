"""Sharpens each numeric column's histogram, and closes in on values that are bunched together."""

import numpy as np

from hushtable.base.arrays import Booleans, Floats
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.discovery.tails import with_margins
from hushtable.features.scale import Scale


def refine_histograms(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    """Split the pieces that hold many rows, again where the rows turn out to be bunched."""
    unsettled = [draft for draft in drafts if _needs_a_look(draft)]
    suspects: dict[ColumnDraft, Booleans] = {}
    bunched = set(unsettled)
    for look, price in enumerate(SETTINGS.detail_prices):
        if not unsettled:
            break
        sigma = discovery.sigma(price, len(unsettled))
        spikes = {draft: np.array(draft.spikes[: SETTINGS.max_spikes]) for draft in unsettled}
        bucketizers = {
            draft: draft.intervals(
                _finer_edges(draft, sigma, spikes[draft], suspects.get(draft), draft in bunched)
            )
            for draft in unsettled
        }
        unsettled = []
        for draft, counts, noise in discovery.ask(bucketizers, price, "shapes"):
            assert draft.histogram is not None and draft.scale is not None
            before, coarse = _widest_heavy(draft, sigma), draft.histogram.edges
            edges, known = bucketizers[draft].edges, with_margins(draft.histogram, draft.scale)
            draft.histogram = known.refined(edges, counts[:-1], noise, spikes[draft])
            # A piece that stayed whole under a look is flat, as far as can be told.
            lefts, rights = draft.histogram.edges[:-1], draft.histogram.edges[1:]
            is_new = ~(np.isin(lefts, coarse) & np.isin(rights, coarse))
            suspects[draft] = is_new & _may_hide_spikes(draft, noise.sigma, is_first=look == 0)
            if not 0 < _widest_heavy(draft, sigma) < before / 2:
                bunched.discard(draft)
            if draft in bunched or suspects[draft].any():
                unsettled.append(draft)


def _finer_edges(
    draft: ColumnDraft, sigma: float, spikes: Floats, is_suspect: Booleans | None, is_bunched: bool
) -> Floats:
    """A piece that may hide a spike has its round numbers counted too, which needs no δ."""
    histogram, scale = draft.histogram, draft.scale
    assert histogram is not None and scale is not None
    known = with_margins(histogram, scale)
    edges = known.finer_edges(scale, sigma, spikes)
    if is_suspect is not None and not is_bunched:
        # The other pieces are settled, and to split them further would only make holes of noise.
        is_open = (is_suspect | (histogram.mass == 0) | (histogram.gaps_beside() > 0))[
            histogram.edges.searchsorted(edges[:-1], "right") - 1
        ]
        edges = np.union1d(known.edges, edges[:-1][is_open])
    if is_suspect is None:
        is_suspect = histogram.is_alone & (histogram.mass > SETTINGS.clear_z * sigma)
    for piece in np.flatnonzero(is_suspect & histogram.wide(scale) & (not scale.is_date)):
        guesses = _round_ticks(scale, *histogram.edges[piece : piece + 2])
        edges = np.union1d(edges, np.r_[guesses, scale.after(guesses)])
    return edges


def _round_ticks(scale: Scale, start: float, end: float) -> Floats:
    """The roundest numbers in a piece, such as 250,000, and any that is all nines."""
    low, high = scale.values(np.array([start, end]))
    least = max((high - low) / SETTINGS.round_guesses, scale.step, 1e-300)
    units = 10.0 ** np.floor(np.log10(least)) * np.array([1, 5, 10, 50])
    unit, nines = units[units >= least][0], 10.0 ** np.arange(1, 16) - 1
    multiples = (np.ceil(low / unit) + np.arange(SETTINGS.round_guesses + 1)) * unit
    ticks = scale.ticks(np.r_[multiples, nines, -nines])
    return ticks[(start <= ticks) & (ticks < end)]


def _needs_a_look(draft: ColumnDraft) -> bool:
    """Whether a piece holds several values, or an end might be noise."""
    histogram = draft.histogram
    if histogram is None or draft.scale is None or not histogram.is_measured:
        return False
    is_weak = histogram.mass < SETTINGS.clear_z * np.sqrt(histogram.variance)
    return bool(histogram.mass[histogram.wide(draft.scale)].any() or is_weak[[0, -1]].any())


def _may_hide_spikes(draft: ColumnDraft, sigma: float, is_first: bool) -> Booleans:
    """Wide pieces with many rows where the values stop: beside a gap, as a sentinel or a code is,
    or at an end that does not thin out, as a top code is.

    After the first look a piece may be so wide that a top code only keeps it from being thin. Later
    it must be denser than its neighbour, or every flat column would be looked at again and again.
    """
    histogram, scale = draft.histogram, draft.scale
    assert histogram is not None and scale is not None
    mass, widths = histogram.mass, np.diff(histogram.edges)
    # Where many values were released, a lower threshold finds the rest more cheaply.
    is_listed = min(len(draft.spikes), (mass == 0).sum()) >= SETTINGS.least_list
    stops = (histogram.gaps_beside() > 0) & (not is_listed)
    for end, inner in ((0, 1), (-1, -2)) if len(mass) > 1 and not scale.is_date else ():
        ratio = SETTINGS.abrupt_ratios[not (is_first and end)]
        # Towards zero the pieces narrow by themselves, and a spike there is counted anyway.
        is_outer = end or abs(histogram.edges[0]) > widths[0]
        is_dense = np.log(mass[end] / max(ratio * mass[inner], 1)) > np.subtract(
            *np.log(widths[[end, inner]])
        )
        stops[end] |= bool(is_outer and is_dense)
    return np.asarray(stops & histogram.wide(scale) & (mass > SETTINGS.sure_z * sigma))


def _widest_heavy(draft: ColumnDraft, sigma: float) -> float:
    """The width of the widest piece that is worth splitting, or zero."""
    assert draft.histogram is not None and draft.scale is not None
    mass = draft.histogram.mass
    is_heavy = mass > max(SETTINGS.notable_share * mass.sum(), SETTINGS.split_z * sigma)
    widths = np.diff(draft.histogram.edges)[is_heavy & draft.histogram.wide(draft.scale)]
    return float(widths.max(initial=0))
