"""Chooses each undeclared column's type by a noisy vote of its cells."""

import re
from collections.abc import Iterable

from hushtable.base.arrays import Floats
from hushtable.discovery.declared import check_labels
from hushtable.discovery.labels import look_for_labels
from hushtable.discovery.packed import find_packed
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.estimation.measurement import NoiseScale
from hushtable.features.bucketizers import Forms
from hushtable.features.cells import Form, Spelling
from hushtable.schema import Boolean, Categorical, Column, Datetime, Identifier, Integer, Real, Time

FIRST_VOTE_PRICE, _SECOND_VOTE_PRICE = SETTINGS.vote_prices
CODE_NAME = re.compile(r"(?i)code|diag|icd|zip")
KEY_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|no|nr|nbr|number|index|uuid|serial)$|^(id[^a-z]|unnamed|column_1$))"
    r"|[a-z]I[dD]$"
)


def find_types(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    """The columns that vote have had their first vote."""
    undeclared = [draft for draft in drafts if draft.column is None]
    vote(discovery, [draft for draft in drafts if _is_unsure(discovery, draft)], _SECOND_VOTE_PRICE)
    for draft in undeclared:
        draft.column = draft.public_column or elect(draft)
        if draft.votes is not None:
            draft.forms = Forms.totals(draft.votes)
        if draft.is_key:
            draft.column = Identifier(isinstance(draft.column, Integer | Real))
    undeclared = [draft for draft in undeclared if not draft.is_key]
    find_packed(discovery, undeclared)
    _find_identifiers(discovery, undeclared)
    _find_code_lists(discovery, undeclared)
    for draft in drafts:
        is_empty = draft.forms is not None and not draft.forms[Form.NOT_AVAILABLE :].any()
        if discovery.curator.is_pure and not is_empty:
            check_labels(draft.name, draft.column)
        if isinstance(draft.column, Identifier) and draft.column.integer is None:
            draft.column = Identifier(draft.storage.kind in ("untyped", "integer", "real"))


def has_a_vote(draft: ColumnDraft) -> bool:
    """Declared numbers and dates that are written as text vote too, on their spelling alone."""
    column = draft.public_column
    is_spelled = isinstance(column, Integer | Real) and draft.conventions[0] is None
    is_spelled |= isinstance(column, Datetime | Time) and column.format is None
    return draft.is_written and (column is None or is_spelled)


def vote(discovery: Discovery, drafts: list[ColumnDraft], price: float) -> None:
    seen = {draft: draft.tally for draft in drafts if draft.tally is not None}
    bucketizers = dict.fromkeys(drafts, Forms())
    for draft, counts, noise in discovery.ask_again(bucketizers, price, "types", seen):
        # There are many classes, and one that noise lifts can change the type.
        is_winner = counts >= max(counts.max(), noise.threshold(SETTINGS.clear_z))
        is_clear = is_winner | (counts > noise.threshold(SETTINGS.sure_z))
        draft.tally, draft.votes = seen[draft], counts * is_clear


def noise_on_votes(discovery: Discovery, draft: ColumnDraft) -> NoiseScale:
    assert draft.tally is not None
    return draft.tally.noise_scale(discovery.curator.is_pure)


def _is_unsure(discovery: Discovery, draft: ColumnDraft) -> bool:
    if draft.tally is None or draft.votes is None:
        return False
    noise, rows = noise_on_votes(discovery, draft), discovery.total.rows
    allowance = max(SETTINGS.notable_share * rows, noise.threshold(SETTINGS.hint_z))
    lacks_quorum = rows - draft.votes.sum() > allowance
    is_near = noise.between(draft.tally.counts, SETTINGS.near_vote_z, SETTINGS.sure_z)
    return bool(not draft.votes.any() or lacks_quorum or is_near.any())


def elect(draft: ColumnDraft) -> Column:
    """The type that an undeclared column's votes point to."""
    assert draft.votes is not None and draft.tally is not None
    forms, tally = Forms.totals(draft.votes), draft.tally
    numbers, dates = forms[Form.INTEGER] + forms[Form.DECIMAL], forms[Form.DATE]
    # Beside codes such as 2012-13, 2011-12 is a season and not a month.
    if forms[Form.CODE] or draft.storage.category:
        dates -= Forms.totals(draft.votes, Spelling.BRIEF)[Form.DATE]
    if dates > max(numbers, forms[Form.CODE]):
        return Datetime()
    if draft.storage.category:
        return Categorical()
    # Likewise, beside 1:80, 1:40 is a ratio.
    if forms[Form.TIME] > max(numbers, forms[Form.PROSE]) and not forms[Form.CODE]:
        return Time()
    # Among codes, 7 is one more code. Among words, it is a number and the words are its markers.
    is_padded = Forms.totals(draft.votes, Spelling.CODE_LIKE)[Form.CODE] > 0
    # Where the name says so, a hint of codes is enough.
    codes, variance = (Forms.totals(own)[Form.CODE] for own in (tally.counts, tally.variance))
    is_hinted = forms[Form.CODE] or codes > SETTINGS.hint_z * variance**0.5
    is_coded = is_padded or (is_hinted and CODE_NAME.search(draft.name))
    rivals = max(forms[Form.PROSE], SETTINGS.numbers_per_code * forms[Form.CODE])
    if numbers > rivals and not is_coded:
        return Real() if forms[Form.DECIMAL] else Integer()
    # As labels, true and false keep their spelling.
    is_boolean = forms[Form.BOOLEAN] and not forms[Form.INTEGER :].any()
    return Boolean() if is_boolean and draft.storage.kind != "text" else Categorical()


def _find_code_lists(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    """Numbers beside a few codes, and very long ones, may be amounts or codes themselves. Their
    common values tell which."""
    doubtful = [
        draft
        for draft in drafts
        if isinstance(draft.column, Integer | Real)
        and draft.votes is not None
        and (Forms.totals(draft.votes)[Form.CODE] or _long_numbers(draft.votes))
    ]
    if discovery.curator.is_pure:
        return
    look_for_labels(discovery, doubtful)
    for draft in doubtful:
        assert draft.votes is not None
        covered = sum(count for count, _ in draft.labels.values())
        if _are_scattered(draft.labels) or 0 < _long_numbers(draft.votes) < 2 * covered:
            draft.column = Categorical()
        else:
            draft.labels = {}


def _long_numbers(votes: Floats) -> float:
    return float(Forms.totals(votes, Spelling.CODE_LIKE)[Form.INTEGER : Form.DATE].sum())


def _are_scattered(labels: Iterable[str]) -> bool:
    """Common amounts are round, or lie side by side. Common codes are neither."""
    whole = {int(label) for label in labels if re.fullmatch(r"-?[0-9]{1,30}", label)}
    scattered = sum(n % 5 != 0 and not whole & {n - 1, n + 1} for n in whole)
    return scattered >= max(SETTINGS.min_scattered, len(whole) / 3)


def _find_identifiers(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    """A key is nearly all different, and is made of codes or named like one. Amounts can be all
    different too, so numbers need the name."""

    def is_suspect(draft: ColumnDraft) -> bool:
        if isinstance(draft.column, Categorical) and draft.forms is not None:
            return bool(draft.forms.argmax() == Form.CODE or KEY_NAME.search(draft.name))
        is_long = draft.votes is not None and _long_numbers(draft.votes) > 0
        return (is_long or isinstance(draft.column, Integer)) and bool(KEY_NAME.search(draft.name))

    if not (suspects := [draft for draft in drafts if not draft.is_needed and is_suspect(draft)]):
        return
    cost, rows = discovery.cost(SETTINGS.key_price, len(suspects)), discovery.total.rows
    counts, sigma = discovery.curator.distinct({d.quantity: None for d in suspects}, rows, cost)
    least, nearly_all = (share * rows for share in SETTINGS.key_shares)
    unique = max(nearly_all - SETTINGS.clear_z * sigma, least, SETTINGS.likely_z * sigma)
    many = max(SETTINGS.repeated_key_share * rows, SETTINGS.sure_z * sigma)
    for draft, distinct in zip(suspects, counts, strict=True):
        if distinct > unique:
            draft.column = Identifier(isinstance(draft.column, Integer))
            discovery.notes.append(
                f"Column {draft.name!r} looks like a key, so it gets fresh keys."
            )
        elif KEY_NAME.search(draft.name) and distinct > many:
            discovery.notes.append(
                f"Column {draft.name!r} looks like a key that repeats. If it identifies a person, "
                "pass it as person=, or their rows are protected only one at a time."
            )
