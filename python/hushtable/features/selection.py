"""A condition, worked out against one column's codes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from hushtable.base.arrays import Booleans, Codes, Floats
from hushtable.columns.conditions import Range, alternatives
from hushtable.errors import SchemaError
from hushtable.features.bins import Span, inside
from hushtable.features.cells import Cells
from hushtable.features.codec import Codec, Drawn
from hushtable.features.scale import Scale


@dataclass(frozen=True, eq=False)
class Selection:
    codec: Codec
    spans: list[Span]
    words: list[int]  # the codes that meet the condition, counted from the end of the bins

    @classmethod
    def of(cls, codec: Codec, condition: Any) -> "Selection":
        spans = spans_of(codec.bins.scale, condition) if codec.bins else []
        codes = [code for option in alternatives(condition) for code in _word_codes(codec, option)]
        return cls(codec, spans, [code - codec.bin_count for code in codes])

    @classmethod
    def of_codes(cls, codec: Codec, is_met: Booleans) -> "Selection":
        borders = codec.bins.borders if codec.bins else np.zeros(1)
        ends = borders[np.flatnonzero(np.diff(is_met[: codec.bin_count], prepend=0, append=0))]
        words = np.flatnonzero(is_met[codec.bin_count :]).tolist()
        return cls(codec, list(zip(ends[::2], ends[1::2], strict=True)), words)

    def on(self, codec: Codec) -> "Selection":
        """For the same column with other bins."""
        return replace(self, codec=codec)

    @property
    def _is_word(self) -> Booleans:
        is_word = np.zeros(self.codec.size, bool)
        is_word[self.codec.bin_count :][self.words] = True
        return is_word

    @property
    def chances(self) -> Floats:
        """That a row with each code meets the condition."""
        chances = self._is_word.astype(float)
        if self.codec.bins:
            _, shares, bins = self.codec.bins.within(self.spans)
            chances[: self.codec.bin_count] = np.bincount(bins, shares)
        return chances

    @property
    def covered(self) -> Booleans:
        """The codes all of whose rows meet the condition."""
        covered = self._is_word
        if self.codec.bins:
            edges, shares, bins = self.codec.bins.pieces(np.ravel(self.spans))
            outside = shares * ~inside(edges[:-1], self.spans)
            covered[: self.codec.bin_count] = np.bincount(bins, outside) == 0
        return covered

    def holds(self, drawn: Drawn) -> Booleans:
        met = inside(self.codec.ticks(drawn), self.spans) if self.spans else None
        if met is None or self.words:
            return self._is_word[drawn.codes] | (False if met is None else met)
        return met


def told_apart(masks: Iterable[Booleans]) -> Codes:
    """A class for each code, shared by those that are in the same masks. Members come first."""
    classes = np.zeros(1, np.int64)
    for mask in masks:
        classes = np.unique(2 * classes + ~mask, return_inverse=True)[1]
    return classes.astype(np.uint16)


def check_condition(codec: Codec, condition: Any) -> None:
    """Refuse a range over labels that are not numbers, which would silently match nothing."""
    for option in alternatives(condition):
        is_range = isinstance(option, Range | pd.Interval) and not _is_pair_of_words(option)
        if is_range and not codec.bins and codec.labels and np.isnan(_as_numbers(codec)).all():
            raise SchemaError(f"{option} does not apply to labels: list the ones you mean")


def spans_of(scale: Scale, condition: Any) -> list[Span]:
    """The ticks that meet a condition. Its markers and missing have none."""
    spans = []
    for option in alternatives(condition):
        if _is_pair_of_words(option) and _is_marker(scale, option.low):
            spans += spans_of(scale, [option.low, option.high])
        elif isinstance(option, Range | pd.Interval):
            spans.append(_range_span(scale, option))
        elif not pd.isna(option) and not (isinstance(option, str) and _is_marker(scale, option)):
            value = float(option) if isinstance(option, str) and not scale.is_temporal else option
            spans.append(scale.span(value, value))
    return spans


def _range_span(scale: Scale, option: "Range | pd.Interval[Any]") -> Span:
    if isinstance(option, Range):
        return scale.span(option.low, option.high)
    start, end = scale.span(option.left, option.right)
    if option.open_left:
        start = scale.span(None, option.left)[1]
    return start, scale.span(option.right, None)[0] if option.open_right else end


def _is_marker(scale: Scale, text: str) -> bool:
    try:
        scale.span(text if scale.is_temporal else float(text), None)
    except ValueError:
        return True
    return False


def _is_pair_of_words(option: Any) -> bool:
    """A tuple of two is read as a range, but `("red", "blue")` means either label."""
    return isinstance(option, Range) and all(isinstance(end, str) for end in vars(option).values())


def _as_numbers(codec: Codec) -> Floats:
    return Cells(pa.array(map(str, codec.words()), pa.string())).numbers(False, 0)


def _word_codes(codec: Codec, option: Any) -> list[int]:
    words = dict(enumerate(codec.words(), codec.bin_count))
    if _is_pair_of_words(option):
        return _word_codes(codec, option.low) + _word_codes(codec, option.high)
    if isinstance(option, Range | pd.Interval):
        if codec.bins or np.isnan(numbers := _as_numbers(codec)).all():
            return []
        return np.flatnonzero(inside(numbers, [_range_span(Scale("real", 0), option)])).tolist()
    if pd.isna(option):
        return [codec.size - 1] * codec.missing
    if exact := [code for code, word in words.items() if word == option]:
        return exact
    # A prefix holds other codes too, so it does not meet a condition on one of them.
    codec = msgspec.structs.replace(codec, prefixes=False)
    found = int(codec.classify(Cells(pa.array([str(option)])))[0])
    return [found] if codec.bin_count <= found < codec.other_class else []
