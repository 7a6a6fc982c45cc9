"""A table's columns by name, in one form for real rows and for drawn ones."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.features.codec import Codec, Drawn
from hushtable.features.dictionary import DictionaryColumn
from hushtable.features.scale import DAY, Scale

# A date that arithmetic leaves this many seconds early still counts as on time.
_EARLY_SECONDS = 1e-3


@dataclass(frozen=True, eq=False)
class Columns:
    codecs: Mapping[str, Codec]
    drawn: dict[str, Drawn]

    @classmethod
    def read(
        cls, codecs: Mapping[str, Codec], columns: Iterable[tuple[str, DictionaryColumn]]
    ) -> "Columns":
        """Real cells, as if they had been drawn."""
        drawn = {}
        for name, column in columns:
            codec = codecs[name]
            codes = codec.encode(column.cells)
            drawn[name] = Drawn(column.mapped(codes).astype(np.uint16, copy=False))
            if codec.bins:
                ticks = codec.bins.scale.read(column.cells).clip(*codec.bins.scale.limits)
                ticks = np.where(codes < codec.bin_count, ticks, np.nan)
                drawn[name].ticks = ticks.take(column.indices)
        return cls(codecs, drawn)

    def __len__(self) -> int:
        return len(next(iter(self.drawn.values())).codes)

    def take(self, rows: Any) -> "Columns":
        return Columns(self.codecs, {name: own.take(rows) for name, own in self.drawn.items()})

    def scale(self, name: str) -> Scale:
        bins = self.codecs[name].bins
        return bins.scale if bins else Scale("integer")

    def ticks(self, name: str) -> Floats:
        """NaN where there is no number. A label that is a number or a boolean counts as one."""
        codec, drawn = self.codecs[name], self.drawn[name]
        if codec.bins:
            return codec.ticks(drawn)
        return _label_numbers(codec).take(drawn.codes)

    def numbers(self, name: str) -> Floats:
        """As a formula sees them."""
        ticks = self.ticks(name)
        return numbers_of(self.scale(name), ticks) if self.codecs[name].bins else ticks

    def as_drawn(self, name: str, ticks: Floats) -> Drawn:
        """These ticks of a column. Those past its ends get the end bins."""
        codec = self.codecs[name]
        if codec.bins:
            return Drawn(codec.bins.codes_of(ticks), ticks)
        codes = np.zeros(len(ticks), np.uint16)
        for code, number in enumerate(_label_numbers(codec)):
            codes[ticks == number] = code
        return Drawn(codes)


def _label_numbers(codec: Codec) -> Floats:
    return np.array(
        [own if isinstance(own, int | float) else np.nan for own in codec.names()], float
    )


def unit_of(scale: Scale) -> float:
    """Formulas count dates and times in days."""
    return DAY if scale.is_temporal else 1


def numbers_of(scale: Scale, ticks: Floats) -> Floats:
    return scale.values(ticks) / unit_of(scale)


def ticks_of(scale: Scale, numbers: Floats) -> Floats:
    """The way back. A date is cut to its grain, and a time of day wraps at midnight."""
    if not scale.is_temporal:
        return scale.ticks(numbers)
    seconds = numbers.clip(-1e7, 1e7) * DAY + min(_EARLY_SECONDS, scale.step / 2)
    return scale.ticks(seconds if scale.is_date else seconds % DAY)
