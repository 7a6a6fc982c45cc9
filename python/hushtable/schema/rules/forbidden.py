"""`Forbidden`: a combination that no row has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from msgspec.structs import force_setattr

from hushtable.base.arrays import Booleans, Floats, Marginal
from hushtable.columns.conditions import as_data
from hushtable.errors import SchemaError
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.features.codec import Codec, Drawn
from hushtable.features.feature import Feature
from hushtable.features.selection import Selection, told_apart
from hushtable.schema.rules.base import MOST_HINT_CELLS, MOST_PAIR_CELLS, BaseRule, Constraint

_MOST_HINT_COLUMNS = 12


class Forbidden(BaseRule, frozen=True):
    """No synthetic row meets all these conditions.

    Args:
        when: Maps each column to a value, a list of values, or a `Range`. None is missing.

    Example:
        >>> ht.Forbidden({"age": ht.Range(high=14), "status": "married"}).columns
        ('age', 'status')
    """

    when: dict[str, Any]
    is_measured: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not isinstance(self.when, Mapping) or not self.when:
            raise SchemaError("a forbidden combination needs a condition for at least one column")
        force_setattr(self, "when", {str(name): as_data(on) for name, on in self.when.items()})

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.when)

    @property
    def conditions(self) -> Mapping[str, Any]:
        return self.when

    @property
    def words(self) -> str:
        each = (f"{name} {' or '.join(map(_words, own))}" for name, own in self.when.items())
        return f"no row has {', with '.join(each)}"

    def _selections(self, features: Sequence[Feature]) -> dict[int, Selection]:
        """In the table's order."""
        when = dict(zip(self.places(features), self.when.values(), strict=True))
        return {place: Selection.of(features[place].codec, when[place]) for place in sorted(when)}

    def check_features(self, features: Sequence[Feature]) -> list[str]:
        return [
            f"A rule's condition on {features[place].name!r} matches nothing in the model: check "
            "its spelling."
            for place, selection in self._selections(features).items()
            if not (selection.covered.any() or selection.chances.any())
        ]

    @classmethod
    def _grouped(cls, rules: Sequence[Self], features: Sequence[Feature]) -> list["Exclusions"]:
        groups: dict[Marginal, list[list[Selection]]] = {}
        for selections in (rule._selections(features) for rule in rules):
            groups.setdefault(tuple(selections), []).append(list(selections.values()))
        return [Exclusions(*group) for group in groups.items()]

    @classmethod
    def known_zeros(
        cls, rules: Sequence[Self], features: Sequence[Feature], sigma: float
    ) -> list[Measurement]:
        found = []
        for group in cls._grouped(rules, features):
            cells = math.prod(features[column].codec.size for column in group.columns)
            if cells <= MOST_HINT_CELLS and len(group.columns) <= _MOST_HINT_COLUMNS:
                covered = ([selection.covered for selection in rule] for rule in group.rules)
                if whole := [masks for masks in covered if all(mask.any() for mask in masks)]:
                    found.append(_zeros(group.columns, whole, sigma))
        return found

    @classmethod
    def constraints(
        cls,
        rules: Sequence[Self],
        features: Sequence[Feature],
        blend: Blend,
        earlier: Sequence[Constraint],
    ) -> list[Constraint]:
        return [*cls._grouped(rules, features)]


def _words(option: Any) -> str:
    """Of one alternative of a condition."""
    if not isinstance(option, dict):
        return repr(option)
    if "missing" in option:
        return "missing"
    return " ".join(f"{'from' if end == 'low' else 'up to'} {at}" for end, at in option.items())


def _zeros(columns: Marginal, rules: list[list[Booleans]], sigma: float) -> Measurement:
    """One table for all the rules on these columns, over the codes that they tell apart."""
    merges = tuple(map(told_apart, zip(*rules, strict=True)))
    sigmas = np.full([int(merge.max()) + 1 for merge in merges], np.inf)
    for masks in rules:
        sigmas[np.ix_(*(np.unique(m[mask]) for m, mask in zip(merges, masks, strict=True)))] = sigma
    return Measurement.of(columns, np.zeros(sigmas.size), sigmas.ravel(), merges)


@dataclass(frozen=True, eq=False)
class Exclusions(Constraint):
    """The `Forbidden` rules over one set of columns."""

    columns: Marginal
    rules: list[list[Selection]]

    def holds(self, drawn: Sequence[Drawn]) -> Booleans:
        is_met = np.ones(len(drawn[self.columns[0]].codes), bool)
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

    def legal_pairs(self, codecs: Sequence[Codec], pair: Marginal) -> Booleans | bool:
        if self.columns != pair[1:] and set(self.columns) != set(pair):
            return True
        return self.legal(codecs) if self.columns == pair else self.legal(codecs).T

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
