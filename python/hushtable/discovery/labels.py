"""Finds the labels, markers and exact numbers that enough people share to be released."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from hushtable.base.progress import announce
from hushtable.columns.types import Numeric
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.features.bucketizers import Keys, Stored
from hushtable.features.cells import Cells, Form, folded
from hushtable.features.codec import Codec
from hushtable.schema import Categorical


def find_labels(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    if discovery.curator.is_pure:
        return
    labelled = [d for d in drafts if isinstance(d.column, Categorical) and d.column.labels is None]
    numeric = [d for d in drafts if _has_markers(d) or _may_have_spikes(d, discovery)]
    sigma = look_for_labels(discovery, labelled + numeric)

    def has_leftovers(draft: ColumnDraft) -> bool:
        left = leftover_rows(discovery, draft)
        return bool(
            left > sigma * (SETTINGS.hint_z + (len(draft.labels) + 1) ** 0.5) or not draft.labels
        )

    look_for_labels(discovery, list(filter(has_leftovers, labelled)), SETTINGS.label_prices[1])
    for draft in labelled + numeric:
        draft.labels = _without_strays(draft.labels)
    bucketizers = {draft: Stored() for draft in labelled if _may_have_number_labels(draft)}
    for draft, (texts, numbers, _), _ in discovery.ask(
        bucketizers, SETTINGS.spelling_price, "types"
    ):
        draft.has_number_labels = numbers > texts


def leftover_rows(discovery: Discovery, draft: ColumnDraft) -> float:
    """The filled cells that no released label accounts for."""
    blank = draft.blanks[0]
    if draft.forms is not None:
        blank = draft.forms[Form.BLANK] + draft.has_number_labels * draft.forms[Form.NOT_AVAILABLE]
    return discovery.total.rows - blank - sum(count for count, _ in draft.labels.values())


def _may_have_number_labels(draft: ColumnDraft) -> bool:
    """A category's levels have no public type, so `1` may have been a number or text."""
    forms = Cells(pa.array(draft.labels, pa.string())).parsed.forms
    are_numbers = len(forms) > 0 and Form.BOOLEAN <= forms.min() <= forms.max() <= Form.DECIMAL
    return bool(draft.storage.category and draft.storage.kind == "untyped" and are_numbers)


def _has_markers(draft: ColumnDraft) -> bool:
    if not isinstance(draft.column, Numeric) or draft.column.markers is not None:
        return False
    # A declared numeric column is taken at its word; a later count reports what did not parse.
    return draft.forms is not None and bool(draft.forms[Form.CODE :].any())


def _may_have_spikes(draft: ColumnDraft, discovery: Discovery) -> bool:
    if draft.histogram is None or draft.scale is None or not draft.histogram.is_measured:
        return False
    sigma = discovery.sigma(SETTINGS.label_prices[0], 1)
    if discovery.total.rows < SETTINGS.spike_signal * sigma:
        return False
    return not draft.scale.step or bool(np.ptp(draft.histogram.edges) > SETTINGS.spike_range)


def look_for_labels(
    discovery: Discovery, drafts: list[ColumnDraft], price: float = SETTINGS.label_prices[0]
) -> float:
    """Threshold the cells that earlier looks did not account for. Returns the noise."""
    return release_keys(discovery, {draft: _keys(draft) for draft in drafts}, price)


def release_keys(discovery: Discovery, drafts: Mapping[ColumnDraft, Keys], price: float) -> float:
    """Add the keys that pass the threshold to each draft's labels or spikes. Returns the noise."""
    if not drafts:
        return 0.0
    announce("Discovering labels")
    queries = {draft.quantity: keys for draft, keys in drafts.items()}
    cost = discovery.cost(price, len(drafts))
    found, noise = discovery.curator.labels(
        queries, discovery.total.rows, cost, "labels and spikes"
    )
    for draft, counts in zip(drafts, found, strict=True):
        keeps_labels = draft.scale is None or _has_markers(draft)
        for key in sorted(counts, key=counts.__getitem__, reverse=True):
            if not isinstance(key, str):
                draft.spike_rows[key] = (counts[key], noise.sigma**2)
            elif keeps_labels and len(draft.labels) < SETTINGS.max_labels:
                draft.labels[key] = (counts[key], noise.sigma**2)
        commonest = sorted(draft.spike_rows, key=draft.spike_rows.__getitem__, reverse=True)
        draft.spikes = commonest[: SETTINGS.max_labels]
    return noise.sigma


def _keys(draft: ColumnDraft) -> Keys:
    known = Codec(labels=tuple(draft.labels))
    return Keys(known) if draft.scale is None else Keys(known, draft.scale, draft.clamp)


def _without_strays(labels: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    """Fold spellings that differ in case or spacing onto the commonest, and sort by value.

    Short labels that are both common, such as mW and MW, are likely meant to differ.
    """
    commonest_first = sorted(labels, key=lambda label: -labels[label][0])
    plain = folded(pa.array(commonest_first, pa.string())).to_pylist()
    kept: dict[str, tuple[float, float]] = {}
    homes: dict[str, str] = {}
    for label, key in zip(commonest_first, plain, strict=True):
        home, (count, variance) = homes.setdefault(key, label), labels[label]
        if home != label and (len(key) > 2 or count < labels[home][0] * SETTINGS.notable_share):
            kept[home] = (kept[home][0] + count, kept[home][1] + variance)
        else:
            kept[label] = (count, variance)
    return dict(sorted(kept.items()))
