"""Finds the labels, markers and exact numbers that enough people share to be released."""

import pyarrow as pa

from hushtable.base.progress import announce
from hushtable.columns.types import Numeric
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.features.bucketizers import Keys, Stored
from hushtable.features.cells import Cells, Form, folded
from hushtable.features.codec import Codec
from hushtable.schema import Categorical

_FIRST_PRICE = 0.08
_SECOND_PRICE = 0.32
_STORED_PRICE = 0.05
MAX_FOUND_LABELS = 2_000
# Narrower columns are counted value by value, which finds their spikes anyway.
_SPIKE_RANGE = 256
# With fewer rows for each unit of noise, only a spike that the shape shows anyway could pass.
_SPIKE_STRENGTH = 40


def find_labels(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    if discovery.curator.is_pure:
        return
    labelled = [d for d in drafts if isinstance(d.column, Categorical) and d.column.labels is None]
    numeric = [d for d in drafts if _has_markers(d) or _may_have_spikes(d, discovery)]
    sigma = look_for_labels(discovery, labelled + numeric)

    def has_leftovers(draft: ColumnDraft) -> bool:
        blank = 0.0 if draft.forms is None else draft.forms[Form.BLANK]
        left = discovery.total.rows - blank - sum(count for count, _ in draft.labels.values())
        return bool(left > sigma * (2 + (len(draft.labels) + 1) ** 0.5) or not draft.labels)

    look_for_labels(discovery, list(filter(has_leftovers, labelled)), _SECOND_PRICE)
    for draft in labelled + numeric:
        draft.labels = _without_strays(draft.labels)
    bucketizers = {draft: Stored() for draft in labelled if _may_have_number_labels(draft)}
    for draft, (texts, numbers, _), _ in discovery.ask(bucketizers, _STORED_PRICE, "types"):
        draft.has_number_labels = numbers > texts


def _may_have_number_labels(draft: ColumnDraft) -> bool:
    """A category's levels have no public type, so `1` may have been a number or text."""
    forms = Cells(pa.array(draft.labels, pa.string())).parsed.forms
    are_numbers = len(forms) > 0 and Form.BOOLEAN <= forms.min() <= forms.max() <= Form.DECIMAL
    return bool(draft.storage.category and draft.storage.kind == "untyped" and are_numbers)


def _has_markers(draft: ColumnDraft) -> bool:
    if not isinstance(draft.column, Numeric) or draft.column.markers is not None:
        return False
    # A declared numeric column is taken at its word; the census reports what did not parse.
    return draft.forms is not None and bool(draft.forms[Form.CODE :].any())


def _may_have_spikes(draft: ColumnDraft, discovery: Discovery) -> bool:
    if draft.histogram is None or draft.scale is None or not draft.histogram.is_measured:
        return False
    if discovery.total.rows < _SPIKE_STRENGTH * discovery.sigma(_FIRST_PRICE, 1):
        return False
    return (
        not draft.scale.step or draft.histogram.edges[-1] - draft.histogram.edges[0] > _SPIKE_RANGE
    )


def look_for_labels(
    discovery: Discovery, drafts: list[ColumnDraft], price: float = _FIRST_PRICE
) -> float:
    """Threshold the cells that earlier looks did not account for. Returns the noise."""
    if not drafts:
        return 0.0
    announce("Discovering labels")
    queries = {draft.quantity: _keys(draft) for draft in drafts}
    cost = discovery.cost(price, len(drafts))
    found, noise_scale = discovery.curator.labels(
        queries, discovery.total.rows, cost, "labels and spikes"
    )
    for draft, counts in zip(drafts, found, strict=True):
        keeps_labels = draft.scale is None or _has_markers(draft)
        for key in sorted(counts, key=counts.__getitem__, reverse=True):
            if not isinstance(key, str):
                draft.spikes.append(key)
            elif keeps_labels and len(draft.labels) < MAX_FOUND_LABELS:
                draft.labels[key] = (counts[key], noise_scale.sigma**2)
    return noise_scale.sigma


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
        if home != label and (len(key) > 2 or count < labels[home][0] / 4):
            kept[home] = (kept[home][0] + count, kept[home][1] + variance)
        else:
            kept[label] = (count, variance)
    return dict(sorted(kept.items()))
