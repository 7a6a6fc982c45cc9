"""Counts every column's codes once, which settles missing values and starts every method."""

import numpy as np
import pyarrow as pa

from hushtable.arrays import Floats
from hushtable.curator import Curator
from hushtable.discovery.binning import bins_for
from hushtable.discovery.survey import Draft, Survey
from hushtable.encoding.cells import Form
from hushtable.encoding.codec import Codec
from hushtable.encoding.field import Field, described
from hushtable.measurement import Measurement, Spread, Total
from hushtable.progress import announce
from hushtable.schema import Boolean, Categorical, Column, Text
from hushtable.schema.columns import Label, Numeric

CENSUS_SHARE = 0.05
_RECOUNT_PRICE = 0.25
_MOST_RECOUNT_SHARE = 0.04
_Z = 4.0
_WORTH_A_NOTE = 0.05


def take_census(
    survey: Survey, curator: Curator, drafts: list[Draft]
) -> tuple[list[Field], list[Measurement]]:
    """The finished columns, and one measurement for each.

    `curator` holds the rows to be modelled. If the survey asked the same one, its counts are reused.
    """
    announce("Counting each column")
    starts = {draft: _provisional(draft, survey, curator) for draft in drafts}
    codecs = {draft: codec for draft, (codec, _) in starts.items()}
    counted = _count(curator, codecs, survey.budget * CENSUS_SHARE)
    # Missing or unlisted cells near the noise get a closer look, rather than a toss-up.
    doubtful = {
        draft: codecs[draft] for draft in drafts if _is_doubtful(draft, counted[draft], curator)
    }
    share = min(_RECOUNT_PRICE * len(doubtful) / survey.columns, _MOST_RECOUNT_SHARE)
    for draft, again in _count(curator, doubtful, survey.budget * share).items():
        counted[draft] = counted[draft].averaged(again)

    rows = Total(counted.values()).rows if counted else 0.0
    fields, measurements = [], []
    for draft in drafts:
        spread = Spread(float(counted[draft].variance[0]) ** 0.5, curator.is_pure)
        known = (
            counted[draft].averaged(starts[draft][1])
            if survey.curator is curator
            else counted[draft]
        )
        extras = np.where(known.counts[-4:] > spread.bar(_Z), known.counts[-4:], 0)
        codec = _settled(draft, codecs[draft], known.counts[:-4], extras)
        survey.notes.extend(_notes(draft, codec, extras / rows))
        fields.append(Field(draft.name, _described(draft, codec), codec, draft.role))
        measurements.append(_folded(len(measurements), codec, known, extras))
    return fields, measurements


def _count(curator: Curator, codecs: dict[Draft, Codec], cost: float) -> dict[Draft, Measurement]:
    if not codecs:
        return {}
    ballots = {draft.index: codec for draft, codec in codecs.items()}
    tables, spread = curator.histograms(ballots, cost, "counting each column")
    return {
        draft: Measurement.of((), table, spread.sigma)
        for draft, table in zip(codecs, tables, strict=True)
    }


def _provisional(draft: Draft, survey: Survey, curator: Curator) -> tuple[Codec, Measurement]:
    """The bins and labels, and what discovery has measured of their counts."""
    column, bins = draft.column, None
    counts, variances = np.zeros(0), np.zeros(0)
    if isinstance(column, Numeric):
        sigma = curator.spread(survey.budget, 3 * survey.columns).sigma
        is_measured = draft.shape is not None and draft.shape.is_measured
        bins, counts, variances = bins_for(draft, survey.total.rows if is_measured else 0, sigma)
    found = {_typed(label, draft): draft.labels[label] for label in draft.labels}
    if isinstance(column, Boolean):
        labels: tuple[Label, ...] = (False, True)
    else:
        declared = getattr(column, "labels", getattr(column, "markers", None))
        labels = tuple(sorted(found) if declared is None else declared)
    known = np.array([found.get(label, (0, np.inf)) for label in labels] + [(0, np.inf)] * 4)
    measured = Measurement.of(
        (), np.r_[counts, known[:, 0]], np.sqrt(np.r_[variances, known[:, 1]])
    )
    return Codec(bins, labels), measured


