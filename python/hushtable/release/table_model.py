"""The model of one table's rows, and the one place where rows are drawn."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hushtable.base.arrays import Integers
from hushtable.errors import OptionError
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.features.codec import Codec, Drawn
from hushtable.features.feature import Feature
from hushtable.features.quantities import Quantity
from hushtable.features.selection import Selection
from hushtable.release.derivation import Derivation
from hushtable.release.proposal import Proposal
from hushtable.release.rejection import redraw_broken
from hushtable.release.retrying import FLAWED, SOUND, UNMET, Graded, improve
from hushtable.schema.rules import Constraint, Rule, by_kind

# Of this many rows that meet a condition once derived, all but this share were drawn in the codes
# that the condition is widened to.
_WIDENING_ROWS, _LEFT_OUT = 50_000, 0.01


@dataclass(frozen=True, eq=False)
class TableModel:
    features: tuple[Feature, ...]  # the blend's columns
    blend: Blend
    rows: float  # the noisy count
    measurements: tuple[Measurement, ...]
    rules: tuple[Rule, ...] = ()  # declared
    parent: int | None = None
    found: tuple[Rule, ...] = ()  # these give way to given values and to declared rules

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def codecs(self) -> list[Codec]:
        return [feature.codec for feature in self.features]

    @cached_property
    def places(self) -> dict[Quantity, int]:
        return {feature.quantity: place for place, feature in enumerate(self.features)}

    @cached_property
    def derivation(self) -> Derivation:
        return Derivation(self.features)

    @property
    def is_plain(self) -> bool:
        """Whether its rows are just the blend's."""
        return not (self.rules or self.found or self.derivation.steps)

    def _constraints_of(self, rules: Sequence[Rule]) -> list[Constraint]:
        constraints: list[Constraint] = []
        for kind, own in by_kind(rules):
            constraints += kind.constraints(own, self.features, self.blend, constraints)
        return constraints

    @cached_property
    def _proposal(self) -> Proposal:
        # What a found rule determines is left to its feature.
        exclusions = [rule for rule in self.found if not rule.determined]
        declared, found = map(self._constraints_of, (self.rules, exclusions))
        return Proposal(self.blend, self.derivation, self.codecs, declared, found)

    def draw(
        self,
        rows: int,
        rng: np.random.Generator,
        fixed: Mapping[int, Drawn],
        conditions: Mapping[int, Selection],
        is_balanced: bool = True,
    ) -> list[Drawn]:
        """Rows that have the `fixed` values, meet the conditions and obey the rules."""
        fixed = {**fixed, **self.derivation.implied(fixed)} if fixed else fixed
        derived = {c: own for c, own in conditions.items() if c in self.derivation.written}
        wider = {**conditions, **{c: self._widened(c, own) for c, own in derived.items()}}

        def draw(tries: Integers | None, pinned: Collection[int] = ()) -> Graded:
            given = fixed if tries is None else {c: own.take(tries) for c, own in fixed.items()}
            *drawn, flaws = self._obeying(
                replace(self._proposal, pinned=frozenset(pinned)),
                rows if tries is None else len(tries),
                rng,
                given,
                conditions if pinned else wider,
                is_balanced and tries is None,
            )
            grades = np.where(flaws.codes, np.int8(FLAWED), np.int8(SOUND))
            for column, selection in derived.items():
                grades[~selection.holds(drawn[column])] = UNMET
            return drawn, grades

        drawn, grades = graded = draw(None)
        improve(graded, np.flatnonzero(grades < SOUND), draw)
        # A condition too narrow to be met by chance is met first, and the sources made to fit it.
        improve(graded, np.flatnonzero(grades == UNMET), lambda tries: draw(tries, derived))
        return drawn

    def _obeying(
        self,
        plain: Proposal,
        rows: int,
        rng: np.random.Generator,
        fixed: Mapping[int, Drawn],
        conditions: Mapping[int, Selection],
        is_balanced: bool,
    ) -> list[Drawn]:
        try:
            drawn = plain.draw(rows, rng, fixed, conditions, is_balanced)
        except OptionError:
            if self.is_plain:
                raise
            # Only what the rules forbid is out of the question.
            plain = replace(plain, blend=self.blend.smoothed())
            drawn = plain.draw(rows, rng, fixed, conditions)
        if plain.constraints:
            redraw_broken(drawn, plain, rng, fixed, conditions)
        return drawn

    def _widened(self, column: int, selection: Selection) -> Selection:
        """Deriving a column moves its values, so rows are drawn from all the codes that can end up
        meeting the condition. Drawing only those that meet it would thin out its edges."""
        before, after = self._before_and_after[column]
        counts = np.bincount(before[selection.holds(after)], minlength=self.codecs[column].size)
        rarest = np.argsort(counts)
        is_used = selection.chances > 0
        is_used[rarest[np.cumsum(counts[rarest]) > _LEFT_OUT * counts.sum()]] = True
        return Selection.of_codes(self.codecs[column], is_used)

    @cached_property
    def _before_and_after(self) -> dict[int, tuple[Integers, Drawn]]:
        """Some rows of each derived column: its drawn codes, and its final values."""
        rng, written = np.random.default_rng(0), self.derivation.written
        codes = self.blend.sample(_WIDENING_ROWS, rng, {}, {}, is_balanced=False)
        pairs = zip(self.codecs, codes, strict=True)
        drawn = [codec.drawn(own, int(rng.integers(2**62))) for codec, own in pairs]
        self.derivation.apply(drawn, (), rng)
        return {column: (codes[column].astype(np.int64), drawn[column]) for column in written}
