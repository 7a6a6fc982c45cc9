"""A column's value for each label of others, or its place in each label's own range."""

import math

import msgspec
import numpy as np

from hushtable.base.arrays import Booleans, Codes, Floats, Integers
from hushtable.columns.types import Label
from hushtable.features.codec import Codec, Drawn
from hushtable.features.derived.base import Derived, Restored, binned, borrowed
from hushtable.features.derived.columns import Columns

MAX_GROUPS = 20_000


class Groups(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The combinations of some columns' labels. A column of whole ticks has those as labels."""

    by: tuple[str, ...]
    levels: tuple[tuple[Label, ...], ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.by) == len(self.levels) or self.size > MAX_GROUPS:
            raise ValueError("there are too many groups, or none")

    @property
    def size(self) -> int:
        return math.prod(map(len, self.levels))

    def of(self, columns: Columns) -> Integers:
        """Each row's group, or -1."""
        groups = np.zeros(len(columns), np.int64)
        for name, levels in zip(self.by, self.levels, strict=True):
            codec = columns.codecs[name]
            if codec.bins:
                # Its levels are consecutive.
                places = columns.ticks(name) - (0 if isinstance(levels[0], str) else levels[0])
                places = np.where((places >= 0) & (places < len(levels)), places, -1).astype(int)
            else:
                known = {level: place for place, level in enumerate(levels)}
                places = np.array([known.get(own, -1) for own in codec.names()])
                places = places[columns.drawn[name].codes]
            groups = np.where((groups < 0) | (places < 0), -1, groups * len(levels) + places)
        return groups


def levels_of(codec: Codec, most: int = MAX_GROUPS) -> tuple[Label, ...]:
    """Empty if there are too many."""
    if codec.bins is None:
        return codec.labels if len(codec.labels) <= most else ()
    low, end = codec.bins.edges[0], codec.bins.edges[-1]
    is_short = codec.bins.scale.step and end - low <= most and abs(low) < 2**52
    return tuple(range(int(low), int(end))) if is_short else ()


class _PerLabel(Derived, frozen=True):
    """It is missing where the column is, and in groups that were too small to learn about."""

    column: str
    groups: Groups
    centres: tuple[float | None, ...]  # in ticks
    replaces = False

    def __post_init__(self) -> None:
        if len(self.centres) != self.groups.size:
            raise ValueError("a group has no centre")

    @property
    def writes(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def sources(self) -> tuple[str, ...]:
        return self.groups.by

    def _by_row(self, values: tuple[float | None, ...], columns: Columns) -> Floats:
        return np.array([*values, None], float)[self.groups.of(columns)]

    def _applies(self, columns: Columns, centres: Floats) -> Booleans:
        return ~np.isnan(centres + columns.ticks(self.column))


class LabelValue(_PerLabel, frozen=True):
    """Whether the column has its group's one value. Its labels are False and True."""

    @property
    def name(self) -> str:
        return f"{self.column} is the usual one"

    def encode(self, columns: Columns, codec: Codec) -> Codes:
        centres = self._by_row(self.centres, columns)
        is_usual = columns.ticks(self.column) == centres
        return np.where(self._applies(columns, centres), is_usual, codec.size - 1).astype(np.uint16)

    def restore(
        self, columns: Columns, own: Drawn, codec: Codec, rng: np.random.Generator
    ) -> Restored:
        centres = self._by_row(self.centres, columns)
        applies = self._applies(columns, centres)
        is_usual = borrowed(own, codec, applies, rng).codes == 1
        return Restored({self.column: columns.as_drawn(self.column, centres)}, applies & is_usual)


class LabelPlace(_PerLabel, frozen=True):
    """How many of its group's spreads the column is above its group's centre."""

    spreads: tuple[float, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.spreads) != len(self.centres):
            raise ValueError("a group has no spread")

    @property
    def name(self) -> str:
        return f"place of {self.column}"

    def amounts(self, columns: Columns) -> Floats:
        centres, spreads = (self._by_row(own, columns) for own in (self.centres, self.spreads))
        return (columns.ticks(self.column) - centres) / spreads

    def encode(self, columns: Columns, codec: Codec) -> Codes:
        amounts = self.amounts(columns)
        return np.where(np.isnan(amounts), np.uint16(codec.size - 1), binned(codec, amounts))

    def restore(
        self, columns: Columns, own: Drawn, codec: Codec, rng: np.random.Generator
    ) -> Restored:
        centres, spreads = (self._by_row(own, columns) for own in (self.centres, self.spreads))
        applies = self._applies(columns, centres)
        ticks = centres + spreads * codec.ticks(borrowed(own, codec, applies, rng))
        ticks = np.rint(ticks) if columns.scale(self.column).step else ticks
        new = columns.as_drawn(self.column, ticks)
        return Restored({self.column: new}, applies & ~np.isnan(ticks))
