"""What every kind of rule does: it checks, measures and enforces itself."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from msgspec.structs import fields, force_setattr

from hushtable.base.arrays import Booleans, Floats, Marginal
from hushtable.base.options import position
from hushtable.columns.types import Column, Declared, plain
from hushtable.errors import LimitError, SchemaError
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.features.codec import Codec, Drawn
from hushtable.features.derived import SavedDerived
from hushtable.features.feature import Feature

MOST_HINT_CELLS = 100_000
MOST_PAIR_CELLS = 1 << 22


class Constraint:
    """Some rules in terms of one model's features: a test of drawn rows, and ways to pass it."""

    columns: Marginal

    @property
    def overwrites(self) -> Marginal:
        """The columns that `impose` sets."""
        return ()

    def holds(self, drawn: Sequence[Drawn]) -> Booleans:
        raise NotImplementedError

    def flagged(self, blend: Blend, codecs: Sequence[Codec]) -> Blend:
        """With more columns, of which the last is 1 where codes of `codecs` can pass the test."""
        raise NotImplementedError

    def cuts(self, column: int, codecs: Sequence[Codec]) -> Floats:
        """Where to split a numeric column's bins, so that its codes nearly decide the test."""
        return np.zeros(0)

    def legal_pairs(self, codecs: Sequence[Codec], pair: Marginal) -> Booleans | bool:
        """Which pairs of codes it allows, if it is about those columns alone."""
        return True

    def weights(self, asked: Collection[int], codecs: Sequence[Codec]) -> dict[int, Floats]:
        """For drawing other columns, where a value is asked of one that it would overwrite."""
        return {}

    def impose(self, drawn: Sequence[Drawn], asked: Collection[int]) -> None:
        """Make rows pass the test, where that needs no new draw."""


class BaseRule(Declared, frozen=True):
    """The class methods take all of a table's rules of one kind, which may share their work."""

    is_measured: ClassVar[bool] = True  # whether its columns are counted together before a fit

    def __post_init__(self) -> None:
        # A frame's columns may be named by numbers, but a schema file's are text.
        for field in fields(self):
            value = plain(getattr(self, field.name))
            if field.type is bool and not isinstance(value, bool):
                raise SchemaError(f"{field.name} must be True or False, not {value!r}")
            if field.type == tuple[str, ...]:
                is_list = isinstance(value, Iterable) and not isinstance(value, str)
                value = tuple(map(str, value if is_list else [value]))
            force_setattr(self, field.name, str(value) if field.type is str else value)

    @property
    def columns(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def words(self) -> str:
        raise NotImplementedError

    @property
    def conditions(self) -> Mapping[str, Any]:
        """By column. Their ends become edges of bins."""
        return {}

    @property
    def determined(self) -> tuple[str, ...]:
        """The columns whose values follow from the others'."""
        return ()

    def places(self, features: Sequence[Feature]) -> Marginal:
        names = [feature.name for feature in features]
        return tuple(position(name, names, "a rule", SchemaError) for name in self.columns)

    def check_types(self, columns: Iterable[Column | None]) -> None:
        """Refuse its columns' types, as far as they are known."""

    def check_features(self, features: Sequence[Feature]) -> list[str]:
        """Refuse a table that it cannot apply to. Returns notes."""
        self.places(features)
        return []

    def derived(self, features: Mapping[str, Feature], free: Collection[str]) -> list[SavedDerived]:
        """The features that model it. Beside those that it determines, it may write `free` ones."""
        return []

    @classmethod
    def check_together(cls, rules: Sequence[Self]) -> None:
        """Refuse rules that cannot all apply."""

    @classmethod
    def known_zeros(
        cls, rules: Sequence[Self], features: Sequence[Feature], sigma: float
    ) -> list[Measurement]:
        """The counts that the rules make zero, as measurements that cost nothing."""
        return []

    @classmethod
    def constraints(
        cls,
        rules: Sequence[Self],
        features: Sequence[Feature],
        blend: Blend,
        earlier: Sequence[Constraint],
    ) -> list[Constraint]:
        return []


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def pair_table(codecs: Sequence[Codec], columns: Marginal) -> Booleans:
    shape = [codecs[column].size for column in columns]
    if math.prod(shape) > MOST_PAIR_CELLS:
        raise LimitError("a rule ties two columns with too many codes")
    return np.ones(shape, bool)
