"""A condition, worked out against one column's codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hushtable.arrays import Booleans, Floats
from hushtable.encoding.bins import Span, inside
from hushtable.encoding.cells import Cells
from hushtable.encoding.codec import Codec, Drawn
from hushtable.encoding.scale import Scale
from hushtable.errors import SchemaError
from hushtable.schema.conditions import Range, alternatives


@dataclass(frozen=True, eq=False)
class Selection:
    codec: Codec
    spans: list[Span]
    chances: Floats  # that a row with each code meets the condition

    @classmethod
    def of(cls, codec: Codec, condition: Any) -> "Selection":
        chances = np.zeros(codec.size)
        spans = spans_of(codec.bins.scale, condition) if codec.bins else []
        if codec.bins:
            _, shares, bins = codec.bins.within(spans)
            chances[: codec.bin_count] = np.bincount(bins, shares)
        for option in alternatives(condition):
            chances[_word_codes(codec, option)] = 1
        return cls(codec, spans, chances)

    def holds(self, drawn: Drawn) -> Booleans:
        by_code = (self.chances > 0) & (np.arange(self.codec.size) >= self.codec.bin_count)
        met = by_code[drawn.codes]
        return met | inside(self.codec.ticks(drawn), self.spans) if self.spans else met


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
            value = float(option) if isinstance(option, str) and not scale.is_date else option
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
        scale.number(text if scale.is_date else float(text))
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
    found = int(codec.classify(Cells(pa.array([str(option)])))[0])
    return [found] if codec.bin_count <= found < codec.other_class else []
