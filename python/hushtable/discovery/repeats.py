"""Compares how many different numbers a column has with how many its histogram would give.

Far fewer mean a list of exact values. One for each row means that none should repeat.
"""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.schema import Integer, Real


@dataclass(frozen=True)
class Repeats:
    rows: float  # that hold a number
    expected: float  # different values, if each were drawn alone from the histogram
    distinct: float = 0.0
    sigma: float = np.inf

    @property
    def are_many(self) -> bool:
        most = self.distinct + SETTINGS.likely_z * self.sigma
        return most < SETTINGS.list_density * self.expected

    @property
    def may_be_none(self) -> bool:
        most = self.distinct + SETTINGS.likely_z * self.sigma
        return most > SETTINGS.unique_share * self.rows

    @property
    def are_none(self) -> bool:
        # Where chance alone would repeat many values, the count must rule that out.
        is_crowded = self.expected < SETTINGS.crowded_share * self.rows
        chance = self.expected if is_crowded else self.rows * SETTINGS.key_shares[0]
        return self.may_be_none and self.distinct > chance + SETTINGS.likely_z * self.sigma


def count_repeats(
    discovery: Discovery, drafts: list[ColumnDraft], undeclared: list[ColumnDraft]
) -> dict[ColumnDraft, Repeats]:
    """For each column of numbers whose histogram was measured."""
    found = {}
    for draft in drafts:
        histogram, scale = draft.histogram, draft.scale
        is_number = isinstance(draft.column, Integer | Real)
        if is_number and scale and histogram and histogram.is_measured:
            rows = min(float(histogram.mass.sum()), discovery.total.rows)
            found[draft] = Repeats(rows, histogram.expected_values(scale))
    stepped = [draft for draft in found if draft.scale and draft.scale.step]
    if stepped:
        price = SETTINGS.repeat_prices[discovery.curator.is_pure]
        least = SETTINGS.likely_z * discovery.sigma(price, 1)
        telling = [own for own in stepped if found[own].expected > least]
        found |= _counted(discovery, {draft: found[draft] for draft in telling}, price)
        doubtful = {
            draft: own
            for draft in telling
            if draft in undeclared and _may_be_unique(draft)
            if (own := found[draft]).may_be_none and not own.are_none
        }
        found |= _counted(discovery, doubtful, SETTINGS.key_price)
    return found


def _counted(
    discovery: Discovery, known: dict[ColumnDraft, Repeats], price: float
) -> dict[ColumnDraft, Repeats]:
    if not known:
        return {}
    scales, cost = {d.quantity: d.scale for d in known}, discovery.cost(price, len(known))
    counts, sigma = discovery.curator.distinct(scales, discovery.total.rows, cost)
    return {
        draft: Repeats(own.rows, own.expected, count, sigma)
        for (draft, own), count in zip(known.items(), counts, strict=True)
    }


def _may_be_unique(draft: ColumnDraft) -> bool:
    return not draft.is_needed and draft.scale is not None and draft.scale.step >= 1


def mark_unique(found: dict[ColumnDraft, Repeats]) -> None:
    """Account numbers cannot be told from incomes in cents, and need not be: both are modelled as
    any other number, and then drawn without repeats."""
    for draft, repeats in found.items():
        if _may_be_unique(draft) and repeats.are_none:
            assert isinstance(draft.column, Integer | Real)
            draft.column = replace(draft.column, unique=True)
