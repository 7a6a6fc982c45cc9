"""Tells codes from amounts, among columns that sit on a list of exact numbers.

The two can look alike. A code taken for an amount still keeps its released values, but an amount
taken for a code could come back as text, so doubt is settled for amounts.
"""

import re

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.discovery.histogram import NoisyHistogram
from hushtable.discovery.questions import ColumnDraft
from hushtable.discovery.settings import SETTINGS
from hushtable.discovery.types import CODE_NAME
from hushtable.features.scale import Scale
from hushtable.schema import Categorical

_AMOUNT_NAME = re.compile(
    r"(?i)amount|price|cost|salary|wage|income|balance|total|distance|weight|length|duration"
    r"|(^|[^a-z])(amt|fee|fare|pay|rent|limit|size|count|cents|miles|km|kg)s?($|[^a-z])"
)


def are_codes(draft: ColumnDraft) -> bool:
    """Codes are whole and not round, have one width, and lie in clumps or at random."""
    histogram, scale = draft.histogram, draft.scale
    assert histogram is not None and scale is not None
    if scale.step < 1 or np.abs(scale.values(histogram.edges)).max() >= 2**53:
        return False
    is_named, is_amount = (own.search(draft.name) for own in (CODE_NAME, _AMOUNT_NAME))
    if is_named or is_amount:
        return not is_amount
    if are_round(draft) or not _have_one_width(histogram, scale):
        return False
    if len(draft.spikes) >= SETTINGS.least_list:
        gaps = inner_gaps(draft)
        usual = np.median(gaps)
        if gaps.mean() > SETTINGS.clump * usual:
            return True  # as the postcodes of a few towns are
        if np.mean(np.abs(gaps - usual) <= 1) > 0.5 or gaps.sum() < SETTINGS.spike_range:
            return False  # as years are, or amounts converted from another unit
    return not _thin_out(histogram)


def are_round(draft: ColumnDraft) -> bool:
    """Whether most released values end as prices and limits do."""
    assert draft.scale is not None
    step, ticks = draft.scale.step, np.array(draft.spikes, float)
    digits = draft.scale.values(ticks) if step > 1 else ticks
    is_round = np.isin(digits % 100, (0, 25, 49, 50, 75, 90, 95, 99))
    return bool(step >= 25 or 2 * is_round.sum() > len(ticks))


def _have_one_width(histogram: NoisyHistogram, scale: Scale) -> bool:
    """Amounts take no notice of powers of ten. Shorter codes may have lost their leading zeros."""
    limits = scale.ticks(np.array([10.0**digits for digits in range(SETTINGS.code_digits - 1, 16)]))
    below = histogram.shares_below(limits)
    own, longer = SETTINGS.code_width_shares
    return bool(((np.diff(below) > own) & (1 - below[1:] < longer)).any())


def _thin_out(histogram: NoisyHistogram) -> bool:
    low, high, tail, end = histogram.quantiles(np.array([0.25, 0.75, 0.9, 0.99]))
    return bool((high - low) / 0.5 < SETTINGS.thin_density * (end - tail) / 0.09)


def inner_gaps(draft: ColumnDraft) -> Floats:
    """Between released values. The outer ones are left out, since a tail has wide gaps."""
    ends = len(draft.spikes) // 10
    return np.diff(np.sort(draft.spikes)[ends : len(draft.spikes) - ends])


def take_for_codes(draft: ColumnDraft) -> None:
    assert draft.scale is not None
    values = draft.scale.values(np.array(draft.spikes, float))
    pairs = zip(values, draft.spikes, strict=True)
    draft.labels |= {str(int(value)): draft.spike_rows[tick] for value, tick in pairs}
    draft.column, draft.has_number_labels = Categorical(), True
    draft.scale, draft.histogram, draft.spikes, draft.spike_rows = None, None, [], {}
