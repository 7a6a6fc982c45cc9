"""Refuses, before any charge, what the schema and the storage types already rule out."""

import pandas as pd

from hushtable.columns.conditions import Range, alternatives
from hushtable.columns.formats import codes_of, digit_count
from hushtable.columns.types import GRAIN_SECONDS, Numeric, finest_step
from hushtable.discovery.questions import ColumnDraft
from hushtable.errors import LimitError, SchemaError
from hushtable.features.codec import Codec
from hushtable.features.scale import DECIMAL_STEPS, Scale
from hushtable.features.selection import check_condition, spans_of
from hushtable.io.storage import Storage
from hushtable.schema import Categorical, Column, Datetime, Integer, Real, Time

# Each becomes an edge between bins.
MAX_ENDS = 10_000


def check_declared(drafts: list[ColumnDraft], is_pure: bool) -> None:
    for draft in drafts:
        kind, column = draft.storage.kind, draft.public_column
        if isinstance(column, Numeric) and not (draft.is_written or _suits(column, draft.storage)):
            raise SchemaError(
                f"column {draft.name!r} is stored as {kind} but declared "
                f"{type(column).__name__}: change the declaration, or convert the column"
                + " (for digits such as 20240131 or 1405, give a format)"
                * (isinstance(column, Datetime | Time) and kind in ("integer", "real"))
            )
        if isinstance(column, Numeric):
            _check_bounds(draft, column)
        if is_pure:
            check_labels(draft.name, Categorical() if column is None and kind == "text" else column)
        try:
            _check_conditions(draft, column)
            if column is None or isinstance(column, Numeric):
                _check_ends(draft)
        except SchemaError as error:
            raise SchemaError(f"in a condition on column {draft.name!r}, {error}") from None


def declared_scale(column: Numeric, storage: Storage) -> Scale:
    """The scale as far as it is public. A step that is left to a vote is the finest possible."""
    step, offset = column.step or 1, column.offset or 0
    if isinstance(column, Integer):
        return Scale("integer", step, offset=offset)
    if isinstance(column, Real):
        unit = 0 if column.decimals is None else DECIMAL_STEPS[column.decimals]
        return Scale("real", column.step or unit, offset=offset)
    # A column that is stored as dates or times has no spelling.
    form = None if _is_temporal(storage) else column.format
    finest = finest_step(column.format or "%f")
    unit = GRAIN_SECONDS[column.grain] if column.grain else finest
    step, offset = round(step * unit, 6), round(offset * unit, 6)
    return Scale(
        "time" if isinstance(column, Time) else "datetime",
        step,
        zone="UTC" if "z" in codes_of(form or "") else storage.zone,
        offset=offset,
        format=form,
        as_numbers=storage.kind in ("integer", "real"),
    )


def has_values(scale: Scale, column: Numeric) -> bool:
    """Whether any tick lies between the column's bounds."""
    (start, end), (least, most) = scale.span(column.low, column.high), scale.limits
    return max(start, least) < end and start <= most


def _is_temporal(storage: Storage) -> bool:
    return storage.kind in ("date", "timestamp") or storage.form in ("time", "duration")


def _suits(column: Numeric, storage: Storage) -> bool:
    """Whether a storage type other than text can hold a column."""
    if storage.kind in ("date", "timestamp"):
        return isinstance(column, Datetime)
    if isinstance(column, Integer | Real):
        return True
    if _is_temporal(storage):
        return isinstance(column, Time)
    return storage.kind != "boolean" and digit_count(column.format or "") > 0


def _check_bounds(draft: ColumnDraft, column: Numeric) -> None:
    """Without a step or a format, a finer unit makes room between the bounds."""
    scale = declared_scale(column, draft.storage)
    if (column.step or scale.format or scale.kind == "time") and not has_values(scale, column):
        raise SchemaError(f"column {draft.name!r} can have no value within its bounds: widen them")


def _check_conditions(draft: ColumnDraft, column: Column | None) -> None:
    for condition in draft.conditions:
        if isinstance(column, Numeric):
            spans_of(declared_scale(column, draft.storage), condition)
        elif isinstance(column, Categorical) and column.labels:
            check_condition(Codec(labels=tuple(column.labels)), condition)


def _check_ends(draft: ColumnDraft) -> None:
    lows, highs = set(), set()
    for option in alternatives(draft.conditions):
        if isinstance(option, Range | pd.Interval):
            low, high = (
                vars(option).values() if isinstance(option, Range) else (option.left, option.right)
            )
        elif isinstance(option, str) and not option.lstrip("+-.")[:1].isdigit():
            continue
        else:
            low = high = option
        lows.add(low)
        highs.add(high)
    if len(lows - {None}) + len(highs - {None}) > MAX_ENDS:
        raise LimitError(
            f"the conditions on column {draft.name!r} have more than {MAX_ENDS:,} different ends: "
            "join some ranges, or declare the column as ht.Categorical"
        )


def check_labels(name: str, column: Column | None) -> None:
    """With δ=0 no label can be released, so all must be declared."""
    if isinstance(column, Categorical) and column.labels is None:
        raise SchemaError(
            f"with delta=0 the labels of column {name!r} cannot be discovered: declare the "
            "column, as in ht.Categorical(['a', 'b']), or allow a small delta such as 1e-9"
        )
