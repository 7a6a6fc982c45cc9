"""The model of one table's rows, and the one place where rows are drawn and rules enforced."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hushtable.base.arrays import Booleans, Marginal
from hushtable.base.options import position
from hushtable.errors import LimitError, OptionError
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.features.codec import Codec, Drawn
from hushtable.features.feature import Feature
from hushtable.features.recoding import with_ticks
from hushtable.features.selection import Selection
from hushtable.release.constraints import Agreement, Constraint, Exclusions, Order, legal_pairs
from hushtable.release.fixing import Fixing
from hushtable.release.proposal import Proposal
from hushtable.schema import Forbidden, Ordered, Rule
from hushtable.schema.schema import fixing_order

_MOST_BARREN_ATTEMPTS = 16
_ATTEMPT_ROWS = 20_000
# Of at least this many tries, under the first share is slow, and under the second is hopeless.
_JUDGED_ROWS = 1_000
_POOR_YIELD, _HOPELESS_YIELD = 0.1, 0.002


@dataclass(frozen=True, eq=False)
class TableModel:
    """`fields` are the blend's columns. A child table's last ones are inherited from its parent."""

    fields: tuple[Feature, ...]
    blend: Blend
    rows: float  # the noisy count
    measurements: tuple[Measurement, ...]
    rules: tuple[Rule, ...] = ()
    parent: int | None = None
    count: int = 0  # the parent's column that says how many rows it has here
    inherited: tuple[int, ...] = ()  # the parent's columns that are repeated here

    @cached_property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @cached_property
    def codecs(self) -> list[Codec]:
        return [field.codec for field in self.fields]

    def draw(
        self,
        rows: int,
        rng: np.random.Generator,
        fixed: Mapping[int, Drawn],
        conditions: Mapping[int, Selection],
        is_balanced: bool = True,
    ) -> list[Drawn]:
        """Rows that have the `fixed` values, meet the conditions and obey the rules."""
        plain = Proposal(self.blend, self.fields, self.codecs, self._fixings)
        try:
            drawn = plain.draw(rows, rng, fixed, conditions, is_balanced)
        except OptionError:
            if not self.rules:
                raise
            # Only what the rules forbid is out of the question.
            plain = replace(plain, blend=self.blend.smoothed())
            drawn = plain.draw(rows, rng, fixed, conditions)
        if self.rules:
            self._mend(drawn, plain, rng, fixed, conditions)
        return drawn

    def _mend(
        self,
        drawn: list[Drawn],
        plain: Proposal,
        rng: np.random.Generator,
        fixed: Mapping[int, Drawn],
        conditions: Mapping[int, Selection],
    ) -> None:
        """Draw the rows that break a rule again. If few tries succeed, the rules most often broken
        are built into the draw, so that more succeed, with the same distribution."""
        ruled = {column for constraint in self._constraints for column in constraint.columns}
        for place in ruled:
            drawn[place] = with_ticks(drawn[place], self.codecs[place])
        broken = np.flatnonzero(~self._judged(drawn, conditions)[0])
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
                again[place] = with_ticks(again[place], self.codecs[place])
            is_valid, faults = self._judged(again, conditions)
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
        self, drawn: list[Drawn], conditions: Mapping[int, Selection]
    ) -> tuple[Booleans, dict[Constraint, int]]:
        """Which rows are valid, and how many break each constraint."""
        is_valid, faults = np.ones(len(drawn[0].codes), bool), {}
        for constraint in self._constraints:
            is_met = constraint.holds(drawn)
            is_valid &= is_met
            faults[constraint] = len(is_met) - int(is_met.sum())
        for column in {fixing.column for fixing in self._fixings} & set(conditions):
            # Its value within the bin was overwritten.
            is_valid &= conditions[column].holds(drawn[column])
        return is_valid, faults

    def _indices(self, rule: Rule) -> Marginal:
        return tuple(position(name, self.names, "a rule") for name in rule.columns)

    @cached_property
    def _exclusions(self) -> list[Exclusions]:
        groups: dict[Marginal, list[list[Selection]]] = {}
        for rule in self.rules:
            if isinstance(rule, Forbidden):
                when = dict(zip(self._indices(rule), rule.when.values(), strict=True))
                selections = [Selection.of(self.codecs[c], when[c]) for c in sorted(when)]
                groups.setdefault(tuple(sorted(when)), []).append(selections)
        return [Exclusions(*group) for group in groups.items()]

    @cached_property
    def _fixings(self) -> list[Fixing]:
        fixings = []
        for by, column in map(self._indices, fixing_order(self.rules)):
            legal = legal_pairs(self._exclusions, self.codecs, (by, column))
            fixings.append(Fixing.learned(self.blend, self.codecs, by, column, legal))
        return fixings

    @cached_property
    def _constraints(self) -> list[Constraint]:
        ordered = [self._indices(rule) for rule in self.rules if isinstance(rule, Ordered)]
        return [
            *self._exclusions,
            *(Order(columns, self.codecs) for columns in ordered),
            *(Agreement(fixing, self.codecs) for fixing in self._fixings),
        ]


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
