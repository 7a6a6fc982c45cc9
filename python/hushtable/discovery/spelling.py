"""How a column's numbers or dates are written: the decimal mark, the order and the century."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import cast

import numpy as np
from msgspec.structs import replace

from hushtable.base.arrays import Booleans
from hushtable.columns.moments import moment
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.discovery.types import noise_on_votes
from hushtable.errors import InputError
from hushtable.features.bucketizers import Forms, Intervals
from hushtable.features.cells import Form, Spelling
from hushtable.features.scale import Convention, Scale
from hushtable.schema import Datetime


class Doubt(InputError):
    """Noisy counts show cells that can be read in two ways."""


def _are_spelled(is_date: bool) -> Booleans:
    """Which classes of `Forms` are read differently under different conventions."""
    forms, spellings = Forms.pairs.T
    return np.asarray((forms == (Form.DATE if is_date else Form.DECIMAL)) & (spellings % 8 > 0))


def _allowed(draft: ColumnDraft, is_date: bool) -> set[int] | None:
    """The conventions that can read all of a column's common spellings. None if it has none."""
    if draft.votes is None:
        return None
    spellings = Forms.pairs[_are_spelled(is_date) & (draft.votes > 0), 1]
    if not len(spellings):
        return None
    return {own for own in range(3) if (spellings & (1 << own)).all()}


def share_conventions(drafts: Sequence[ColumnDraft], has_semicolons: bool) -> None:
    """A column that shows its convention speaks for those of its table that do not."""
    allowed = [[_allowed(draft, is_date) or () for draft in drafts] for is_date in (False, True)]
    numbers, dates = (frozenset(min(own) for own in each if len(own) == 1) for each in allowed)
    for draft in drafts:
        # Semicolons are how a file makes room for decimal commas.
        draft.usual = numbers or frozenset({0, 1} if has_semicolons else ()), dates


def may_be_doubtful(discovery: Discovery, draft: ColumnDraft) -> bool:
    """Whether a closer look could show, or settle, cells that can be read in two ways."""
    assert draft.tally is not None and draft.votes is not None
    is_hinted = draft.tally.counts > noise_on_votes(discovery, draft).threshold(SETTINGS.part_z)
    for is_date in (False, True):
        own = _are_spelled(is_date)
        if draft.conventions[is_date] is None and (
            _convention(discovery, draft, is_date) is None
            or (own & is_hinted & (draft.votes == 0)).any()
        ):
            return True
    return False


def elect_convention(discovery: Discovery, draft: ColumnDraft, is_date: bool) -> Convention:
    if (convention := _convention(discovery, draft, is_date)) is not None:
        return cast(Convention, convention)
    assert draft.votes is not None
    threshold = noise_on_votes(discovery, draft).threshold(SETTINGS.doubt_z)
    if draft.votes[_are_spelled(is_date)].max() < threshold:
        return 0
    if not is_date:
        doubt = "a point or a comma marks decimals: pass decimal=',' or '.' (--decimal)"
    else:
        other = "year" if _allowed(draft, is_date) == {1, 2} else "month"
        doubt = (
            f"the day or the {other} comes first: pass day_first=True or False "
            f"(--day-first, --{other}-first)"
        )
    raise Doubt(f"in column {draft.name!r} it is unclear whether {doubt}")


def _convention(discovery: Discovery, draft: ColumnDraft, is_date: bool) -> int | None:
    allowed, usual = _allowed(draft, is_date), draft.usual[is_date]
    if (is_second := draft.conventions[is_date]) is not None:
        is_year_first = is_date and allowed is not None and allowed - {1} == {2}
        return 1 if is_second else 2 if is_year_first else 0
    if allowed is None:
        return min(usual, default=0)
    for candidates in (allowed, allowed & usual):
        if len(candidates) == 1:
            return min(candidates)
    assert draft.votes is not None
    likely = Forms.totals(draft.votes, Spelling.LIKELY_FIRST)[Form.DECIMAL]
    if is_date or usual or likely < draft.votes[_are_spelled(is_date)].sum():
        return None
    # 980 beside 1.250 is in thousands. Were it not, a tenth would be as short as 1.25.
    has_integers = Forms.totals(draft.votes)[Form.INTEGER] > 0
    would_show = likely / 10 > SETTINGS.ample_z * noise_on_votes(discovery, draft).sigma
    return None if has_integers and would_show else 0


def find_centuries(
    discovery: Discovery, scales: Mapping[ColumnDraft, Scale]
) -> dict[ColumnDraft, Scale]:
    """The scales of written dates, with the last year that two digits can stand for.

    Declared bounds settle it. Otherwise dates lie in the past, unless noisy counts show that they
    run on from the present, or lie just ahead, and then stop.
    """
    this_year = date.today().year
    written = {d: scale for d, scale in scales.items() if _has_century(d, scale)}
    last_years = dict.fromkeys(written, this_year + 1)
    spans, years = SETTINGS.future_spans
    ends = this_year + years * np.arange(-1, spans + 1)
    edges = (ends + 1 - 1970).astype("datetime64[Y]").astype("datetime64[s]").astype(float)
    bucketizers = {
        draft: Intervals(
            replace(scale, step=1, offset=0, last_year=int(ends[-1])), edges, (-np.inf, np.inf)
        )
        for draft, scale in written.items()
        if scale.has_short_years
        or (draft.votes is not None and Forms.totals(draft.votes, Spelling.SHORT_YEAR).any())
    }
    for draft, counts, noise in discovery.ask(bucketizers, SETTINGS.spelling_price, "types"):
        is_used = counts[:-1] > noise.threshold(SETTINGS.likely_z)
        is_just_ahead = is_used[1] and not is_used[3:].any()
        if not is_used[-1] and (is_used[0] or is_just_ahead):
            last_years[draft] = int(ends[np.argmin(is_used[1:]) + 2])
    return {
        draft: replace(scale, last_year=_within_bounds(last_years[draft], draft))
        for draft, scale in written.items()
    }


def _has_century(draft: ColumnDraft, scale: Scale) -> bool:
    return scale.has_short_years or (scale.is_date and draft.is_written)


def _within_bounds(last_year: int, draft: ColumnDraft) -> int:
    """The nearest century that holds the declared years. Any room to spare lies on both sides."""
    assert isinstance(draft.column, Datetime)
    bounds = draft.column.low, draft.column.high
    low, high = (None if bound is None else moment(bound).year for bound in bounds)
    if low is not None and high is not None and high - low < 100:
        last_year = high + (99 - high + low) // 2
    else:
        last_year = min(max(last_year, (low or 0) + 99), high or last_year + 100)
    return min(max(last_year, 100), 9_999)
