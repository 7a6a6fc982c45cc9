"""Chooses how numbers and dates are spelled, and their decimal places or grain, by noisy votes."""

import numpy as np
from msgspec.structs import replace

from hushtable.base.arrays import Floats
from hushtable.columns.formats import BRIEF_FORMATS
from hushtable.columns.types import GRAIN_SECONDS, Numeric, finest_step
from hushtable.discovery.declared import declared_scale, has_values
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.discovery.spelling import Doubt, elect_convention, find_centuries
from hushtable.estimation.measurement import NoiseScale
from hushtable.features.bucketizers import Forms, Steps
from hushtable.features.cells import Form, Spelling
from hushtable.features.scale import DAY, STEPS, Scale
from hushtable.schema import Categorical, Column, Datetime, Integer, Real, Text, Time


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
    bucketizers = {
        draft: Steps(scale) for draft, scale in scales.items() if not _has_unit(draft.column, scale)
    }
    for draft, counts, noise in discovery.ask(bucketizers, SETTINGS.step_price, "types"):
        elected = _finest_class(counts[:-1], discovery.total.rows - counts[-1], noise)
        # Too fine a step only adds digits, and too coarse a one loses values.
        unknown = GRAIN_SECONDS["second"] if scales[draft].is_temporal else 0
        step = unknown if elected is None else bucketizers[draft].steps[elected]
        if form := scales[draft].format:
            step = max(step, finest_step(form))
        scales[draft] = replace(scales[draft], step=step)
        if step == 1 and draft.forms is not None and isinstance(draft.column, Real):
            # Only separators of thousands, or zeros after the point, made these look like reals.
            draft.column, scales[draft] = Integer(), replace(scales[draft], kind="integer")
    for draft, scale in scales.items():
        draft.scale = _fitting(scale, draft.column)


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


def _has_unit(column: Column | None, scale: Scale) -> bool:
    """Whether the decimal places or the grain are known without a vote."""
    if isinstance(column, Datetime | Time):
        return column.grain is not None or scale.step >= DAY
    return not isinstance(column, Real) or (column.decimals, column.step) != (None, None)


def _fitting(scale: Scale, column: Column | None) -> Scale:
    """The scale, or one with the next finer unit that leaves a value between the bounds."""
    assert isinstance(column, Numeric)
    for finer in [own for own in STEPS[scale.kind] if own < scale.step]:
        if has_values(scale, column):
            break
        scale = replace(scale, step=finer)
    return scale


def _spelled_scale(discovery: Discovery, draft: ColumnDraft) -> Scale:
    """The draft's scale, but for its century and for a step that is not declared."""
    assert isinstance(draft.column, Numeric)
    scale = declared_scale(draft.column, draft.storage)
    if scale.format:
        return scale
    if scale.is_temporal and _is_brief(draft, Form.DATE if scale.is_date else Form.TIME):
        brief = replace(scale, format=BRIEF_FORMATS[scale.kind])
        finest = finest_step(BRIEF_FORMATS[scale.kind])
        if not _has_unit(draft.column, scale):
            return replace(brief, step=finest)
        if scale.unit >= finest:
            return brief
    if scale.kind == "time":
        return scale
    is_zoned = draft.votes is not None and Forms.totals(draft.votes, Spelling.ZONED)[Form.DATE]
    return replace(
        scale,
        convention=elect_convention(discovery, draft, scale.is_date),
        zone="UTC" if is_zoned and scale.is_date else scale.zone,
    )


def _is_brief(draft: ColumnDraft, form: Form) -> bool:
    """Whether dates are written without days, or times without seconds."""
    if draft.votes is None:
        return False
    brief, written = (Forms.totals(draft.votes, own)[form] for own in (Spelling.BRIEF, 0))
    return bool(0 < brief == written)
