"""Finds where a numeric column's values lie: magnitudes, then far tails, then finer detail."""

import numpy as np

from hushtable.arrays import Floats
from hushtable.discovery.shape import Shape
from hushtable.discovery.survey import Draft, Survey
from hushtable.encoding.ballots import Histogram
from hushtable.encoding.scale import Scale
from hushtable.measurement import Spread
from hushtable.schema.columns import Numeric

_RANGE_PRICES = (0.08, 0.3)
_TAIL_PRICE = 0.5
_DETAIL_PRICES = (0.12, 0.06, 0.04)
# A declared range of at most this many values gets a bin for each, at no cost.
_FEW_VALUES = 40
# Noise alone clears this in one of a few hundred bins about once in 20,000 columns.
_RANGE_Z = 5.2
# A tail is a few bins in a known place, so it can be held to less.
_TAIL_Z = (3.0, 3.2, 3.4, 3.8)
_YEARS = (*range(100, 1900, 100), *range(1900, 2101), *range(2200, 10_000, 400))


def bounds_of(draft: Draft) -> tuple[float, float]:
    """The half-open range of ticks that the schema, the storage type and the scale allow."""
    assert draft.scale is not None and isinstance(draft.column, Numeric)
    scale, (least, most) = draft.scale, draft.scale.limits
    if draft.storage.limits and scale.is_date == (draft.storage.kind == "timestamp"):
        low, high = map(scale.tick, draft.storage.limits)
        least, most = max(least, low + scale.is_date), min(most, high)
    start, end = scale.span(draft.column.low, draft.column.high)
    start = float(np.clip(start, least, most))
    return start, float(np.clip(end, scale.after(start), scale.after(most)))


def _histogram(draft: Draft, edges: Floats) -> Histogram:
    assert draft.scale is not None
    start, end = bounds_of(draft)
    return Histogram(draft.scale, edges, (start, float(np.nextafter(end, -np.inf))))


def _coarse_edges(scale: Scale, start: float, end: float) -> Floats:
    """Years for dates. For numbers, zero on its own and the powers of two on each side."""
    if scale.is_date:
        years = (np.array(_YEARS) - 1970).astype("datetime64[Y]").astype("datetime64[s]")
        edges = scale.ticks(years.astype(float))
    else:
        powers = 2.0 ** (np.arange(63) if scale.step else np.arange(-64, 128))
        edges = np.r_[scale.after(-powers), 0, scale.after(0.0), powers]
    return np.unique(np.r_[start, edges.clip(start, end), end])


def find_ranges(survey: Survey, drafts: list[Draft]) -> None:
    ballots = {}
    for draft in drafts:
        if draft.scale is not None:
            start, end = bounds_of(draft)
            if draft.scale.step and end - start <= _FEW_VALUES and abs(start) < 2**52:
                draft.shape = Shape.flat(np.arange(start, end + 1))
            else:
                ballots[draft] = _histogram(draft, _coarse_edges(draft.scale, start, end))
    tails = {}
    for price in _RANGE_PRICES:
        unsure = {}
        for draft, counts, spread in survey.ask(ballots, price, "bounds"):
            edges = ballots[draft].edges
            mass = _occupied(counts[:-1], edges, spread)
            if mass.any():
                draft.shape = Shape(edges, mass, np.full(len(mass), spread.sigma**2)).tidied()
                tails[draft] = _tail_edges(draft, edges, spread)
            present = survey.total.rows - counts[-1]
            if (
                mass.sum() < 0.7 * present
                and present > spread.bar(2)
                and mass.sum() < spread.bar(20)
            ):
                unsure[draft] = ballots[draft]
        ballots = unsure
    _find_tails(survey, {draft: edges for draft, edges in tails.items() if edges is not None})


def _occupied(counts: Floats, edges: Floats, spread: Spread) -> Floats:
    """The counts that stand out, alone or three together, and the neighbours that continue them."""
    is_kept = counts > np.where(edges[:-1] == 0, spread.bar(3.5), spread.bar(_RANGE_Z))
    is_likely = counts > spread.bar(2)
    threes = np.convolve(counts, np.ones(3))[1:-1]
    is_kept |= is_likely & (threes > spread.bar(_RANGE_Z) * 3**0.5)
    runs = np.cumsum(~(is_likely | is_kept))
    return np.where(is_kept | (is_likely & np.isin(runs, runs[is_kept])), counts, 0)


def _tail_edges(draft: Draft, coarse: Floats, spread: Spread) -> Floats | None:
    """The shape's edges with a few more magnitudes, where rows too few to see could move the mean."""
    assert draft.shape is not None and draft.scale is not None
    edges, mass = draft.shape.edges, draft.shape.mass
    weight = mass @ np.abs(edges[:-1] + edges[1:] - bool(draft.scale.step)) / 2
    is_risky = 3 * spread.sigma * 4 * np.abs(edges[[0, -1]]) > 0.25 * weight
    below = coarse[coarse < edges[0]][-len(_TAIL_Z) :] if is_risky[0] and edges[0] < 0 else []
    above = coarse[coarse > edges[-1]][: len(_TAIL_Z)] if is_risky[1] and edges[-1] > 0 else []
    if draft.scale.is_date or not len(below) + len(above):
        return None
    return np.concatenate([below, edges, above])


def _find_tails(survey: Survey, tails: dict[Draft, Floats]) -> None:
    ballots = {draft: _histogram(draft, edges) for draft, edges in tails.items()}
    for draft, counts, spread in survey.ask(ballots, _TAIL_PRICE, "bounds"):
        assert draft.shape is not None
        shape, edges, counts = draft.shape, tails[draft], counts[:-1]
        below = int(np.searchsorted(edges, shape.edges[0]))
        above = len(counts) - below - len(shape.mass)
        inner = np.where(shape.mass > 0, 0, 3.5)
        bars = np.array([spread.bar(z) for z in (*_TAIL_Z[:below][::-1], *inner, *_TAIL_Z[:above])])
        if (mass := np.where(counts > bars, counts, 0)).any():
            draft.shape = Shape(edges, mass, np.full(len(mass), spread.sigma**2)).tidied()


def refine_shapes(survey: Survey, drafts: list[Draft]) -> None:
    """Split the pieces that hold many rows, again where the rows turn out to be bunched."""
    unsettled = [draft for draft in drafts if _is_coarse(draft, 0, 0)]
    for price in _DETAIL_PRICES:
        if not unsettled:
            break
        sigma = survey.curator.spread(survey.quote(price, len(unsettled)), len(unsettled)).sigma
        spikes = {draft: np.array(draft.spikes[:100]) for draft in unsettled}
        ballots = {
            draft: _histogram(draft, draft.shape.finer_edges(draft.scale, sigma, spikes[draft]))
            for draft in unsettled
            if draft.shape and draft.scale
        }
        for draft, counts, spread in survey.ask(ballots, price, "shapes"):
            assert draft.shape is not None
            draft.shape = draft.shape.refined(
                ballots[draft].edges, counts[:-1], spread, spikes[draft]
            )
        unsettled = [draft for draft in unsettled if _is_coarse(draft, 0.15, 12 * sigma)]


def _is_coarse(draft: Draft, share: float, rows: float) -> bool:
    """Whether a piece of several values holds more than this share and this many rows."""
    if draft.shape is None or draft.scale is None or not draft.shape.is_measured:
        return False
    mass = draft.shape.mass
    return bool((mass[draft.shape.wide(draft.scale)] > max(share * mass.sum(), rows)).any())
