"""Turns rules, declared or found, into derived features that have codes."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hushtable.discovery import ColumnDraft, Discovery
from hushtable.discovery.binning import bins_for
from hushtable.discovery.ranges import find_ranges
from hushtable.discovery.refinement import refine_histograms
from hushtable.estimation.measurement import Total
from hushtable.features.bins import Bins
from hushtable.features.codec import Codec
from hushtable.features.derived import (
    Derived,
    Exceptions,
    Gap,
    LabelPlace,
    LabelValue,
    Phase,
    Ratio,
    SavedDerived,
    SetFlag,
)
from hushtable.features.derived.base import Reading
from hushtable.features.derived.order import in_order, unique_names
from hushtable.features.derived.phases import cycle_of
from hushtable.features.derived.residuals import FOLLOWS
from hushtable.features.feature import Feature, described
from hushtable.features.quantities import Quantity
from hushtable.features.scale import Scale
from hushtable.io.storage import Storage
from hushtable.privacy import Curator, View
from hushtable.schema import Categorical, Column, Integer, Ordered, Real, Rule
from hushtable.search.context import Search

Steps = Mapping[SavedDerived, Rule]  # each with the rule that it models


def reading(
    step: SavedDerived, table: Mapping[str, Feature], codec: Codec | None = None
) -> Reading:
    inputs = tuple((name, table[name].quantity, table[name].codec) for name in step.columns)
    return Reading(step, inputs, codec)


def counted_as(features: Sequence[Feature]) -> dict[Quantity, Codec]:
    """What the curator encodes. A derived feature is read as its codes."""
    table, codecs = {own.name: own for own in features}, dict[Quantity, Codec]()
    for own in features:
        if isinstance(own.quantity, Derived):
            codecs[reading(own.quantity, table, own.codec)] = Codec(
                labels=tuple(range(own.codec.size))
            )
        else:
            codecs[own.quantity] = own.codec
    return codecs


def derived_features(
    search: Search,
    steps: Steps,
    table: Mapping[str, Feature],
    total: Total,
    people: Curator,
    view: View,
    is_fine: bool,
) -> list[Feature]:
    """In the order in which they are restored, without those whose amounts are lost in the noise.
    `view` has one row of each person, and `total` counts those."""
    drafts = {
        step: _draft(step, rule, table)
        for step, rule in steps.items()
        if isinstance(step, Gap | Ratio | LabelPlace)
    }
    quantities = tuple(draft.quantity for draft in drafts.values())
    curator, most = (
        people.view(replace(view, quantities=quantities)),
        (search.allowance - search.spent) / 2,
    )
    discovery = Discovery(curator, search.budget, len(table) + len(steps), copy.copy(total), most)
    find_ranges(discovery, list(drafts.values()))
    refine_histograms(discovery, list(drafts.values()))
    search.spent += discovery.spent_share * search.budget
    sigma = search.curator.noise_scale(search.budget, 3 * discovery.columns).sigma
    bins: dict[SavedDerived, Bins] = {
        step: bins_for(draft, search.rows, sigma, is_fine)[0]
        for step, draft in drafts.items()
        if draft.histogram is not None
    }
    usable = [step for step in steps if step in bins or step not in drafts]
    usable = in_order([step for step in usable if not _is_overruled(step, usable, bins, table)])
    features = []
    for step, name in zip(usable, unique_names(usable, table), strict=True):
        codec = _codec(step, table, bins.get(step))
        features.append(Feature(name, step, described(_column(step, table, codec), codec), codec))
    return features


def _draft(step: Gap | Ratio | LabelPlace, rule: Rule, table: Mapping[str, Feature]) -> ColumnDraft:
    bins = table[step.column].codec.bins
    is_whole = isinstance(step, Gap) and bins is not None and bool(bins.scale.step)
    low = high = None
    if isinstance(rule, Ordered):
        least = int(rule.strict and is_whole)
        low, high = (least, None) if step.column == rule.second else (None, -least)
    column = Integer(low, high) if is_whole else Real(low, high)
    draft = ColumnDraft(step.name, reading(step, table), Storage("real"), column)
    draft.scale = Scale("integer") if is_whole else Scale("real", 0)
    return draft


def _is_overruled(
    step: SavedDerived,
    steps: Sequence[SavedDerived],
    bins: Mapping[SavedDerived, Bins],
    table: Mapping[str, Feature],
) -> bool:
    """Whether it is a phase that would undo a formula, or a gap shorter than its cycle."""
    if not isinstance(step, Phase):
        return False
    for other in steps:
        if step.column in other.writes and not isinstance(other, Phase | LabelPlace):
            plain = table[step.column].codec.bins
            if not (
                isinstance(other, Gap) and plain and (cycle := cycle_of(step.cycle, plain.scale))
            ):
                return True
            borders = bins[other].borders
            return bool(
                step.cycle == "round" or np.ptp(np.quantile(borders, [0.2, 0.8])) < cycle.length
            )
    return False


def _codec(step: SavedDerived, table: Mapping[str, Feature], bins: Bins | None) -> Codec:
    plain = table[step.writes[0]].codec
    markers = tuple(label for label in plain.labels if isinstance(label, str))
    match step:
        case Exceptions():
            return Codec(plain.bins, (*markers, FOLLOWS), other=True, missing=plain.missing)
        case Gap() | Ratio():
            return Codec(bins, markers, other=True, missing=plain.missing)
        case SetFlag():
            return Codec(labels=tuple(range(len(step.flags) + 1)), other=True)
        case LabelValue():
            return Codec(labels=(False, True), missing=True)
        case LabelPlace():
            return Codec(bins, missing=True)
        case Phase():
            cycle = plain.bins and cycle_of(step.cycle, plain.bins.scale)
            assert cycle
            return cycle.codec()


def _column(step: SavedDerived, table: Mapping[str, Feature], codec: Codec) -> Column:
    if codec.bins is None:
        return Categorical()
    if isinstance(step, Exceptions):
        return table[step.column].column
    return Integer() if codec.bins.scale.step else Real()
