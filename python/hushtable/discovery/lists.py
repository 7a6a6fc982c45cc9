"""Finds columns whose rows sit on a list of exact numbers, so that none is drawn between them."""

import numpy as np

from hushtable.discovery.codes import are_codes, are_round, inner_gaps, take_for_codes
from hushtable.discovery.labels import look_for_labels
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.repeats import Repeats
from hushtable.discovery.settings import SETTINGS


def find_lists(
    discovery: Discovery, found: dict[ColumnDraft, Repeats], undeclared: list[ColumnDraft]
) -> None:
    """Codes become labels. Amounts stay numbers, with their released values as point pieces."""
    if discovery.curator.is_pure:
        return
    lists = {d: own for d, own in found.items() if _may_be_list(d, own)}
    for is_round, price in enumerate(SETTINGS.list_prices):
        alike = {d: own for d, own in lists.items() if are_round(d) == is_round}
        look_for_labels(discovery, _unfinished(discovery, alike, price), price)
    for draft, own in lists.items():
        if not own.are_many and _cover(draft, own) < 1 - SETTINGS.list_leftover:
            continue
        assert draft.histogram is not None and draft.scale is not None
        estimates = np.array([draft.spike_rows[tick] for tick in draft.spikes]).reshape(-1, 2)
        points = np.array(draft.spikes, float)
        draft.histogram = draft.histogram.with_points(draft.scale, points, *estimates.T)
        if draft in undeclared and not draft.is_needed and are_codes(draft):
            take_for_codes(draft)
        elif _cover(draft, own) > SETTINGS.list_cover:
            draft.histogram = draft.histogram.snapped(draft.scale, points)


def _unfinished(
    discovery: Discovery, lists: dict[ColumnDraft, Repeats], price: float
) -> list[ColumnDraft]:
    """Those with many rows left over, on values that a lower threshold could release."""
    return [
        draft
        for draft, own in lists.items()
        if (left := own.rows - _covered(draft)) > SETTINGS.list_leftover * own.rows
        and left / max(1, own.distinct / SETTINGS.list_skew)
        > SETTINGS.threshold_z * discovery.sigma(price, 1)
    ]


def _may_be_list(draft: ColumnDraft, repeats: Repeats) -> bool:
    """It has few values for its range. Or else most of its rows are on released ones that lie
    apart, and no count shows many more."""
    if repeats.are_many:
        return True
    others = repeats.distinct - 2 * len(draft.spikes)
    if others > SETTINGS.likely_z * repeats.sigma or _cover(draft, repeats) < SETTINGS.list_cover:
        return False
    assert draft.scale is not None
    return bool(not draft.scale.step or inner_gaps(draft).mean() * SETTINGS.list_density > 1)


def _covered(draft: ColumnDraft) -> float:
    return sum(draft.spike_rows[tick][0] for tick in draft.spikes)


def _cover(draft: ColumnDraft, repeats: Repeats) -> float:
    """The share of rows on released values. The commonest is left out, as amounts are often 0."""
    if len(draft.spikes) < SETTINGS.least_list:
        return 0.0
    commonest = draft.spike_rows[draft.spikes[0]][0]
    return (_covered(draft) - commonest) / max(repeats.rows - commonest, 1)
