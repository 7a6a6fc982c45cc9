"""Sharpens each numeric column's shape, and closes in on values that are bunched together."""

import numpy as np

from hushtable.discovery.questions import ColumnDraft, Discovery

_DETAIL_PRICES = (0.08, 0.06, 0.05, 0.04, 0.04, 0.04)
_MOST_SPIKES = 100
# A piece gets another look while it holds this share of the rows, and this many deviations.
_HEAVY_SHARE = 0.25
_HEAVY_Z = 8


def refine_histograms(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    """Split the pieces that hold many rows, again where the rows turn out to be bunched."""
    unsettled = [draft for draft in drafts if _needs_a_look(draft)]
    for price in _DETAIL_PRICES:
        if not unsettled:
            break
        sigma = discovery.sigma(price, len(unsettled))
        spikes = {draft: np.array(draft.spikes[:_MOST_SPIKES]) for draft in unsettled}
        bucketizers = {
            draft: draft.intervals(draft.histogram.finer_edges(draft.scale, sigma, spikes[draft]))
            for draft in unsettled
            if draft.histogram and draft.scale
        }
        unsettled = []
        for draft, counts, noise_scale in discovery.ask(bucketizers, price, "shapes"):
            assert draft.histogram is not None
            before = _widest_heavy(draft, sigma)
            edges = bucketizers[draft].edges
            draft.histogram = draft.histogram.refined(
                edges, counts[:-1], noise_scale, spikes[draft]
            )
            # A piece that stayed whole under a look is flat, as far as can be told.
            if 0 < _widest_heavy(draft, sigma) < before / 2:
                unsettled.append(draft)


def _needs_a_look(draft: ColumnDraft) -> bool:
    """Whether a piece holds several values, or an end might be noise."""
    histogram = draft.histogram
    if histogram is None or draft.scale is None or not histogram.is_measured:
        return False
    is_weak = histogram.mass < 4 * np.sqrt(histogram.variance)
    return bool(histogram.mass[histogram.wide(draft.scale)].any() or is_weak[[0, -1]].any())


def _widest_heavy(draft: ColumnDraft, sigma: float) -> float:
    """The width of the widest piece that is worth splitting, or zero."""
    assert draft.histogram is not None and draft.scale is not None
    mass = draft.histogram.mass
    is_heavy = mass > max(_HEAVY_SHARE * mass.sum(), _HEAVY_Z * sigma)
    widths = np.diff(draft.histogram.edges)[is_heavy & draft.histogram.wide(draft.scale)]
    return float(widths.max(initial=0))
