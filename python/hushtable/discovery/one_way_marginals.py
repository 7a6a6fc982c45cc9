"""Counts every column's codes once, which settles missing values and starts every method."""

from contextlib import suppress
from typing import cast

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.base.progress import announce
from hushtable.columns.types import Label, Numeric
from hushtable.discovery.binning import bins_for, with_tail
from hushtable.discovery.notes import notes_on
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.estimation.measurement import Measurement, NoiseScale, Total
from hushtable.features.cells import Form
from hushtable.features.codec import Codec, Extra
from hushtable.features.feature import Feature, described
from hushtable.features.quantities import SavedQuantity
from hushtable.privacy import Curator
from hushtable.schema import Boolean, Categorical, Column, Text

ONE_WAY_SHARE = SETTINGS.one_way_shares[0]
_EXTRAS = len(Extra)


def measure_one_way_marginals(
    discovery: Discovery, curator: Curator, drafts: list[ColumnDraft], is_fine: bool
) -> tuple[list[Feature], list[Measurement]]:
    """The finished columns, and one measurement for each.

    `curator` holds the rows to be modelled. If discovery asked it too, its counts are reused.
    """
    if not drafts:
        return [], []
    announce("Counting each column")
    codecs, discovered = {}, {}
    for draft in drafts:
        codecs[draft], discovered[draft] = _provisional(draft, discovery, curator, is_fine)
    is_reused = discovery.curator is curator
    share = float(
        np.interp(
            discovery.spent_share * is_reused, SETTINGS.reused_shares, SETTINGS.one_way_shares
        )
    )
    counted = _count(curator, codecs, discovery.budget * share)
    # Missing or unlisted cells near the noise get a closer look, rather than a toss-up.
    if doubtful := {d: codecs[d] for d in drafts if _is_doubtful(d, counted[d], curator)}:
        share = min(
            SETTINGS.recount_price * len(doubtful) / discovery.columns, SETTINGS.recount_share
        )
        for draft, again in _count(curator, doubtful, discovery.budget * share).items():
            counted[draft] = counted[draft].averaged(again)

    rows = Total(counted.values()).rows
    features: list[Feature] = []
    measurements = []
    for draft, known in counted.items():
        noise = known.noise_scale(curator.is_pure)
        if is_reused:
            known = known.averaged(discovered[draft])
        codec, known = _with_tails(draft, codecs[draft], known, noise, rows)
        counts, extras = known.counts[:-_EXTRAS], known.counts[-_EXTRAS:]
        sharpening = np.sqrt(known.precision[-_EXTRAS:]) * noise.sigma
        extras = extras * (extras * sharpening > noise.threshold(SETTINGS.clear_z))
        codec = _settled(draft, codec, counts, extras, noise)
        measurements.append(_by_code(len(features), codec, known, extras))
        features.append(
            Feature(
                draft.name, cast(SavedQuantity, draft.quantity), _described(draft, codec), codec
            )
        )
        discovery.notes += notes_on(draft, features[-1], (extras / rows).clip(0, 1))
    return features, measurements


def _count(
    curator: Curator, codecs: dict[ColumnDraft, Codec], cost: float
) -> dict[ColumnDraft, Measurement]:
    bucketizers = {draft.quantity: codec for draft, codec in codecs.items()}
    tables, noise = curator.histograms(bucketizers, cost, "counting each column")
    pairs = zip(codecs, tables, strict=True)
    return {draft: Measurement.of((), table, noise.sigma) for draft, table in pairs}


def _provisional(
    draft: ColumnDraft, discovery: Discovery, curator: Curator, is_fine: bool
) -> tuple[Codec, Measurement]:
    """The bins and labels, and what discovery has measured of their classes."""
    bins, counts, variances = None, np.zeros(0), np.zeros(0)
    if isinstance(draft.column, Numeric):
        sigma = curator.noise_scale(discovery.budget, 3 * discovery.columns).sigma
        is_measured = draft.histogram is not None and draft.histogram.is_measured
        rows = discovery.total.rows if is_measured else 0
        bins, counts, variances = bins_for(draft, rows, sigma, is_fine)
    found = {_typed(label, draft): estimate for label, estimate in draft.labels.items()}
    if (labels := _declared_labels(draft.column)) is None:
        labels = tuple(sorted(found, key=lambda label: (isinstance(label, str), label)))
    unmeasured = (0, np.inf)
    extras = [draft.blanks if extra == Extra.BLANK else unmeasured for extra in Extra]
    rest = np.array([found.get(label, unmeasured) for label in labels] + extras)
    counts, variances = np.r_[counts, rest[:, 0]], np.r_[variances, rest[:, 1]]
    prefixes = draft.has_prefixes or bool(getattr(draft.column, "prefixes", None))
    return Codec(bins, labels, prefixes=prefixes), Measurement.of((), counts, np.sqrt(variances))


