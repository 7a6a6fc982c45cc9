"""Sharpens each numeric column's shape, and closes in on values that are bunched together."""

import numpy as np

from hushtable.discovery.survey import Draft, Survey

_DETAIL_PRICES = (0.08, 0.06, 0.05, 0.04, 0.04, 0.04)
_MOST_SPIKES = 100
# A piece gets another look while it holds this share of the rows, and this many deviations.
_HEAVY_SHARE = 0.25
_HEAVY_Z = 8


def refine_shapes(survey: Survey, drafts: list[Draft]) -> None:
    """Split the pieces that hold many rows, again where the rows turn out to be bunched."""
    unsettled = [draft for draft in drafts if _needs_a_look(draft)]
    for price in _DETAIL_PRICES:
        if not unsettled:
            break
        sigma = survey.sigma(price, len(unsettled))
        spikes = {draft: np.array(draft.spikes[:_MOST_SPIKES]) for draft in unsettled}
        ballots = {
            draft: draft.histogram(draft.shape.finer_edges(draft.scale, sigma, spikes[draft]))
            for draft in unsettled
            if draft.shape and draft.scale
        }
        unsettled = []
        for draft, counts, spread in survey.ask(ballots, price, "shapes"):
            assert draft.shape is not None
            before = _widest_heavy(draft, sigma)
            edges = ballots[draft].edges
            draft.shape = draft.shape.refined(edges, counts[:-1], spread, spikes[draft])
            # A piece that stayed whole under a look is flat, as far as can be told.
            if 0 < _widest_heavy(draft, sigma) < before / 2:
                unsettled.append(draft)


def _needs_a_look(draft: Draft) -> bool:
    """Whether a piece holds several values, or an end might be noise."""
    shape = draft.shape
    if shape is None or draft.scale is None or not shape.is_measured:
        return False
    is_weak = shape.mass < 4 * np.sqrt(shape.variance)
    return bool(shape.mass[shape.wide(draft.scale)].any() or is_weak[[0, -1]].any())


def _widest_heavy(draft: Draft, sigma: float) -> float:
    """The width of the widest piece that is worth splitting, or zero."""
    assert draft.shape is not None and draft.scale is not None
    mass = draft.shape.mass
    is_heavy = mass > max(_HEAVY_SHARE * mass.sum(), _HEAVY_Z * sigma)
    widths = np.diff(draft.shape.edges)[is_heavy & draft.shape.wide(draft.scale)]
    return float(widths.max(initial=0))
