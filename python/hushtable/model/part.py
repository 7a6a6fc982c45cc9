"""The model of one table's rows, and the one place where rows are drawn and rules enforced."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hushtable.arrays import Booleans
from hushtable.encoding.codec import Codec, Drawn
from hushtable.encoding.field import Field
from hushtable.encoding.selection import Selection
from hushtable.errors import OptionError
from hushtable.measurement import Measurement
from hushtable.model.blend import Blend
from hushtable.options import position
from hushtable.schema import Forbidden, Ordered, Rule
from hushtable.schema.schema import fixing_order

_MOST_ATTEMPTS = 60
_ATTEMPT_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Part:
    """`fields` are the blend's columns. A child table's last ones are inherited from its parent."""

    fields: tuple[Field, ...]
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
        drawn = self._propose(rows, rng, fixed, conditions, is_balanced)
        if not self.rules:
            return drawn
        broken = np.flatnonzero(~self._are_valid(drawn, conditions))
        for attempt in range(_MOST_ATTEMPTS):
            if not len(broken):
                return drawn
            # The rows that keep failing get more and more tries at a time.
            tries = np.repeat(broken, max(1, min(2**attempt, _ATTEMPT_ROWS // len(broken))))
            given = {column: values.take(tries) for column, values in fixed.items()}
            again = self._propose(len(tries), rng, given, conditions, False)
            valid = np.flatnonzero(self._are_valid(again, conditions))
            if not len(valid) and attempt > _MOST_ATTEMPTS / 4:
                break
            mended, firsts = np.unique(tries[valid], return_index=True)
            for column, new in zip(drawn, again, strict=True):
                column.put(mended, new.take(valid[firsts]))
            broken = np.setdiff1d(broken, mended, assume_unique=True)
        if len(broken):
            raise OptionError(
                "the schema's rules leave no rows that meet the given values and each other"
            )
        return drawn

    def _propose(
        self,
        rows: int,
        rng: np.random.Generator,
        fixed: Mapping[int, Drawn],
        conditions: Mapping[int, Selection],
        is_balanced: bool,
    ) -> list[Drawn]:
        given = {column: values.codes for column, values in fixed.items()}
        chances = {column: selection.chances for column, selection in conditions.items()}
        drawn = []
        for column, codes in enumerate(self.blend.sample(rows, rng, given, chances, is_balanced)):
            spans = conditions[column].spans if column in conditions else None
            if column in fixed:
                drawn.append(fixed[column].take(np.arange(rows)))
            else:
                drawn.append(self.codecs[column].drawn(codes, int(rng.integers(2**62)), spans))
        for by, column, values in self._fixings:
            if column not in fixed:
                drawn[column] = values.take(drawn[by].codes)
        return drawn

    def _indices(self, rule: Rule) -> list[int]:
        return [position(name, self.names, "a rule") for name in rule.columns]

    @cached_property
    def _fixings(self) -> list[tuple[int, int, Drawn]]:
        """For each `FixedBy` rule, the likeliest value for each code of its `by`."""
        fixings = []
        for by, column in map(self._indices, fixing_order(self.rules)):
            shares = self.blend.marginal([by, column]).reshape(self.codecs[by].size, -1)
            fixings.append(
                (by, column, self.codecs[column].drawn(shares.argmax(axis=1).astype(np.uint16), 0))
            )
        return fixings

    def _are_valid(self, drawn: list[Drawn], conditions: Mapping[int, Selection]) -> Booleans:
        is_valid = np.ones(len(drawn[0].codes), bool)
        for by, column, values in self._fixings:
            # Its value was overwritten, or given: either may go against the other demands.
            is_valid &= drawn[column].codes == values.codes[drawn[by].codes]
            if column in conditions:
                is_valid &= conditions[column].holds(drawn[column])
        for rule in self.rules:
            columns = self._indices(rule)
            if isinstance(rule, Forbidden):
                pairs = zip(columns, rule.when.values(), strict=True)
                is_valid &= ~np.all(
                    [Selection.of(self.codecs[c], on).holds(drawn[c]) for c, on in pairs], axis=0
                )
            elif isinstance(rule, Ordered):
                first, second = (
                    self.codecs[column].comparable(drawn[column]) for column in columns
                )
                is_valid &= ~(first > second)
        return is_valid
