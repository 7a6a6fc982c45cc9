"""Hides the columns that derived features replace from the method, and puts them back after it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from hushtable import _core
from hushtable.base.arrays import Booleans, Codes, Floats, Integers
from hushtable.columns.types import Column, Numeric
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.features.codec import Drawn
from hushtable.features.derived import (
    Derived,
    Exceptions,
    Gap,
    LabelPlace,
    Phase,
    Ratio,
    SavedDerived,
)
from hushtable.features.derived.columns import Columns
from hushtable.features.derived.residuals import Residual
from hushtable.features.feature import Feature
from hushtable.methods import Task
from hushtable.methods.domain_compression import DomainCompression
from hushtable.privacy import Curator
from hushtable.release.table_model import TableModel
from hushtable.schema import Computed
from hushtable.search.context import merged_codes
from hushtable.search.features import Steps
from hushtable.search.settings import SETTINGS

_LEAST_TOP_CODE = 0.002  # the share of the rows in an end bin of one value, for it to be a limit
_SMOOTHING_ROWS = 1e-3


def replaced_columns(features: Sequence[Feature]) -> set[str]:
    steps = (own.quantity for own in features if isinstance(own.quantity, Derived))
    return {name for step in steps if step.replaces for name in step.writes}


def affordable_rows(rows: int, model: TableModel) -> int:
    return min(rows, SETTINGS.drawn_cells // len(model.features))


def compressed(
    curator: Curator, task: Task, features: Sequence[Feature], steps: Steps, cost: float
) -> DomainCompression:
    """With one code for each replaced column, and without the derived features' empty codes."""
    merges = [np.arange(size, dtype=np.uint16) for size in task.sizes]
    for place, is_empty in _empty_codes(curator, task, features, steps, cost).items():
        counts, precision = task.one_way[place].counts, task.one_way[place].precision
        known = Measurement.of((place,), counts * ~is_empty, precision**-0.5 * ~is_empty)
        task.one_way[place] = known
        merges[place][is_empty] = counts.argmax()
        merges[place] = np.unique(merges[place], return_inverse=True)[1].astype(np.uint16)
    replaced = replaced_columns(features)
    for place, own in enumerate(features):
        # Links to an ending are seldom asked about, and would cost the others their accuracy.
        is_ending = isinstance(own.quantity, Phase) and own.quantity.cycle == "round"
        if is_ending or own.name in replaced:
            merges[place] *= 0
    return DomainCompression(curator, task, merges)


def _empty_codes(
    curator: Curator, task: Task, features: Sequence[Feature], steps: Steps, cost: float
) -> dict[int, Booleans]:
    """Each feature's faint codes, if one count of them all together is still within the noise."""
    faint = {}
    for place, feature in enumerate(features):
        if isinstance(feature.quantity, SavedDerived):
            known = task.one_way[place]
            is_faint = known.counts < known.noise_scale(curator.is_pure).threshold(SETTINGS.clear_z)
            if isinstance(feature.quantity, Gap | Ratio | LabelPlace):
                is_faint[: feature.codec.bin_count] &= _is_off_side(feature, known.counts)
            rule = steps[feature.quantity]
            if isinstance(rule, Computed) and rule.share < SETTINGS.sure_exceptions:
                is_faint[: feature.codec.bin_count] = False
            if is_faint.any() and not is_faint.all():
                faint[place] = is_faint
    if not faint:
        return {}
    task.cost -= cost
    merges = [(own.astype(np.uint16),) for own in faint.values()]
    pooled = task.record(curator.measure(list(zip(faint)), cost, "counting each column", merges))
    empty = {}
    for (place, is_faint), own in zip(faint.items(), pooled, strict=True):
        first, noise = task.one_way[place], own.noise_scale(curator.is_pure)
        rows = first.counts[: features[place].codec.other_class].sum()
        # A weak count could hide many rows, so it must come out lower.
        is_weak = noise.threshold(SETTINGS.empty_z) > SETTINGS.weak_count[0] * rows
        is_formula = isinstance(features[place].quantity, Residual)
        z = SETTINGS.weak_count[1] if is_weak and not is_formula else SETTINGS.empty_z
        if own.counts[1] < noise.threshold(z):
            empty[place] = is_faint
    return empty


def _is_off_side(feature: Feature, counts: Floats) -> Booleans:
    """The bins of a gap that are not on the side of zero where most of it lies. Other faint bins
    are a tail, and stay."""
    assert feature.codec.bins is not None
    lows, ends = feature.codec.bins.extents()
    sides = lows > 0, ends <= 0
    usual = max(sides, key=lambda side: counts[: len(side)][side].sum())
    return np.asarray(~usual & isinstance(feature.quantity, Gap))


