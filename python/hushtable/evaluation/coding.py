"""Bins and labels, chosen on the real table and applied to every table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hushtable.base.arrays import Booleans, Codes, Floats, Integers
from hushtable.discovery.types import KEY_NAME
from hushtable.evaluation.values import Values
from hushtable.features.cells import Form, positions
from hushtable.features.codec import PLACEHOLDER
from hushtable.reports.charts import Axis
from hushtable.reports.text import MISSING

MOST_LABELS = 100
# A number's position is its quantile, from 0 to this. Labels lie below zero, this far apart.
SPAN = 250
_LEAST_KEYS = 20

Positions = NDArray[np.int16]


@dataclass(frozen=True, eq=False)
class Coding:
    """A column's codes: its bins, its commonest labels, everything else, then missing."""

    axis: Axis
    keys: pa.Array
    edges: Floats
    bin_codes: Integers  # of each interval around the edges; -1 where no real value lies
    quantiles: Floats
    last_missing: Form
    packed_form: str | None

    @property
    def bins(self) -> int:
        return len(self.axis.lows)

    @property
    def size(self) -> int:
        return self.bins + len(self.axis.labels)

    def numbers(self, values: Values) -> Floats:
        return values.read(self.axis.kind, self.packed_form)

    def encode(self, values: Values) -> tuple[Codes, Positions]:
        """Each row's code, and its finer position for models and distances."""
        codes = np.full(len(values.counts), self.size - 2)
        if len(self.keys):
            found = positions(values.keys, self.keys)
            codes = np.where(found < 0, codes, found + self.bins)
        codes[values.forms <= self.last_missing] = self.size - 1
        places = (self.bins - 1 - codes) * SPAN
        if self.bins:
            numbers = self.numbers(values)
            known = np.flatnonzero(~np.isnan(numbers))
            binned = self.bin_codes[np.searchsorted(self.edges, numbers[known], "right")]
            codes[known] = np.where(binned < 0, self.size - 2, binned)
            places[known] = np.searchsorted(self.quantiles, numbers[known])
        return codes.astype(np.uint16)[values.of_rows], places.astype(np.int16)[values.of_rows]


@dataclass(frozen=True, eq=False)
class Coded:
    """A table's sampled rows, in random order. The arrays have a row for each column."""

    codes: Codes
    positions: Positions
    total: int  # rows before sampling
    target: Floats | None  # the target's numbers

    def __len__(self) -> int:
        return int(self.codes.shape[1])


def _kind(values: Values) -> str | None:
    """That of a `Scale`, if the column has numbers, dates or times, perhaps with a few markers."""
    if form := values.packed_form:
        return "datetime" if form.startswith("%Y") else "time"
    rows = {
        "real": values.rows(Form.INTEGER, Form.DECIMAL),
        "datetime": values.rows(Form.DATE),
        "time": values.rows(Form.TIME),
    }
    is_word = values.forms >= Form.WORD
    is_value = (values.forms >= Form.INTEGER) & (values.forms <= Form.TIME)
    # Among codes such as V57, 250 is one more code.
    if max(rows.values()) <= 100 * values.rows(Form.CODE) or is_word.sum() > is_value.sum():
        return None
    return max(rows, key=rows.__getitem__)


def is_key(values: Values) -> bool:
    """Whether values identify rows or people, so that no synthetic table should repeat them."""
    counts, kind = values.counts[values.forms > Form.NOT_AVAILABLE], _kind(values)
    if (
        len(counts) <= _LEAST_KEYS
        or kind in ("datetime", "time")
        or (kind and values.rows(Form.DECIMAL))
    ):
        return False
    is_varied = len(counts) > counts.sum() / 2
    if KEY_NAME.search(values.name):
        return bool(is_varied or np.sort(counts)[-MOST_LABELS:].sum() < counts.sum() / 5)
    if kind is None:
        return bool(is_varied)
    # Amounts can be all different too, but they do not count up by one.
    numbers = values.numbers(False)
    return bool(np.nanmax(numbers) - np.nanmin(numbers) + 1 == len(counts) == counts.sum())


def choose_coding(values: Values, bins: int) -> Coding:
    kind, form = _kind(values), values.packed_form
    numbers = values.read(kind, form) if kind else np.full(len(values.counts), np.nan)
    is_number = ~np.isnan(numbers)
    # NA and None are labels among labels, and missing among numbers.
    has_words = not kind and values.rows(Form.CODE, Form.WORD, Form.PROSE)
    last_missing = Form.BLANK if has_words else Form.NOT_AVAILABLE
    keys, labels = _commonest(values, ~is_number & (values.forms > last_missing))
    ordered = np.sort(np.repeat(numbers[is_number], values.counts[is_number]))
    edges = _edges(ordered, bins)
    borders = np.concatenate([[0], np.searchsorted(ordered, edges), [len(ordered)]])
    is_used = np.diff(borders) > 0
    lows, highs = ordered[borders[:-1][is_used]], ordered[borders[1:][is_used] - 1]
    return Coding(
        Axis([*labels, PLACEHOLDER, MISSING], lows, highs, kind or "real"),
        pa.array(keys, pa.large_string()),
        edges,
        np.where(is_used, np.cumsum(is_used) - 1, -1),
        _quantiles(ordered, SPAN + 1) if len(ordered) else ordered,
        last_missing,
        form,
    )


def _commonest(values: Values, is_label: Booleans) -> tuple[Sequence[str], Sequence[str]]:
    """Keys and their spellings. Ties go by spelling, so that the order of rows has no say."""
    if not is_label.any():
        return [], []
    table = pa.table({"key": values.keys, "text": values.cells.text, "rows": values.counts})
    totals = table.filter(is_label).group_by("key").aggregate([("rows", "sum"), ("text", "min")])
    top = totals.sort_by([("rows_sum", "descending"), ("key", "ascending")])[:MOST_LABELS]
    return top["key"].to_pylist(), top["text_min"].to_pylist()


def _quantiles(ordered: Floats, parts: int) -> Floats:
    return ordered[np.arange(1, parts) * len(ordered) // parts]


def _edges(ordered: Floats, bins: int) -> Floats:
    """Bins of equal share. A value that fills one alone, as zero often does, gets its own."""
    distinct, counts = np.unique(ordered, return_counts=True)
    is_spike = (counts * bins > len(ordered)) | (len(distinct) <= bins)
    spikes, rest = distinct[is_spike], ordered[np.repeat(~is_spike, counts)]
    cuts = _quantiles(rest, max(bins - len(spikes), 2)) if len(rest) else rest
    # A cut at the lowest value would set apart the synthetic values just below it.
    cuts = cuts[cuts > rest[:1]]
    return np.unique(np.concatenate([cuts, spikes, np.nextafter(spikes, np.inf)]))
