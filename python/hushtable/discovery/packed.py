"""Finds the columns of digits that are dates or times of day, by two noisy votes."""

import numpy as np

from hushtable.base.arrays import Floats, Integers
from hushtable.columns.packed import SENTINELS
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.estimation.measurement import NoiseScale
from hushtable.features.bucketizers import Forms
from hushtable.features.cells import Cells, Form, Spelling
from hushtable.features.packings import PackedAs, Packings
from hushtable.schema import Categorical, Datetime, Integer, Real, Time


def find_packed(discovery: Discovery, undeclared: list[ColumnDraft]) -> None:
    """A cheap look at every column of digits names a form, and a closer one at a few tests it."""
    candidates = dict.fromkeys(filter(_has_digits, undeclared), Packings())
    suspects = {}
    for draft, counts, noise in discovery.glance(candidates, SETTINGS.glance_prices[0], "types"):
        if form := _proposed(counts, discovery.total.rows, noise):
            suspects[draft] = PackedAs(form)
    found = {
        draft: _column(discovery, draft, suspects[draft].form, counts, noise)
        for draft, counts, noise in discovery.ask(suspects, SETTINGS.proof_price, "types")
        if _is_confirmed(suspects[draft].form, counts, noise)
    }
    # Columns that a rule compares stay numbers together, since 1405 is no longer 1405 as a time.
    while lone := [draft for draft in found if not _suits_peers(draft, found)]:
        del found[lone[0]]
    for draft, column in found.items():
        draft.column = column


def packed_form(cells: Cells, rows: Integers) -> str | None:
    """The same decision from exact counts, for the tools that are not private."""
    exact, first = NoiseScale(0, False), Packings()
    counts = np.bincount(first.classify(cells), rows, first.classes).astype(float)
    if not (form := _proposed(counts, counts.sum(), exact)):
        return None
    second = PackedAs(form)
    counts = np.bincount(second.classify(cells), rows, second.classes).astype(float)
    return form if _is_confirmed(form, counts, exact) else None


def _has_digits(draft: ColumnDraft) -> bool:
    if (
        draft.is_in_formula
        or draft.storage.category
        or draft.storage.form in ("duration", "int8", "uint8")
    ):
        return False
    if draft.votes is None:
        return isinstance(draft.column, Integer | Real)
    # Leading zeros make labels of 0517 and 1405.
    codes, padded = (Forms.totals(draft.votes, own)[Form.CODE] for own in (0, Spelling.CODE_LIKE))
    is_padded = isinstance(draft.column, Categorical) and 0 < padded == codes
    return is_padded or isinstance(draft.column, Integer)


def _proposed(counts: Floats, rows: float, noise: NoiseScale) -> str | None:
    *by_form, other, silent = counts
    best, voters = int(np.argmax(by_form)), rows - silent
    is_most = by_form[best] > max(voters / 2, noise.threshold(SETTINGS.likely_z))
    has_strays = other > SETTINGS.glance_strays * voters + noise.threshold(SETTINGS.hint_z)
    return Packings.forms[best] if is_most and not has_strays else None


def _is_confirmed(form: str, counts: Floats, noise: NoiseScale) -> bool:
    spread, strays = counts[: PackedAs.parts].reshape(-1, 2), counts[PackedAs.parts]
    if form.startswith("%Y"):
        spread = spread[:1, :1]
    rows = spread.sum()
    allowed = max(noise.threshold(SETTINGS.likely_z), SETTINGS.packed_strays * rows)
    if strays > min(allowed, SETTINGS.glance_strays * rows):
        return False
    # Ages, years and multiples of 50 all pass for times, but not for times all round the clock.
    return all(
        sums.min()
        > max(share * rows, noise.threshold(SETTINGS.likely_z) * (spread.size / len(sums)) ** 0.5)
        for sums, share in zip((spread.sum(1), spread.sum(0)), SETTINGS.clock_shares, strict=True)
    )


def _column(
    discovery: Discovery, draft: ColumnDraft, form: str, counts: Floats, noise: NoiseScale
) -> Datetime | Time:
    is_common = counts[PackedAs.parts + 1 : -1] > noise.threshold(SETTINGS.clear_z)
    markers = [str(own) for own, is_used in zip(SENTINELS, is_common, strict=True) if is_used]
    if form.startswith("%Y"):
        return Datetime(markers=markers or None, format=form)
    is_padded = False
    if draft.tally is not None:
        padded = Forms.totals(draft.tally.counts, Spelling.CODE_LIKE)[Form.CODE]
        is_padded = padded > draft.tally.noise_scale(discovery.curator.is_pure).threshold(
            SETTINGS.probable_z
        )
    return Time(markers=markers or None, format=form.replace("%-", "%") if is_padded else form)


def _suits_peers(draft: ColumnDraft, found: dict[ColumnDraft, Datetime | Time]) -> bool:
    return all(type(found.get(peer, peer.column)) is type(found[draft]) for peer in draft.peers)
