"""Rejection sampling: rows that break a rule are drawn again."""

from collections.abc import Mapping, Sequence

import numpy as np

from hushtable.base.arrays import Booleans
from hushtable.errors import LimitError, OptionError
from hushtable.features.codec import Drawn
from hushtable.features.recoding import with_ticks
from hushtable.features.selection import Selection
from hushtable.release.proposal import Proposal
from hushtable.schema.rules import Constraint

_MOST_BARREN_ATTEMPTS = 16
_ATTEMPT_ROWS = 20_000
# Of at least this many tries, under the first share is slow, and under the second is hopeless.
_JUDGED_ROWS = 1_000
_POOR_YIELD, _HOPELESS_YIELD = 0.1, 0.002


def redraw_broken(
    drawn: list[Drawn],
    plain: Proposal,
    rng: np.random.Generator,
    fixed: Mapping[int, Drawn],
    conditions: Mapping[int, Selection],
) -> None:
    """Draw the rows that break a rule again. If few tries succeed, the rules most often broken
    are built into the draw, so that more succeed, with the same distribution."""
    codecs = plain.codecs
    ruled = {column for constraint in plain.constraints for column in constraint.columns}
    for place in ruled:
        drawn[place] = with_ticks(drawn[place], codecs[place])
    broken = np.flatnonzero(~_judged(plain.constraints, drawn, conditions)[0])
    proposal, repeats, barren = plain, 1, 0
    built_in: list[Constraint] = []
    while len(broken):
        # The rows that keep failing get more and more tries at a time.
        repeats = max(1, min(2 * repeats, _ATTEMPT_ROWS // len(broken)))
        tries = np.repeat(broken, repeats)
        given = {column: values.take(tries) for column, values in fixed.items()}
        try:
            again = proposal.draw(len(tries), rng, given, conditions)
        except OptionError:
            raise _contradiction() from None
        for place in ruled:
            again[place] = with_ticks(again[place], codecs[place])
        is_valid, faults = _judged(plain.constraints, again, conditions)
        valid = np.flatnonzero(is_valid)
        mended, firsts = np.unique(tries[valid], return_index=True)
        for column, new in zip(drawn, again, strict=True):
            column.put(mended, new.take(valid[firsts]))
        broken = np.setdiff1d(broken, mended, assume_unique=True)
        if len(tries) < _JUDGED_ROWS or is_valid.mean() >= _POOR_YIELD or not len(broken):
            continue
        barren = 0 if len(valid) else barren + 1
        faults = {own: count for own, count in faults.items() if own not in built_in}
        if most := max(faults.values(), default=0):
            wider = [*built_in, *(own for own in faults if faults[own] > most / 2)]
            is_hopeless = bool(is_valid.mean() < _HOPELESS_YIELD)
            if guided := _guided(plain, wider, is_hopeless, given, conditions):
                proposal, built_in, barren = guided, wider, 0
            elif is_hopeless and barren > _MOST_BARREN_ATTEMPTS:
                raise LimitError(
                    "the schema's rules leave few rows or none, and tie too many columns "
                    "together to find one: drop some rules"
                )
        if barren > _MOST_BARREN_ATTEMPTS:
            raise _contradiction()


def _judged(
    constraints: Sequence[Constraint], drawn: list[Drawn], conditions: Mapping[int, Selection]
) -> tuple[Booleans, dict[Constraint, int]]:
    """Which rows are valid, and how many break each constraint."""
    is_valid, faults = np.ones(len(drawn[0].codes), bool), {}
    for constraint in constraints:
        is_met = constraint.holds(drawn)
        is_valid &= is_met
        faults[constraint] = len(is_met) - int(is_met.sum())
    for column in {column for own in constraints for column in own.overwrites} & set(conditions):
        # Its value within the bin was overwritten.
        is_valid &= conditions[column].holds(drawn[column])
    return is_valid, faults


def _guided(
    plain: Proposal,
    constraints: list[Constraint],
    may_loosen: bool,
    fixed: Mapping[int, Drawn],
    conditions: Mapping[int, Selection],
) -> Proposal | None:
    """A proposal with these constraints built in, if one fits in memory."""
    one = {column: values.take(slice(1)) for column, values in fixed.items()}
    for is_loose in (False, True)[: 1 + may_loosen]:
        try:
            guided = plain.guided(constraints, is_loose)
            guided.draw(1, np.random.default_rng(0), one, conditions)
        except LimitError:
            continue
        except OptionError:
            raise _contradiction() from None
        return guided
    return None


def _contradiction() -> OptionError:
    return OptionError("the schema's rules leave no rows that meet the given values and each other")
