"""Chooses types, spellings, decimal places and grains by noisy votes."""

import re

import numpy as np
from msgspec.structs import replace

from hushtable.arrays import Floats
from hushtable.discovery.survey import Draft, Survey
from hushtable.encoding.ballots import Forms, Spellings, Steps
from hushtable.encoding.cells import Form, Spelling
from hushtable.encoding.scale import DAY, DECIMAL_STEPS, Scale
from hushtable.errors import InputError, SchemaError
from hushtable.measurement import Spread
from hushtable.schema import Boolean, Categorical, Column, Datetime, Identifier, Integer, Real
from hushtable.schema.columns import GRAIN_SECONDS, Numeric

_VOTE_PRICE = 0.03
_SECOND_VOTE_PRICE = 0.15
_Z = 4.0
_KEY_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|no|nr|nbr|number|index|uuid|serial)$|^(id[^a-z]|unnamed))|[a-z]I[dD]$"
)
_STORED_AS: dict[str, Column] = {
    "boolean": Boolean(),
    "integer": Integer(),
    "real": Real(),
    "date": Datetime(grain="day"),
    "timestamp": Datetime(),
}


def check_declared(drafts: list[Draft], is_pure: bool) -> None:
    """Refuse, before any charge, what public facts already rule out."""
    for draft in drafts:
        kind, column = draft.storage.kind, draft.column
        holds_dates = kind in ("date", "timestamp")
        is_typed = kind not in ("untyped", "text")
        if is_typed and isinstance(column, Numeric) and holds_dates != isinstance(column, Datetime):
            declared = type(column).__name__
            raise SchemaError(f"column {draft.name!r} is stored as {kind} but declared {declared}")
        if column is None and (kind == "text" or draft.storage.category):
            column = Categorical()
        if is_pure:
            _check_labels(draft.name, column)


def _check_labels(name: str, column: Column | None) -> None:
    if isinstance(column, Categorical) and column.labels is None:
        raise SchemaError(
            f"with delta=0 the labels of column {name!r} cannot be discovered: declare the "
            "column, as in ht.Categorical(['a', 'b']), or allow a small delta such as 1e-9"
        )


def find_types(survey: Survey, drafts: list[Draft]) -> None:
    undeclared = [draft for draft in drafts if draft.column is None]
    for draft in undeclared:
        is_category = draft.storage.category and draft.storage.kind in ("text", "integer", "real")
        draft.column = Categorical() if is_category else _STORED_AS.get(draft.storage.kind)
    voters = [draft for draft in undeclared if draft.column is None]
    for price in (_VOTE_PRICE, _SECOND_VOTE_PRICE):
        votes = survey.ask(dict.fromkeys(voters, Forms()), price, "types")
        for draft, counts, spread in votes:
            draft.forms = _clear(counts, spread)
            draft.column = _elect(draft.forms)
        voters = [
            draft for draft, counts, spread in votes if counts[Form.BOOLEAN :].max() < spread.bar(8)
        ]
    _find_identifiers(survey, undeclared)
    for draft in drafts:
        if survey.curator.is_pure and not _is_empty(draft):
            _check_labels(draft.name, draft.column)
        if isinstance(draft.column, Identifier) and draft.column.integer is None:
            draft.column = Identifier(draft.storage.kind in ("untyped", "integer", "real"))
    _find_scales(survey, [draft for draft in drafts if isinstance(draft.column, Numeric)])


def _is_empty(draft: Draft) -> bool:
    return draft.forms is not None and not draft.forms[Form.NOT_AVAILABLE :].any()


def _clear(counts: Floats, spread: Spread) -> Floats:
    """The counts that noise cannot explain, and zero for the rest."""
    return np.where(counts > spread.bar(_Z), counts, 0)


def _elect(forms: Floats) -> Column:
    numbers, dates = forms[Form.INTEGER] + forms[Form.DECIMAL], forms[Form.DATE]
    if dates > max(numbers, forms[Form.CODE]):
        return Datetime()
    # Among codes, 7 is one more code. Among words, it is a number and the words are its markers.
    if numbers > forms[Form.PROSE] and not forms[Form.CODE]:
        return Real() if forms[Form.DECIMAL] else Integer()
    return Boolean() if forms[Form.BOOLEAN] and not forms[Form.INTEGER :].any() else Categorical()


