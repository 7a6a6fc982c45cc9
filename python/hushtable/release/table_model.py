"""The model of one table's rows, and the one place where rows are drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hushtable.errors import OptionError
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.features.codec import Codec, Drawn
from hushtable.features.feature import Feature
from hushtable.features.quantities import Quantity
from hushtable.features.selection import Selection
from hushtable.release.proposal import Proposal
from hushtable.release.rejection import redraw_broken
from hushtable.schema.rules import Constraint, Rule, by_kind


@dataclass(frozen=True, eq=False)
class TableModel:
    features: tuple[Feature, ...]  # the blend's columns
    blend: Blend
    rows: float  # the noisy count
    measurements: tuple[Measurement, ...]
    rules: tuple[Rule, ...] = ()
    parent: int | None = None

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
    def _constraints(self) -> list[Constraint]:
        constraints: list[Constraint] = []
        for kind, rules in by_kind(self.rules):
            constraints += kind.constraints(rules, self.features, self.blend, constraints)
        return constraints

    def draw(
        self,
        rows: int,
        rng: np.random.Generator,
        fixed: Mapping[int, Drawn],
        conditions: Mapping[int, Selection],
        is_balanced: bool = True,
    ) -> list[Drawn]:
        """Rows that have the `fixed` values, meet the conditions and obey the rules."""
        plain = Proposal(self.blend, self.features, self.codecs, self._constraints)
        try:
            drawn = plain.draw(rows, rng, fixed, conditions, is_balanced)
        except OptionError:
            if not self.rules:
                raise
            # Only what the rules forbid is out of the question.
            plain = replace(plain, blend=self.blend.smoothed())
            drawn = plain.draw(rows, rng, fixed, conditions)
        if self.rules:
            redraw_broken(drawn, plain, rng, fixed, conditions)
        return drawn