def _declared_labels(column: Column | None) -> tuple[Label, ...] | None:
    if isinstance(column, Boolean):
        return False, True
    return getattr(column, "labels", getattr(column, "markers", None))


def _typed(label: str, draft: ColumnDraft) -> Label:
    """A released spelling as a value of the column's stored type."""
    kind = draft.storage.kind
    if kind == "boolean" or (draft.has_number_labels and label.lower() in ("true", "false")):
        return label.lower() == "true"
    if kind in ("integer", "real") or draft.has_number_labels:
        with suppress(ValueError):
            return int(label) if kind != "real" and abs(int(label)) < 2**63 else float(label)
        with suppress(ValueError):
            return float(label)
    return label


def _is_doubtful(draft: ColumnDraft, counted: Measurement, curator: Curator) -> bool:
    noise, extras = counted.noise_scale(curator.is_pure), counted.counts[-_EXTRAS:]
    is_near = noise.between(extras, SETTINGS.hint_z, SETTINGS.clear_z)
    may_have_other = isinstance(draft.column, Categorical) and draft.column.other is None
    may_be_missing = _public_missing(draft) is None
    return bool(
        (is_near[Extra.UNLISTED] & may_have_other) | (is_near[Extra.BLANK] & may_be_missing)
    )


def _public_missing(draft: ColumnDraft) -> bool | None:
    """Whether cells can be missing, if that is public."""
    declared: bool | None = getattr(draft.column, "missing", None)
    return False if declared is None and not draft.storage.nullable else declared


def _with_tails(
    draft: ColumnDraft, codec: Codec, known: Measurement, noise: NoiseScale, rows: float
) -> tuple[Codec, Measurement]:
    """Give the rows past each end a bin of their own, rather than clamp a tail that was too thin
    for discovery to see. Their class becomes that bin's."""
    for extra, end in ((Extra.BELOW, 0), (Extra.ABOVE, -1)):
        place = codec.other_class + extra
        # Many rows past an end are no tail: they mean that discovery missed the values.
        is_tail = (
            noise.threshold(SETTINGS.clear_z) < known.counts[place] < SETTINGS.notable_share * rows
        )
        if not (is_tail and codec.bins and draft.histogram and draft.histogram.is_measured):
            continue
        if bins := with_tail(draft, codec.bins, end, known.counts[place]):
            order = np.insert(np.arange(codec.classes), codec.bin_count if end else 0, place)
            counts = known.counts[order]
            counts[place + 1] = 0
            known = Measurement((), counts, known.precision[order])
            codec = Codec(bins, codec.labels)
    return codec, known


def _settled(
    draft: ColumnDraft, codec: Codec, counts: Floats, extras: Floats, noise: NoiseScale
) -> Codec:
    """The codec with a placeholder and a code for missing, where those are declared or common."""
    has_unlisted, has_blank = bool(extras[Extra.UNLISTED]), bool(extras[Extra.BLANK])
    is_labelled = isinstance(draft.column, Categorical | Text)
    other, missing = getattr(draft.column, "other", None), _public_missing(draft)
    if other is None:
        other = has_unlisted and (is_labelled or bool(codec.bins and codec.labels))
    if missing is None:
        missing = has_blank or (has_unlisted and not other and not is_labelled)
    bins, numbers = codec.bins, counts[: codec.bin_count].sum() + extras[Extra.BELOW :].sum()
    is_faint = numbers < noise.threshold(SETTINGS.likely_z) * codec.bin_count**0.5
    if draft.histogram is None and missing and is_faint:
        # No number shows anywhere, so guessed bins would only turn noise into values.
        bins, counts = None, counts[codec.bin_count :]
    if not len(counts):
        return Codec(other=other or not missing, missing=missing)
    return Codec(bins, codec.labels, other, missing, int(counts.argmax()), codec.prefixes)


def _by_code(column: int, codec: Codec, known: Measurement, extras: Floats) -> Measurement:
    """Counts of classes as counts of codes. An extra class lost in the noise adds nothing, unless
    it is a code of its own."""
    is_extra_used = extras > 0
    is_extra_used[: Extra.BELOW] |= [codec.other, codec.missing]
    is_extra_used[Extra.BELOW :] &= codec.bins is not None
    is_used = np.r_[np.ones(codec.other_class, bool), is_extra_used]
    codes = codec.codes_of_classes[is_used]
    # If the bins were dropped, their counts come first and are left out.
    counts, variances = (
        np.bincount(codes, values[-codec.classes :][is_used], codec.size)
        for values in (known.counts, known.variance)
    )
    return Measurement.of((column,), counts.astype(float), np.sqrt(variances))


def _described(draft: ColumnDraft, codec: Codec) -> Column:
    assert draft.column is not None
    has_prose = draft.forms is not None and draft.forms[Form.PROSE] > 0
    return described(Text() if has_prose and not codec.other_class else draft.column, codec)
