"""`Ordered`: one column is never above another."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hushtable.base.arrays import Booleans, Floats, Marginal
from hushtable.columns.types import Categorical, Column, Datetime, Numeric
from hushtable.errors import SchemaError
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.features.codec import Codec, Drawn
from hushtable.features.derived import Gap, SavedDerived
from hushtable.features.feature import Feature
from hushtable.features.formula import quoted
from hushtable.schema.rules.base import MOST_HINT_CELLS, BaseRule, Constraint, pair_table

_FEWEST_BINS = 48
# A column is not derived from one this many times as wide, which would smear it.
_MOST_WIDTH_RATIO = 2


class Ordered(BaseRule, frozen=True):
    """In every synthetic row that has both, `first` is never above `second`.

    The fit models the gap between them, so a short stay remains short.

    Args:
        first: A column of numbers or of dates.
        second: Another of the same kind.
        strict: Whether they may not be equal either.

    Example:
        >>> ht.Ordered("admitted", "discharged").columns
        ('admitted', 'discharged')
    """

    first: str
    second: str
    strict: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return self.first, self.second

    @property
    def words(self) -> str:
        return f"{self.first} {'<' if self.strict else '≤'} {self.second}"

    def derived(self, features: Mapping[str, Feature], free: Collection[str]) -> list[SavedDerived]:
        """The gap, unless the bins already decide the order."""
        first, second = (features[name].codec.bins for name in self.columns)
        if not (first and second) or first.scale.zone != second.scale.zone:
            return []
        (low, high), (other_low, other_high) = (
            own.scale.values(own.borders[[0, -1]]) for own in (first, second)
        )
        if high <= other_low or other_high <= low or (first.are_points and second.are_points):
            return []
        widths = {self.first: high - low, self.second: other_high - other_low}
        gaps: list[SavedDerived] = [
            Gap(column, quoted(source), wraps=False)
            for source, column in (self.columns, self.columns[::-1])
            if column in free and widths[source] <= _MOST_WIDTH_RATIO * widths[column]
        ]
        return gaps[:1]

    def check_types(self, columns: Iterable[Column | None]) -> None:
        known = [column for column in columns if column is not None]
        are_dates = {isinstance(column, Datetime) for column in known}
        if len(are_dates) > 1 or not all(isinstance(column, Numeric) for column in known):
            raise SchemaError(
                f"{self!r} needs two columns of numbers, or two of dates: declare them"
            )

    def check_features(self, features: Sequence[Feature]) -> list[str]:
        own = [features[place] for place in self.places(features)]
        # A column that is always missing has no type to speak of.
        if all(feature.codec.size > feature.codec.missing for feature in own):
            self.check_types(
                feature.column if feature.codec.bins else Categorical() for feature in own
            )
        return []

    @classmethod
    def known_zeros(
        cls, rules: Sequence[Self], features: Sequence[Feature], sigma: float
    ) -> list[Measurement]:
        found = []
        for columns in (rule.places(features) for rule in rules):
            first, second = (features[column].codec.bins for column in columns)
            sizes = [features[column].codec.size for column in columns]
            # Bins on different clocks cannot be compared.
            if not (first and second) or first.scale.zone != second.scale.zone:
                continue
            if math.prod(sizes) <= MOST_HINT_CELLS:
                lows = first.scale.values(first.borders[:-1])
                ends = second.scale.values(second.borders[1:])
                sigmas = np.full(sizes, np.inf)
                sigmas[: len(first), : len(second)][np.greater_equal.outer(lows, ends)] = sigma
                found.append(Measurement.of(columns, np.zeros(sigmas.size), sigmas.ravel()))
        return found

    @classmethod
    def constraints(
        cls,
        rules: Sequence[Self],
        features: Sequence[Feature],
        blend: Blend,
        earlier: Sequence[Constraint],
    ) -> list[Constraint]:
        codecs = [feature.codec for feature in features]
        return [Order(rule.places(features), codecs, rule.strict) for rule in rules]


@dataclass(frozen=True, eq=False)
class Order(Constraint):
    columns: Marginal
    codecs: Sequence[Codec]
    is_strict: bool

    def holds(self, drawn: Sequence[Drawn]) -> Booleans:
        first, second = (self.codecs[c].comparable(drawn[c]) for c in self.columns)
        return ~(first >= second if self.is_strict else first > second)

    def cuts(self, column: int, codecs: Sequence[Codec]) -> Floats:
        """Around the ends of the other column's bins."""
        own, other = codecs[column].bins, codecs[sum(self.columns) - column].bins
        if not (own and other):
            return np.zeros(0)
        (lows, ends), scale = other.extents(), own.scale
        values = other.scale.comparable(np.r_[lows, other.scale.before(ends)])
        ticks = scale.ticks(values).clip(*scale.limits)
        # Less the offset of this column's time zone.
        ticks = scale.ticks(values + scale.values(ticks) - scale.comparable(ticks))
        # A chain of values within one bin is seldom in order, so a few wide bins are divided too.
        inner = np.linspace(*own.extents(), _FEWEST_BINS // len(own) + 1).ravel()
        return np.concatenate([ticks, scale.after(ticks), np.floor(inner) if scale.step else inner])

    def flagged(self, blend: Blend, codecs: Sequence[Codec]) -> Blend:
        table = pair_table(codecs, self.columns)
        first, second = (codecs[column].bins for column in self.columns)
        if first and second:
            lows = first.scale.comparable(first.extents()[0])
            highs = second.scale.comparable(second.scale.before(second.extents()[1]))
            compare = np.less if self.is_strict else np.less_equal
            table[: len(first), : len(second)] = compare.outer(lows, highs)
        return blend.with_flags([(self.columns, table)])
