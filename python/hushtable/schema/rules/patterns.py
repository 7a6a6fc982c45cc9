"""`Cycle`, `OneOf` and `PerLabel`, which each give a column's values a feature of their own."""

from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, get_args

from hushtable.errors import SchemaError
from hushtable.features.derived import Phase, SavedDerived, SetFlag
from hushtable.features.derived.flags import flag_codes
from hushtable.features.derived.phases import DAY_CYCLES, CycleName, cycle_of
from hushtable.features.feature import Feature
from hushtable.schema.rules.base import BaseRule, listed

_CYCLES: tuple[CycleName, ...] = get_args(CycleName)
_CYCLE_WORDS = {"round": "round endings", "day": "day of the month"}


class Cycle(BaseRule, frozen=True):
    """The column keeps its pattern over these cycles, and their links to other columns.

    Args:
        column: A column of dates, times or numbers.
        parts: Any of "minute", "hour", "weekday", "day" (of the month), "month", and "round" for
            endings such as 00 and .99.

    Example:
        >>> ht.Schema(rules=[ht.Cycle("seen", ["hour", "weekday"])])
        seen keeps its hour and weekday
    """

    column: str
    parts: tuple[str, ...]
    is_measured: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.parts or not set(self.parts) <= set(_CYCLES):
            raise SchemaError(f"a cycle's parts are among {', '.join(_CYCLES)}")

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def words(self) -> str:
        return f"{self.column} keeps its {listed([_CYCLE_WORDS.get(x, x) for x in self.parts])}"

    def _usable(self, feature: Feature) -> list[CycleName]:
        bins = feature.codec.bins
        return [own for own in _CYCLES if own in self.parts and bins and cycle_of(own, bins.scale)]

    def check_features(self, features: Sequence[Feature]) -> list[str]:
        usable = self._usable(features[self.places(features)[0]])
        unused = [part for part in self.parts if part not in usable]
        return (
            [f"Column {self.column!r} has no {listed(unused)}: check its type."] if unused else []
        )

    def derived(self, features: Mapping[str, Feature], free: Collection[str]) -> list[SavedDerived]:
        usable = self._usable(features[self.column])
        days = [own for own in usable if own in DAY_CYCLES]
        return [
            Phase(self.column, own, tuple(days[: days.index(own)]) if own in days else ())
            for own in usable
        ]


class OneOf(BaseRule, frozen=True, tag="one_of"):
    """These flags are modelled as one choice, so a row has several only if real rows clearly do.

    Args:
        flags: Columns of true and false, of 0 and 1, or of yes and no.

    Example:
        >>> ht.Schema(rules=[ht.OneOf(["car", "bus", "bike"])])
        at most one of car, bus and bike is set
    """

    flags: tuple[str, ...]
    is_measured: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.flags) < 2:
            raise SchemaError("OneOf needs a list of two or more columns")

    @property
    def columns(self) -> tuple[str, ...]:
        return self.flags

    @property
    def determined(self) -> tuple[str, ...]:
        return self.flags

    @property
    def words(self) -> str:
        return f"at most one of {listed(self.flags)} is set"

    def check_features(self, features: Sequence[Feature]) -> list[str]:
        return [
            f"Column {features[place].name!r} is no flag in the model: declare it as ht.Boolean."
            for place in self.places(features)
            if not flag_codes(features[place].codec)
        ]

    def derived(self, features: Mapping[str, Feature], free: Collection[str]) -> list[SavedDerived]:
        flags = tuple(name for name in self.flags if flag_codes(features[name].codec))
        return [SetFlag(flags)] if len(flags) > 1 else []


class PerLabel(BaseRule, frozen=True, tag="per_label"):
    """Each common label of `by` has its own range of the column, or its own one value.

    Args:
        column: A column of numbers or dates, such as the result of many different tests.
        by: A column of labels, or a list of them for each combination.
        fixed: Whether each has one usual value. A fit finds this out, whatever is declared.

    Example:
        >>> ht.Schema(rules=[ht.PerLabel("result", by="test")])
        result has its own range for each test
    """

    column: str
    by: tuple[str, ...]
    fixed: bool = False
    is_measured: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.by:
            raise SchemaError("PerLabel needs one or more columns in by=")

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, *self.by

    @property
    def determined(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def words(self) -> str:
        own = "one usual value" if self.fixed else "its own range"
        return f"{self.column} has {own} for each {listed(self.by)}"
