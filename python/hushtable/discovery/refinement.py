"""Sharpens each numeric column's histogram, and closes in on values that are bunched together."""

import numpy as np

from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS


def refine_histograms(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    """Split the pieces that hold many rows, again where the rows turn out to be bunched."""
    unsettled = [draft for draft in drafts if _needs_a_look(draft)]
    for price in SETTINGS.detail_prices:
        if not unsettled:
            break
        sigma = discovery.sigma(price, len(unsettled))
        spikes = {draft: np.array(draft.spikes[: SETTINGS.max_spikes]) for draft in unsettled}
        bucketizers = {
            draft: draft.intervals(draft.histogram.finer_edges(draft.scale, sigma, spikes[draft]))
            for draft in unsettled
            if draft.histogram and draft.scale
        }
        unsettled = []
        for draft, counts, noise in discovery.ask(bucketizers, price, "shapes"):
            assert draft.histogram is not None
            before = _widest_heavy(draft, sigma)
            edges = bucketizers[draft].edges
            draft.histogram = draft.histogram.refined(edges, counts[:-1], noise, spikes[draft])
            # A piece that stayed whole under a look is flat, as far as can be told.
            if 0 < _widest_heavy(draft, sigma) < before / 2:
                unsettled.append(draft)


def _needs_a_look(draft: ColumnDraft) -> bool:
    """Whether a piece holds several values, or an end might be noise."""
    histogram = draft.histogram
    if histogram is None or draft.scale is None or not histogram.is_measured:
        return False
    is_weak = histogram.mass < SETTINGS.clear_z * np.sqrt(histogram.variance)
    return bool(histogram.mass[histogram.wide(draft.scale)].any() or is_weak[[0, -1]].any())


def _widest_heavy(draft: ColumnDraft, sigma: float) -> float:
    """The width of the widest piece that is worth splitting, or zero."""
    assert draft.histogram is not None and draft.scale is not None
    mass = draft.histogram.mass
    is_heavy = mass > max(SETTINGS.notable_share * mass.sum(), SETTINGS.split_z * sigma)
    widths = np.diff(draft.histogram.edges)[is_heavy & draft.histogram.wide(draft.scale)]
    return float(widths.max(initial=0))
