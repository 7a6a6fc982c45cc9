"""Rules as tests of drawn rows, and as tables of the codes that can pass those tests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

import numpy as np

from hushtable.base.arrays import Booleans, Floats, Marginal
from hushtable.errors import LimitError
from hushtable.estimation.blend import Blend
from hushtable.features.codec import Codec, Drawn
from hushtable.features.recoding import owners, recoded
from hushtable.features.selection import Selection
from hushtable.release.fixing import MOST_PAIR_CELLS, Fixing

_FEWEST_BINS = 48


class Constraint(Protocol):
    @property
    def columns(self) -> Marginal: ...

    def holds(self, drawn: Sequence[Drawn]) -> Booleans: ...

    def cuts(self, column: int, codecs: Sequence[Codec]) -> Floats:
        """Where to split a numeric column's bins, so that its codes nearly decide the test."""

    def flagged(self, blend: Blend, codecs: Sequence[Codec]) -> Blend:
        """With more columns, of which the last is 1 where codes of `codecs` can pass the test."""


@dataclass(frozen=True, eq=False)
class Exclusions:
    """The `Forbidden` rules over one set of columns."""

    columns: Marginal
    rules: list[list[Selection]]

    def holds(self, drawn: Sequence[Drawn]) -> Booleans:
        is_met = np.ones(len(drawn[0].codes), bool)
        for rule in self.rules:
            pairs = zip(self.columns, rule, strict=True)
            is_met &= ~np.all([selection.holds(drawn[c]) for c, selection in pairs], axis=0)
        return is_met

    def cuts(self, column: int, codecs: Sequence[Codec]) -> Floats:
        place = self.columns.index(column)
        return np.ravel([span for rule in self.rules for span in rule[place].spans])

    def legal(self, codecs: Sequence[Codec]) -> Booleans:
        """Which cells over these columns no rule wholly forbids."""
        table = np.ones([codecs[column].size for column in self.columns], bool)
        for rule in self.rules:
            table[np.ix_(*self._covered(rule, codecs))] = False
        return table

    def _covered(self, rule: list[Selection], codecs: Sequence[Codec]) -> list[Booleans]:
        return [own.on(codecs[c]).covered for c, own in zip(self.columns, rule, strict=True)]

    def flagged(self, blend: Blend, codecs: Sequence[Codec]) -> Blend:
        if math.prod(codecs[column].size for column in self.columns) <= MOST_PAIR_CELLS // 4:
            return blend.with_flags([(self.columns, self.legal(codecs))])
        # Too wide for one table, so each flag says that a rule has been escaped by some column
        # so far, and another that all rules so far have been.
        flags: list[tuple[Marginal, Booleans]] = []
        either, both = np.logical_or.outer, np.array([[False, False], [False, True]])
        for rule in self.rules:
            earlier = blend.width + len(flags) - 1
            first, *rest = zip(self.columns, self._covered(rule, codecs), strict=True)
            flags.append(((first[0],), ~first[1]))
            for column, covered in rest:
                flags.append(((blend.width + len(flags) - 1, column), either([0, 1], ~covered)))
            if earlier >= blend.width:
                flags.append(((earlier, blend.width + len(flags) - 1), both))
        return blend.with_flags(flags)


@dataclass(frozen=True, eq=False)
class Order:
    columns: Marginal
    codecs: Sequence[Codec]

    def holds(self, drawn: Sequence[Drawn]) -> Booleans:
        first, second = (self.codecs[c].comparable(drawn[c]) for c in self.columns)
        return ~(first > second)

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
        table = _pairs(codecs, self.columns)
        first, second = (codecs[column].bins for column in self.columns)
        if first and second:
            lows = first.scale.comparable(first.extents()[0])
            highs = second.scale.comparable(second.scale.before(second.extents()[1]))
            table[: len(first), : len(second)] = np.less_equal.outer(lows, highs)
        return blend.with_flags([(self.columns, table)])


@dataclass(frozen=True, eq=False)
class Agreement:
    fixing: Fixing
    codecs: Sequence[Codec]

    @property
    def columns(self) -> Marginal:
        return self.fixing.by, self.fixing.column

    def holds(self, drawn: Sequence[Drawn]) -> Booleans:
        return self.fixing.holds(drawn)

    def cuts(self, column: int, codecs: Sequence[Codec]) -> Floats:
        return np.zeros(0)

    def flagged(self, blend: Blend, codecs: Sequence[Codec]) -> Blend:
        (by, column), table = self.columns, _pairs(codecs, self.columns)
        named = owners(codecs[by], self.codecs[by])[: codecs[by].other_class]
        values = recoded(self.fixing.values.take(named), self.codecs[column], codecs[column])
        table[: len(named)] = np.equal.outer(values.codes, np.arange(table.shape[1]))
        return blend.with_flags([(self.columns, table)])


def legal_pairs(
    exclusions: Sequence[Exclusions], codecs: Sequence[Codec], pair: Marginal
) -> Floats | None:
    """Which pairs of codes the rules on those two columns alone allow; None if pairs are many."""
    shape = [codecs[column].size for column in pair]
    if math.prod(shape) > MOST_PAIR_CELLS:
        return None
    tables = []
    for own in exclusions:
        if own.columns == pair[1:] or set(own.columns) == set(pair):
            tables.append(own.legal(codecs) if own.columns == pair else own.legal(codecs).T)
    return reduce(np.multiply, tables, np.ones(shape))


def _pairs(codecs: Sequence[Codec], columns: Marginal) -> Booleans:
    shape = [codecs[column].size for column in columns]
    if math.prod(shape) > MOST_PAIR_CELLS:
        raise LimitError("a rule ties two columns with too many codes")
    return np.ones(shape, bool)
