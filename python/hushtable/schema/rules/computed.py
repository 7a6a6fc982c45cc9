"""`Computed` and `Near`: a column follows a formula of others, exactly or roughly."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from msgspec.structs import force_setattr

from hushtable.base.arrays import Booleans, Marginal
from hushtable.columns.types import Categorical, Column, Identifier, Text, plain
from hushtable.errors import SchemaError
from hushtable.estimation.blend import Blend
from hushtable.features.codec import Codec, Drawn
from hushtable.features.derived import Exceptions, Gap, Ratio, SavedDerived
from hushtable.features.derived.columns import Columns
from hushtable.features.feature import Feature
from hushtable.features.formula import parse
from hushtable.schema.rules.base import BaseRule, Constraint

_SIGNS = {" * ": " × ", " - ": " − ", " ** 2": "²"}


class _FormulaRule(BaseRule, frozen=True):
    column: str
    formula: str
    is_measured: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        parse(self.formula)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, *parse(self.formula).columns

    @property
    def determined(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def _formula_words(self) -> str:
        # Quoted names match first, and stay as they are.
        pattern = "|".join(["'[^']*'", '"[^"]*"', *map(re.escape, _SIGNS)])
        return re.sub(pattern, lambda found: _SIGNS.get(found[0], found[0]), self.formula)

    def check_types(self, columns: Iterable[Column | None]) -> None:
        for name, column in zip(self.columns, columns, strict=True):
            labels = (column.labels or ()) if isinstance(column, Categorical) else ()
            if isinstance(column, Text | Identifier) or any(isinstance(x, str) for x in labels):
                raise SchemaError(f"{self!r} needs numbers or dates in {name!r}: declare its type")

    def check_features(self, features: Sequence[Feature]) -> list[str]:
        self.check_types(features[place].column for place in self.places(features))
        return []


class Computed(_FormulaRule, frozen=True):
    """Wherever the formula has a value, the column has that value, rounded to its own step.

    Args:
        column: The column whose value follows.
        formula: Arithmetic on other columns, such as "mass / height ** 2". Dates count in days.
            Put a name that has spaces or signs in quotes.
        share: Under 1, there are exceptions, and the fit learns how many and which.

    Example:
        >>> ht.Schema(rules=[ht.Computed("total", "price * count")])
        total = price × count in 100% of rows
    """

    share: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(share := plain(self.share), int | float) and 0 <= share <= 1):
            raise SchemaError(f"share must be from 0 to 1, not {share!r}")
        force_setattr(self, "share", float(share))

    @property
    def words(self) -> str:
        share = f"{self.share:.1%}" if 0.99 < self.share < 1 else f"{self.share:.0%}"
        return f"{self.column} = {self._formula_words} in {share} of rows"

    def derived(self, features: Mapping[str, Feature], free: Collection[str]) -> list[SavedDerived]:
        return [Exceptions(self.column, self.formula, self.share == 1)]

    @classmethod
    def constraints(
        cls,
        rules: Sequence[Self],
        features: Sequence[Feature],
        blend: Blend,
        earlier: Sequence[Constraint],
    ) -> list[Constraint]:
        codecs = {feature.name: feature.codec for feature in features}
        return [
            Equality(rule.places(features), Exceptions(rule.column, rule.formula), codecs)
            for rule in rules
            if rule.share == 1
        ]


@dataclass(frozen=True, eq=False)
class Equality(Constraint):
    """Its feature sets the column. This catches a result out of bounds, or a given value."""

    columns: Marginal
    formula: Exceptions
    codecs: Mapping[str, Codec]

    def holds(self, drawn: Sequence[Drawn]) -> Booleans:
        own = dict(zip(self.formula.columns, (drawn[c] for c in self.columns), strict=True))
        columns = Columns(self.codecs, own)
        lacks_value = np.isnan(columns.ticks(self.formula.column) + self.formula.guesses(columns))
        return lacks_value | self.formula.follows(columns)

    def flagged(self, blend: Blend, codecs: Sequence[Codec]) -> Blend:
        return blend.with_flags([(self.columns[:1], np.ones(codecs[self.columns[0]].size, bool))])


class Near(_FormulaRule, frozen=True):
    """The column is modelled by its gap from a formula, which keeps a small gap small.

    Args:
        column: A column of numbers or dates.
        formula: As in `Computed`. It may be just another column.
        ratio: Whether to model the column's ratio to the formula instead, as for a part of a whole.

    Example:
        >>> ht.Schema(rules=[ht.Near("tip", "bill", ratio=True)])
        tip is modelled as a ratio to bill
    """

    ratio: bool = False

    @property
    def words(self) -> str:
        relation = "a ratio to" if self.ratio else "a gap from"
        return f"{self.column} is modelled as {relation} {self._formula_words}"

    def derived(self, features: Mapping[str, Feature], free: Collection[str]) -> list[SavedDerived]:
        kind = Ratio if self.ratio else Gap
        return [kind(self.column, self.formula)] if features[self.column].codec.bins else []
