"""Refuses, before any charge, what the schema and the storage types already rule out."""

import pandas as pd

from hushtable.columns.conditions import Range, alternatives
from hushtable.columns.types import Numeric
from hushtable.discovery.questions import ColumnDraft
from hushtable.errors import LimitError, SchemaError
from hushtable.features.codec import Codec
from hushtable.features.scale import Scale
from hushtable.features.selection import check_condition, spans_of
from hushtable.schema import Categorical, Column, Datetime

# Each becomes an edge between bins.
MAX_ENDS = 10_000


def check_declared(drafts: list[ColumnDraft], is_pure: bool) -> None:
    for draft in drafts:
        kind, column = draft.storage.kind, draft.public_column
        holds_dates = kind in ("date", "timestamp")
        is_mismatched = isinstance(column, Numeric) and holds_dates != isinstance(column, Datetime)
        if is_mismatched and not draft.is_written:
            raise SchemaError(
                f"column {draft.name!r} is stored as {kind} but declared "
                f"{type(column).__name__}: change the declaration, or convert the column"
            )
        if is_pure:
            check_labels(draft.name, Categorical() if column is None and kind == "text" else column)
        try:
            _check_conditions(draft, column)
            if column is None or isinstance(column, Numeric):
                _check_ends(draft)
        except SchemaError as error:
            raise SchemaError(f"in a condition on column {draft.name!r}, {error}") from None


def _check_conditions(draft: ColumnDraft, column: Column | None) -> None:
    for condition in draft.conditions:
        if isinstance(column, Numeric):
            spans_of(Scale("datetime" if isinstance(column, Datetime) else "real"), condition)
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