def completed(
    model: TableModel, declared: Mapping[str, Column | None], rng: np.random.Generator
) -> tuple[TableModel, Columns]:
    """With each replaced column drawn from a table over its sources, counted in the model's own
    rows. The formula still gives the values; the table lets `given=` and reports see the column.
    Also returns those rows."""
    steps = model.derivation.steps
    exact = {step.column for step in steps.values() if isinstance(step, Exceptions)}
    features = [
        _loosened(own, model, declared.get(own.name)) if own.name in exact else own
        for own in model.features
    ]
    trial = replace(model, features=tuple(features), rules=())
    rows = SETTINGS.drawn_rows * any(step.replaces for step in steps.values())
    drawn = trial.draw(affordable_rows(rows, model), rng, {}, {}, is_balanced=False)
    columns = model.derivation.columns(dict(enumerate(drawn)))
    blend, replaced = model.blend, list[int]()
    for place, step in steps.items():
        for name in step.writes if step.replaces else ():
            column = model.names.index(name)
            sources = [model.names.index(own) for own in step.sources[: SETTINGS.max_parents]]
            replaced.append(column)
            blend = _with_column(blend, model, drawn, [*sources, place], replaced)
            if name in exact:
                features[column] = _reaching(model.features[column], columns.ticks(name))
    return replace(model, features=tuple(features), blend=blend), columns


def _loosened(feature: Feature, model: TableModel, declared: Column | None) -> Feature:
    """A formula may reach past the bounds that were found, since a tail is too thin to find. It
    may not pass a declared bound, a top code, zero or the last date."""
    if not (bins := feature.codec.bins) or bins.scale.is_date:
        return feature
    # The first measurements are of each column alone.
    shares = model.measurements[model.names.index(feature.name)].counts[: len(bins)] / model.rows
    is_time, zero = bins.scale.kind == "time", bins.scale.tick_from(0)
    is_limit = bins.hold_one_value() & (shares > _LEAST_TOP_CODE) & (not is_time)
    low, high = bins.edges[0], bins.scale.before(bins.edges[-1])
    width, (least, most) = np.inf if is_time else high - low, bins.scale.limits
    if getattr(declared, "low", None) is None and not is_limit[0]:
        low = max(low - width, zero if low >= zero else least)
    if getattr(declared, "high", None) is None and not is_limit[-1]:
        high = min(high + width, max(high, zero) if high <= zero else most)
    return _reaching(feature, np.array([low, high]))


def _reaching(feature: Feature, ticks: Floats) -> Feature:
    """With bounds that hold these ticks."""
    column, bins = feature.column, feature.codec.bins
    if not (bins and isinstance(column, Numeric)) or np.isnan(ticks).all():
        return feature
    start, end = bins.scale.span(column.low, column.high)
    ends = np.array([np.nanmin(ticks), np.nanmax(ticks)])
    low, high = msgspec.structs.replace(bins.scale, format=None).shown(ends)
    column = msgspec.structs.replace(
        column,
        low=low if ends[0] < start else column.low,
        high=high if ends[1] >= end else column.high,
    )
    return msgspec.structs.replace(feature, column=column)


def _with_column(
    blend: Blend, model: TableModel, drawn: Sequence[Drawn], inputs: list[int], replaced: list[int]
) -> Blend:
    """The last of `replaced`, from as fine a table as leaves conditions on them all affordable."""
    counts = {c: np.bincount(drawn[c].codes, minlength=model.codecs[c].size) for c in inputs}
    counts = {column: own for column, own in counts.items() if np.count_nonzero(own) > 1}
    first = dict(list(counts.items())[:1])
    for some, room in [
        *((counts, SETTINGS.parent_cells >> own) for own in (0, 3, 6)),
        (first, 256),
    ]:
        parents = _merges(model, some, room)
        wider = blend.with_last(replaced[-1], parents, _table(model, drawn, parents, replaced[-1]))
        if wider.can_condition(replaced, SETTINGS.conditioned_cells):
            break
    return wider


def _merges(model: TableModel, counts: Mapping[int, Integers], room: float) -> dict[int, Codes]:
    """As many codes for each as make `room` cells in all. Those with few leave more to the rest."""
    merges = {}
    for done, column in enumerate(sorted(counts, key=lambda c: int(np.count_nonzero(counts[c])))):
        groups, own = max(int(room ** (1 / (len(counts) - done))), 2), counts[column]
        merge = merged_codes(own + np.float64(1e-9), model.codecs[column].bin_count, groups)
        # A merged code that no row has joins the one before it.
        merges[column] = (
            (np.cumsum(np.bincount(merge, own) > 0) - 1).clip(0).astype(np.uint16)[merge]
        )
        room /= int(merges[column].max()) + 1
    return merges


def _table(
    model: TableModel, drawn: Sequence[Drawn], parents: Mapping[int, Codes], column: int
) -> Floats:
    codes = np.array(
        [*(merge[drawn[own].codes] for own, merge in parents.items()), drawn[column].codes]
    )
    sizes = [*(int(merge.max()) + 1 for merge in parents.values()), model.codecs[column].size]
    counts = _core.count(codes, sizes, [range(len(sizes))]).reshape(-1, sizes[-1])
    return np.asarray(counts + _SMOOTHING_ROWS * (counts.sum(axis=0) + 0.1) / len(codes[0]))
