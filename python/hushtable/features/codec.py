"""One column's codes: its bins, then its labels, then the placeholder, then missing."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable import _core
from hushtable.base.arrays import Codes, Floats, Integers
from hushtable.columns.packed import SENTINELS
from hushtable.columns.types import Label
from hushtable.features.bins import Bins, Span
from hushtable.features.cells import Cells, Form, folded, keys_of, positions
from hushtable.features.prefixes import with_prefixes
from hushtable.io.storage import is_text

PLACEHOLDER = "(other)"


class Extra(IntEnum):
    """The classes of cell that follow a codec's bins and labels."""

    UNLISTED = 0
    BLANK = 1
    BELOW = 2
    ABOVE = 3


@dataclass
class Drawn:
    """A sampled column: its codes and, if a code can stand for several values, its ticks."""

    codes: Codes
    ticks: Floats | None = None

    def take(self, rows: Any) -> "Drawn":
        return Drawn(self.codes[rows], None if self.ticks is None else self.ticks[rows])

    def put(self, rows: Any, new: "Drawn") -> None:
        self.codes[rows] = new.codes
        if self.ticks is not None and new.ticks is not None:
            self.ticks[rows] = new.ticks


class Codec(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    bins: Bins | None = None
    labels: tuple[Label, ...] = ()
    other: bool = False
    missing: bool = False
    fallback: int = 0  # the code for a cell whose own kind is not modelled
    prefixes: bool = False  # whether a label such as 47xxx takes the unlisted codes that start so

    def __post_init__(self) -> None:
        if not 0 <= self.fallback < max(self.size, 1) < (1 << 16) - len(Extra) or any(
            isinstance(label, int) and abs(label) >= 2**63 for label in self.labels
        ):
            raise ValueError("a column has impossible codes")

    @property
    def bin_count(self) -> int:
        return len(self.bins) if self.bins else 0

    @property
    def size(self) -> int:
        return self.other_class + self.other + self.missing

    @property
    def other_class(self) -> int:
        """The first class after the bins and labels."""
        return self.bin_count + len(self.labels)

    @property
    def classes(self) -> int:
        return self.other_class + len(Extra)

    def classify(self, cells: Cells) -> Integers:
        unlisted, blank, below, above = range(self.other_class, self.classes)
        forms = cells.parsed.forms
        classes = np.where(forms == Form.BLANK, blank, unlisted)
        are_numbers = self.labels and not any(isinstance(x, str) for x in self.labels)
        if self.bins or are_numbers or self.prefixes:
            classes[forms == Form.NOT_AVAILABLE] = blank
        if self.bins:
            ticks = self.bins.scale.read(cells)
            by_place = np.array([below, *range(self.bin_count), above])
            places = _core.search_sorted(self.bins.borders, ticks)
            classes = np.where(np.isnan(ticks), classes, by_place[places])
        if self.labels:
            found = self._find_labels(cells)
            found = with_prefixes(found, cells, self.labels) if self.prefixes else found
            classes = np.where(found >= 0, found + self.bin_count, classes)
        return classes

    def _find_labels(self, cells: Cells) -> Integers:
        """Exact spellings first, then equal numbers, then stray case and spacing."""
        spellings = pa.array([_spelled(label).strip() for label in self.labels], pa.large_string())
        found = positions(cells.text, spellings)
        if found.min(initial=0) >= 0:
            return found
        # A float cannot tell long integers apart, so those are compared as keys.
        are_long = [isinstance(label, int) and abs(label) >= 2**53 for label in self.labels]
        if any(are_long):
            long = pc.if_else(pa.array(are_long), spellings, "")
            found = np.where(found < 0, positions(keys_of(cells), long), found)
        numbers = [
            None if isinstance(label, str) or is_long else float(label)
            for label, is_long in zip(self.labels, are_long, strict=True)
        ]
        if any(number is not None for number in numbers):
            values = pa.array(cells.numbers(False, 0) + 0.0)
            found = np.where(found < 0, positions(values, pa.array(numbers, pa.float64())), found)
        if is_text(cells.values.type):
            left = np.flatnonzero(found < 0)
            found[left] = positions(folded(cells.text.take(left)), folded(spellings))
        return found

    @property
    def codes_of_classes(self) -> Codes:
        missing = self.size - 1 if self.missing else self.fallback
        other = self.other_class if self.other else missing if self.bins else self.fallback
        extras = [other, missing, 0, max(self.bin_count - 1, 0)]
        return np.array([*range(self.other_class), *extras], np.uint16)

    def encode(self, cells: Cells) -> Codes:
        return self.codes_of_classes[self.classify(cells)]

    def words(self) -> list[Label]:
        """The labels, and the placeholder if there is one."""
        placeholder = PLACEHOLDER
        while placeholder in self.labels:
            placeholder = f"({placeholder})"
        return [*self.labels, *[placeholder] * self.other]

    def names(self) -> list[Any]:
        """What each code stands for. Missing is None."""
        return [*(self.bins.names() if self.bins else ()), *self.words(), *[None] * self.missing]

    def drawn(self, codes: Codes, seed: int, spans: list[Span] | None = None) -> Drawn:
        """The codes with a value from within each one's bin, and within any `spans`."""
        if self.bins is None or self.bins.are_points:
            return Drawn(codes)
        return Drawn(codes, self.bins.draw(codes, self.size, seed, spans))

    def comparable(self, drawn: Drawn) -> Floats:
        return self.bins.scale.comparable(self.ticks(drawn)) if self.bins else self.ticks(drawn)

    def ticks(self, drawn: Drawn) -> Floats:
        """Each row's number, or NaN."""
        if drawn.ticks is not None:
            return drawn.ticks
        points = np.full(self.size, np.nan)
        points[: self.bin_count] = self.bins.edges[:-1] if self.bins else ()
        return _core.decode(drawn.codes, points.view(np.int64)).view(np.float64)

    def to_arrow(self, drawn: Drawn) -> pa.Array:
        words = self.words()
        if self.bins is None:
            mask = drawn.codes == self.size - 1 if self.missing else None
            return _labelled(drawn.codes, mask, words)
        if (
            drawn.ticks is None
            and self.size == self.bin_count
            and (self.bins.scale.kind, self.bins.scale.step) == ("integer", 1)
        ):
            return pa.array(_core.decode(drawn.codes, np.array(self.bins.edges[:-1], np.int64)))
        numbers = self.bins.scale.to_arrow(self.ticks(drawn))
        if not words:
            return numbers
        # Numbers and markers can share a column only as text.
        if self.bins.scale.step >= 1 and pa.types.is_timestamp(numbers.type):
            numbers = numbers.cast(pa.timestamp("s", numbers.type.tz))
        marked = [*[None] * self.bin_count, *map(_spelled, words), None]
        text = pc.coalesce(
            numbers.cast(pa.string()), pa.array(marked, pa.string()).take(drawn.codes)
        )
        # Packed dates stay numbers beside a marker such as 99999999.
        is_packed = self.bins.scale.is_packed and set(words) <= set(map(str, SENTINELS))
        return text.cast(numbers.type) if is_packed else text


def _spelled(label: Label) -> str:
    """As Arrow spells it, which is how a typed cell's text reads."""
    is_plain = type(label) in (str, int)
    return str(label if is_plain else pa.scalar(label).cast(pa.string()).as_py())


def _labelled(codes: Codes, mask: Any, words: list[Label]) -> pa.Array:
    kinds = set(map(type, words))
    if len(kinds) == 1 or kinds == {int, float}:
        dictionary = pa.array(words)
    else:
        dictionary = pa.array(map(_spelled, words), pa.string())
    if pa.types.is_integer(dictionary.type) and mask is None:
        return pa.array(_core.decode(codes, np.asarray(dictionary)))
    indices = codes.view(np.int16) if len(words) < 1 << 15 else codes.astype(np.int32)
    if mask is not None:
        # A null's index is never read, but it must stay in range for readers that check.
        indices = np.where(mask, 0, indices)
    return pa.DictionaryArray.from_arrays(pa.array(indices, mask=mask), dictionary, safe=False)
