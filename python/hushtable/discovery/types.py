"""Chooses each undeclared column's type by a noisy vote of its cells."""

import re

from hushtable.arrays import Floats
from hushtable.discovery.declared import check_labels
from hushtable.discovery.survey import Draft, Survey
from hushtable.encoding.ballots import Forms
from hushtable.encoding.cells import Form
from hushtable.measurement import Measurement
from hushtable.schema import Boolean, Categorical, Column, Datetime, Identifier, Integer, Real

_VOTE_PRICES = (0.025, 0.08)
_KEY_PRICE = 0.06
_MANY_KEYS = 0.05
_QUORUM = 0.75
KEY_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|no|nr|nbr|number|index|uuid|serial)$|^(id[^a-z]|unnamed|column_1$))"
    r"|[a-z]I[dD]$"
)


def find_types(survey: Survey, drafts: list[Draft]) -> None:
    undeclared = [draft for draft in drafts if draft.column is None]
    for draft in undeclared:
        draft.column = draft.public_column
    _vote(survey, drafts)
    _find_identifiers(survey, undeclared)
    for draft in drafts:
        is_empty = draft.forms is not None and not draft.forms[Form.NOT_AVAILABLE :].any()
        if survey.curator.is_pure and not is_empty:
            check_labels(draft.name, draft.column)
        if isinstance(draft.column, Identifier) and draft.column.integer is None:
            draft.column = Identifier(draft.storage.kind in ("untyped", "integer", "real"))


def _vote(survey: Survey, drafts: list[Draft]) -> None:
    """Declared reals and dates that are written as text vote too, on their spelling alone."""
    untyped = {draft for draft in drafts if draft.column is None}
    voters = [
        draft
        for draft in drafts
        if draft in untyped or (draft.is_written and isinstance(draft.column, Real | Datetime))
    ]
    seen: dict[Draft, Measurement] = {}
    for price in _VOTE_PRICES:
        votes = survey.ask_again(dict.fromkeys(voters, Forms()), price, "types", seen)
        voters = []
        for draft, counts, spread in votes:
            # There are many classes, and one that noise lifts can change the type.
            is_clear = (counts > spread.bar(5)) | (counts >= max(counts.max(), spread.bar(4)))
            clear = draft.votes = Forms.table(counts * is_clear)
            draft.noise = spread.sigma
            if draft in untyped:
                draft.forms = clear.sum(axis=1)
                draft.column = _elect(draft.forms, draft.storage.kind == "text")
            uncounted = survey.total.rows - clear.sum()
            lacks_quorum = uncounted > max((1 - _QUORUM) * survey.total.rows, spread.bar(2))
            if not clear.any() or lacks_quorum or (counts[~is_clear] > spread.bar(3.4)).any():
                voters.append(draft)


def _elect(forms: Floats, stays_text: bool) -> Column:
    numbers, dates = forms[Form.INTEGER] + forms[Form.DECIMAL], forms[Form.DATE]
    if dates > max(numbers, forms[Form.CODE]):
        return Datetime()
    # Among codes, 7 is one more code. Among words, it is a number and the words are its markers.
    if numbers > forms[Form.PROSE] and not forms[Form.CODE]:
        return Real() if forms[Form.DECIMAL] else Integer()
    # As labels, true and false keep their spelling.
    is_boolean = forms[Form.BOOLEAN] and not forms[Form.INTEGER :].any() and not stays_text
    return Boolean() if is_boolean else Categorical()


def _find_identifiers(survey: Survey, drafts: list[Draft]) -> None:
    """A key is nearly all different, and is made of codes or named like one. Amounts can be all
    different too, so numbers need the name."""

    def is_suspect(draft: Draft) -> bool:
        if isinstance(draft.column, Categorical) and draft.forms is not None:
            return bool(draft.forms.argmax() == Form.CODE or KEY_NAME.search(draft.name))
        return isinstance(draft.column, Integer) and bool(KEY_NAME.search(draft.name))

    if not (suspects := [draft for draft in drafts if not draft.is_needed and is_suspect(draft)]):
        return
    cost, rows = survey.cost(_KEY_PRICE, len(suspects)), survey.total.rows
    counts, sigma = survey.curator.distinct([draft.index for draft in suspects], rows, cost)
    for draft, distinct in zip(suspects, counts, strict=True):
        if distinct > max(0.9 * rows - 4 * sigma, 0.5 * rows, 3 * sigma):
            draft.column = Identifier(isinstance(draft.column, Integer))
            survey.notes.append(f"Column {draft.name!r} looks like a key, so it gets fresh keys.")
        elif KEY_NAME.search(draft.name) and distinct > max(_MANY_KEYS * rows, 5 * sigma):
            survey.notes.append(
                f"Column {draft.name!r} looks like a key that repeats. If it identifies a person, "
                "pass it as person=, or their rows are protected only one at a time."
            )
