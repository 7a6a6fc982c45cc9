"""`FixedBy`: one value of a column for each bin or label of another, learned from the model."""

import graphlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hushtable.base.arrays import Booleans, Codes, Floats, Marginal
from hushtable.errors import SchemaError
from hushtable.estimation.blend import Blend
from hushtable.features.codec import Codec, Drawn
from hushtable.features.feature import Feature
from hushtable.features.recoding import owners, recoded, with_ticks
from hushtable.schema.rules.base import (
    MOST_PAIR_CELLS,
    BaseRule,
    Constraint,
    pair_table,
)


class FixedBy(BaseRule, frozen=True, tag="fixed_by"):
    """Synthetic rows that agree on `by` agree on `column`. The mapping is learned.

    Args:
        column: The column whose value follows.
        by: The column that fixes it. Where that is missing or `(other)`, `column` is free.

    Example:
        >>> ht.FixedBy("region", by="town").columns
        ('town', 'region')
    """

    column: str
    by: str

    @property
    def columns(self) -> tuple[str, ...]:
        return self.by, self.column

    @property
    def determined(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def words(self) -> str:
        return f"{self.column} is fixed by {self.by}"

    @classmethod
    def check_together(cls, rules: Sequence[Self]) -> None:
        _in_order(rules)

    @classmethod
    def constraints(
        cls,
        rules: Sequence[Self],
        features: Sequence[Feature],
        blend: Blend,
        earlier: Sequence[Constraint],
    ) -> list[Constraint]:
        codecs = [feature.codec for feature in features]
        return [
            _learned(rule.places(features), codecs, blend, earlier) for rule in _in_order(rules)
        ]


def _in_order(rules: Sequence[FixedBy]) -> list[FixedBy]:
    """Each after the one that fixes its `by`."""
    by_column = {rule.column: rule for rule in rules}
    if len(by_column) < len(rules):
        raise SchemaError("a column can be fixed by only one other")
    try:
        graph = {rule.column: [rule.by] for rule in rules}
        order = list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        raise SchemaError(f"these columns fix each other: {', '.join(error.args[1])}") from None
    return [by_column[column] for column in order if column in by_column]


@dataclass(frozen=True, eq=False)
class Agreement(Constraint):
    columns: Marginal
    codecs: Sequence[Codec]
    # For the codes of `by` before the placeholder and missing, which stand for many values or none.
    values: Drawn
    # For each code of `by`. Drawing only rows that agree by themselves would favour the codes that
    # the model is surest of, and these undo that.
    odds: Floats

    @property
    def overwrites(self) -> Marginal:
        return self.columns[1:]

    def _applies(self, drawn: Sequence[Drawn]) -> Booleans:
        return drawn[self.columns[0]].codes < len(self.values.codes)

    def holds(self, drawn: Sequence[Drawn]) -> Booleans:
        rows, (by, column) = self._applies(drawn), (drawn[c].codes for c in self.columns)
        is_met = np.ones(len(by), bool)
        is_met[rows] = column[rows] == self.values.codes[by[rows]]
        return is_met

    def flagged(self, blend: Blend, codecs: Sequence[Codec]) -> Blend:
        (by, column), table = self.columns, pair_table(codecs, self.columns)
        named = owners(codecs[by], self.codecs[by])[: codecs[by].other_class]
        values = recoded(self.values.take(named), self.codecs[column], codecs[column])
        table[: len(named)] = np.equal.outer(values.codes, np.arange(table.shape[1]))
        return blend.with_flags([(self.columns, table)])

    def weights(self, asked: Collection[int], codecs: Sequence[Codec]) -> dict[int, Floats]:
        by, column = self.columns
        return {by: self.odds[owners(codecs[by], self.codecs[by])]} if column in asked else {}

    def impose(self, drawn: Sequence[Drawn], asked: Collection[int]) -> None:
        """Of a column that is asked for, only the values within the right bin are set."""
        by, column = self.columns
        rows = self._applies(drawn) & (self.holds(drawn) if column in asked else True)
        drawn[column].put(rows, self.values.take(drawn[by].codes[rows]))


def _learned(
    pair: Marginal, codecs: Sequence[Codec], blend: Blend, earlier: Sequence[Constraint]
) -> Agreement:
    by, column = pair
    named, odds = codecs[by].other_class, np.ones(codecs[by].size)
    if codecs[by].size * codecs[column].size > MOST_PAIR_CELLS:
        # No method measures so many pairs, so a draw for each code says all that is known.
        given = {by: np.arange(named, dtype=np.uint16)}
        codes = blend.smoothed().sample(named, np.random.default_rng(0), given, {}, False)[column]
        agreement = blend.marginal([column])[codes]
    else:
        legal = pair_table(codecs, pair)
        for constraint in earlier:
            legal &= constraint.legal_pairs(codecs, pair)
        joint = blend.marginal(pair).reshape(legal.shape)[:named] + 1e-30
        codes = _likeliest(joint * np.maximum(legal[:named], 1e-60))
        agreement = joint[np.arange(named), codes] / joint.sum(axis=1)
    odds[:named] = 1 / np.maximum(agreement, 1e-12)
    values = with_ticks(codecs[column].drawn(codes, 0), codecs[column])
    return Agreement(pair, codecs, values, odds)


def _likeliest(joint: Floats) -> Codes:
    """Each row's likeliest column. Rows that the model knows little about would all get the same
    one, so those are dealt out in the model's proportions."""
    codes, masses = joint.argmax(axis=1), joint.sum(axis=1)
    usual = joint.sum(axis=0)[codes] / masses.sum()
    unclear = np.flatnonzero(joint.max(axis=1) < masses * (1 + usual) / 2)
    owed = np.zeros(joint.shape[1])
    for row in unclear[np.argsort(-masses[unclear], kind="stable")]:
        owed += joint[row]
        codes[row] = np.where(joint[row] > 1e-6 * masses[row], owed, -np.inf).argmax()
        owed[codes[row]] -= masses[row]
    return np.asarray(codes, np.uint16)