def _find_identifiers(survey: Survey, drafts: list[Draft]) -> None:
    """A key is nearly all different, and is made of codes or named like one. Amounts can be all
    different too, so numbers need the name."""

    def is_suspect(draft: Draft) -> bool:
        if isinstance(draft.column, Categorical) and draft.forms is not None:
            return bool(draft.forms.argmax() == Form.CODE or _KEY_NAME.search(draft.name))
        return isinstance(draft.column, Integer) and bool(_KEY_NAME.search(draft.name))

    if not (suspects := [draft for draft in drafts if not draft.is_needed and is_suspect(draft)]):
        return
    cost, rows = survey.cost(_VOTE_PRICE * 2, len(suspects)), survey.total.rows
    counts, sigma = survey.curator.distinct([draft.index for draft in suspects], rows, cost)
    for draft, distinct in zip(suspects, counts, strict=True):
        if distinct > max(0.9 * rows - 4 * sigma, 0.5 * rows, 3 * sigma):
            draft.column = Identifier(isinstance(draft.column, Integer))
            survey.notes.append(f"Column {draft.name!r} looks like a key, so it gets fresh keys.")


def _find_scales(survey: Survey, drafts: list[Draft]) -> None:
    for draft in drafts:
        is_date = isinstance(draft.column, Datetime)
        kind = "datetime" if is_date else "real" if isinstance(draft.column, Real) else "integer"
        convention = 1 if draft.conventions[is_date] else 0
        draft.scale = Scale(kind, 1, convention, draft.storage.zone)  # type: ignore[arg-type]
    written = [
        d
        for d in drafts
        if d.storage.kind in ("untyped", "text") and not isinstance(d.column, Integer)
    ]
    for draft, counts, spread in survey.ask(
        dict.fromkeys(written, Spellings()), _VOTE_PRICE * 2, "types"
    ):
        _settle_spelling(draft, _clear(counts, spread))

    ballots = {
        draft: Steps(draft.scale.is_date, draft.scale.convention)
        for draft in drafts
        if draft.scale and _declared_step(draft.column) is None
    }
    steps = {}
    for draft, counts, spread in survey.ask(ballots, _VOTE_PRICE, "types"):
        clear = np.flatnonzero(_clear(counts[:-1], spread))
        unknown = 1 if ballots[draft].is_date else 0
        steps[draft] = ballots[draft].steps[clear[-1]] if len(clear) else unknown
    for draft in drafts:
        assert draft.scale is not None
        step = _fitting_step(draft, steps.get(draft, _declared_step(draft.column) or 0))
        draft.scale = replace(draft.scale, step=step)


def _declared_step(column: Column | None) -> float | None:
    if isinstance(column, Datetime):
        return None if column.grain is None else GRAIN_SECONDS[column.grain]
    if isinstance(column, Real):
        return None if column.decimals is None else DECIMAL_STEPS[column.decimals]
    return 1


def _fitting_step(draft: Draft, step: float) -> float:
    """`step`, or the next finer one that leaves a value between the declared bounds."""
    assert draft.scale is not None and isinstance(draft.column, Numeric)
    for finer in Steps(draft.scale.is_date, 0).steps:
        if finer <= step:
            start, end = replace(draft.scale, step=finer).span(draft.column.low, draft.column.high)
            if start < end:
                return finer
    return DAY


def _settle_spelling(draft: Draft, counts: Floats) -> None:
    assert draft.scale is not None
    is_date = draft.scale.is_date
    if counts[Spelling.ZONED]:
        draft.scale = replace(draft.scale, zone="UTC")
    if draft.conventions[is_date] is not None:
        return
    first, second = counts[Spelling.ONLY_FIRST], counts[Spelling.ONLY_SECOND]
    if (first and second) or (counts[Spelling.AMBIGUOUS] and not (first or second)):
        question, options = (
            (
                "the day or the month comes first",
                "day_first=True or False (--day-first, --month-first)",
            )
            if is_date
            else ("a comma marks decimals or thousands", "decimal=',' or '.' (--decimal)")
        )
        raise InputError(
            f"in column {draft.name!r} it is unclear whether {question}: pass {options}"
        )
    draft.scale = replace(draft.scale, convention=1 if second else 0)
