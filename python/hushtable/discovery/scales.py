"""Chooses how numbers and dates are spelled, and their decimal places or grain, by noisy votes."""

import numpy as np
from msgspec.structs import replace

from hushtable.base.arrays import Floats
from hushtable.columns.types import GRAIN_SECONDS, Numeric
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.discovery.spelling import Doubt, elect_convention, find_centuries
from hushtable.estimation.measurement import NoiseScale
from hushtable.features.bucketizers import Forms, Steps
from hushtable.features.cells import Form, Spelling
from hushtable.features.scale import DECIMAL_STEPS, STEPS, Scale
from hushtable.schema import Categorical, Column, Datetime, Integer, Real, Text


def find_scales(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    scales = {}
    for draft in (draft for draft in drafts if isinstance(draft.column, Numeric)):
        try:
            scales[draft] = _spelled_scale(discovery, draft)
        except Doubt as doubt:
            if draft.forms is None or draft.is_needed:
                raise
            # It was too faint to see before the full charge. As text, no cell is misread.
            draft.column = Text() if discovery.curator.is_pure else Categorical()
            discovery.notes.append(f"A column is kept as text, since {doubt}.")
    scales |= find_centuries(discovery, scales)
    steps = {draft: _declared_step(draft.column) for draft in scales}
    bucketizers = {
        draft: Steps(scale.is_date, scale.convention)
        for draft, scale in scales.items()
        if steps[draft] is None
    }
    for draft, counts, noise in discovery.ask(bucketizers, SETTINGS.step_price, "types"):
        elected = _finest_class(counts[:-1], discovery.total.rows - counts[-1], noise)
        # Too fine a step only adds digits, and too coarse a one loses values.
        unknown = GRAIN_SECONDS["second"] if scales[draft].is_date else 0
        steps[draft] = unknown if elected is None else bucketizers[draft].steps[elected]
        if steps[draft] == 1 and draft.forms is not None and isinstance(draft.column, Real):
            # Only separators of thousands, or zeros after the point, made these look like reals.
            draft.column, scales[draft] = Integer(), replace(scales[draft], kind="integer")
    for draft, scale in scales.items():
        draft.scale = _fitting(scale, steps[draft] or 0, draft.column)


def _finest_class(counts: Floats, voters: float, noise: NoiseScale) -> int | None:
    """The finest step that many values need, unless many values are unaccounted for."""
    clear = np.flatnonzero(counts > noise.threshold(SETTINGS.clear_z))
    finest = int(clear[-1]) if len(clear) else -1
    finer, left = counts[finest + 1 :], voters - counts[clear].sum()
    if (
        len(finer)
        and left > noise.threshold(SETTINGS.hint_z)
        and finer.max() > noise.threshold(SETTINGS.part_z)
    ):
        is_most = finer.max() > left / 2
        if is_most and (finest < 0 or left > counts[finest] * SETTINGS.notable_share):
            return finest + 1 + int(finer.argmax())
    return (
        None if finest < 0 or left > max(noise.threshold(SETTINGS.sure_z), voters / 3) else finest
    )


def _declared_step(column: Column | None) -> float | None:
    if isinstance(column, Datetime):
        return None if column.grain is None else GRAIN_SECONDS[column.grain]
    if isinstance(column, Real):
        return None if column.decimals is None else DECIMAL_STEPS[column.decimals]
    return 1


def _fitting(scale: Scale, step: float, column: Column | None) -> Scale:
    """The scale with `step`, or the next finer one that leaves a value between the bounds."""
    assert isinstance(column, Numeric)
    for finer in (own for own in STEPS[scale.kind] if own <= step):
        scale = replace(scale, step=finer)
        start, end = scale.span(column.low, column.high)
        if start < end and start <= scale.limits[1] and end > scale.limits[0]:
            break
    return scale


def _spelled_scale(discovery: Discovery, draft: ColumnDraft) -> Scale:
    """The draft's scale, but for its step and its century."""
    is_date = isinstance(draft.column, Datetime)
    is_zoned = draft.votes is not None and Forms.totals(draft.votes, Spelling.ZONED)[Form.DATE]
    return Scale(
        "datetime" if is_date else "real" if isinstance(draft.column, Real) else "integer",
        convention=elect_convention(discovery, draft, is_date),
        zone="UTC" if is_zoned and is_date else draft.storage.zone,
    )
