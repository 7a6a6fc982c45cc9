"""The one count that tells a title from a header: how the widths of the lines below compare."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.base.arrays import Booleans, Integers
from hushtable.io.reading.lines import Line

_NUMBER_WITH_COMMA = r"^\W*\d[\d.]*,\d[\d.,]*\W*$"
# More people than a stray line that names a key could make out of a column of labels.
_LEAST_PEOPLE = 30


class RawRows(Protocol):
    """A text file or a sheet."""

    @property
    def top(self) -> Sequence[Line]:
        """Its first lines, blank ones included."""

    @property
    def delimiters(self) -> Sequence[str | None]:
        """Those that it could have."""

    def below(
        self, line: Line, delimiter: str | None, width: int, column: int
    ) -> Iterator[tuple[Integers, pa.Array]]:
        """Each record under `line`: its cells through the last filled one, and one of them."""


def lead(grid: RawRows, line: Line, keyed: tuple[Line, int] | None) -> int:
    """Above zero if `line` is a title, and below if it is the header. One person moves it by one.

    Below zero it is the lead of the records that fit `line`. Above zero it is the lead of those
    too wide for it. Each is a count of one vote a record, and so is their minimum. `keyed` is a
    line below that names a person's key, with its place: then each person has one vote.
    """
    if keyed and (people := _lead_of_people(grid, line, *keyed)) > _LEAST_PEOPLE:
        return people - _LEAST_PEOPLE
    own = line.dialect.delimiter if line.dialect else None
    records = grid.below(line, own, line.margin + len(line.filled), 0)
    misfits = _majority(~_fit(line, own, widths, cells) for widths, cells in records)
    if misfits <= 0 or keyed:
        return min(misfits, 0)
    wide = (_majority(_are_wide(grid, line, delimiter)) for delimiter in grid.delimiters)
    return min(misfits, max(0, *wide))


def _majority(votes: Iterator[Booleans]) -> int:
    return sum(2 * int(own.sum()) - len(own) for own in votes)


def _matching(cells: pa.Array, pattern: str) -> Booleans:
    return np.asarray(pc.match_substring_regex(cells.dictionary, pattern).take(cells.indices))


def _fit(line: Line, delimiter: str | None, widths: Integers, first_cells: pa.Array) -> Booleans:
    """Which records look as they would if `line` were their header."""
    is_narrow = widths < line.table_width(delimiter)
    if line.dialect is None:
        return is_narrow
    # `Ann;Lee` is not one cell, and in `Ann;1,5` the comma parts nothing.
    is_unsplit = (widths == 1) & _matching(first_cells, r"[\t;|,]")
    is_number = _matching(first_cells, _NUMBER_WITH_COMMA)
    is_unsplit |= _matching(first_cells, r"[\t;|].*\d$")
    return np.asarray(is_narrow & (is_number | ~is_unsplit))


def _are_wide(grid: RawRows, line: Line, delimiter: str | None) -> Iterator[Booleans]:
    least = line.table_width(delimiter)
    for widths, second_cells in grid.below(line, delimiter, least, 1):
        # In `Orr, Kim` the comma is prose.
        yield (widths >= least) & ~(_matching(second_cells, "^ ") & (delimiter == ","))


def _lead_of_people(grid: RawRows, line: Line, header: Line, key: int) -> int:
    """Of the people who have a wide record over those who have none."""
    delimiter = header.dialect.delimiter if header.dialect else None
    everyone, wide = ([pa.array([], pa.large_string())] for _ in range(2))
    for widths, keys in grid.below(line, delimiter, len(header.cells), key):
        everyone.append(keys.dictionary)
        wide.append(
            pc.unique(keys.filter(widths >= line.table_width(delimiter)).dictionary_decode())
        )
    all_count, wide_count = (len(pc.unique(pa.concat_arrays(own))) for own in (everyone, wide))
    return 2 * wide_count - all_count