def _typed(label: str, draft: Draft) -> Label:
    """A released spelling as a value of the column's stored type."""
    types = {
        "integer": pa.float64() if len(label) > 18 else pa.int64(),
        "real": pa.float64(),
        "boolean": pa.bool_(),
    }
    kind = types.get(draft.storage.kind)
    value: Label = label if kind is None else pa.scalar(label).cast(kind).as_py()
    return value


def _is_doubtful(draft: Draft, counted: Measurement, curator: Curator) -> bool:
    spread = Spread(float(counted.variance[0]) ** 0.5, curator.is_pure)
    is_open = [
        isinstance(draft.column, Categorical) and draft.column.other is None,
        _missing(draft) is None,
    ]
    counts = counted.counts[-4:-2][is_open]
    return bool(((counts > spread.bar(2)) & (counts <= spread.bar(_Z))).any())


def _missing(draft: Draft) -> bool | None:
    """Whether cells can be missing, if that is public."""
    declared: bool | None = getattr(draft.column, "missing", None)
    return False if declared is None and not draft.storage.nullable else declared


def _settled(draft: Draft, codec: Codec, counts: Floats, extras: Floats) -> Codec:
    unlisted, blank = bool(extras[0]), bool(extras[1])
    other = getattr(draft.column, "other", None)
    if other is None:
        takes_words = isinstance(draft.column, Categorical | Text) or bool(
            codec.bins and codec.labels
        )
        other = unlisted and takes_words
    missing = _missing(draft)
    if missing is None:
        missing = blank or ((unlisted and not other) and not isinstance(draft.column, Categorical))
    bins = codec.bins
    if draft.shape is None and missing and counts.sum() + extras[2:].sum() < 0.02 * extras[1] + 1:
        bins, counts = None, counts[codec.bin_count :]
    fallback = int(counts.argmax()) if len(counts) else 0
    return Codec(bins, codec.labels, other or not (len(counts) or missing), missing, fallback)


def _folded(column: int, codec: Codec, known: Measurement, extras: Floats) -> Measurement:
    """Counts by code. A class lost in the noise adds nothing, unless it is a code of its own."""
    classes = len(known.counts)
    codes = codec.codes_of_classes
    is_used = np.r_[np.ones(len(codes) - 4, bool), extras > 0]
    is_used[-4:-2] |= [codec.other, codec.missing]
    is_used[-2:] &= codec.bins is not None
    own = slice(classes - len(codes), classes)
    counts = np.bincount(codes[is_used], known.counts[own][is_used], codec.size)
    variances = np.bincount(codes[is_used], known.variance[own][is_used], codec.size)
    return Measurement.of((column,), counts, np.sqrt(variances))


def _described(draft: Draft, codec: Codec) -> Column:
    assert draft.column is not None
    is_prose = (
        draft.forms is not None and draft.forms[Form.PROSE] and not (codec.labels or codec.bins)
    )
    return described(Text() if is_prose else draft.column, codec)


def _notes(draft: Draft, codec: Codec, shares: Floats) -> list[str]:
    unlisted, _, below, above = shares.clip(0, 1)
    name, notes = f"column {draft.name!r}", []
    if isinstance(draft.column, Text):
        return notes
    if isinstance(_described(draft, codec), Text):
        return [
            f"Column {draft.name!r} is free text, which is never copied: it gets a placeholder."
        ]
    if codec.bins and draft.shape is None:
        notes.append(
            f"Too few rows to find where the values of {name} lie, so they are arbitrary: declare tight bounds."
        )
    elif isinstance(draft.column, Categorical) and codec.other and not codec.labels:
        notes.append(f"No label of {name} is common enough to release: declare its labels.")
    elif unlisted > _WORTH_A_NOTE and isinstance(draft.column, Categorical):
        notes.append(
            f"About {unlisted:.0%} of {name} has labels that are too rare or not declared: declare them to keep them."
        )
    elif unlisted and not isinstance(draft.column, Categorical):
        notes.append(
            f"About {unlisted:.1%} of {name} does not parse as its type: run hushtable check to see why."
        )
    if draft.shape is not None and below + above > _WORTH_A_NOTE / 2:
        notes.append(
            f"About {below + above:.0%} of {name} lies outside its bounds and was clamped: declare wider ones."
        )
    return notes
