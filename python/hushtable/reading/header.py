"""Which row of a text file or a sheet holds the column names.

Names are published as they stand, so a person's record must not be taken for them. No message
here quotes the row in question.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hushtable.errors import InputError
from hushtable.reading.table import check_names, check_width

SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 30
_OPTION = "header_row= (--header-row)"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_VALUE = re.compile(
    rf"[-+−(]?[$€£¥]? ?[.,]?\d[\d.,:/'+\s-]*(?:e[-+]?\d+|t[\d:.+-]+z?|z|[ap]m|[%€)])?"
    rf"|\d+[ -]{_MONTH}[ ,-]+\d+|{_MONTH} \d+,? \d+",
    re.IGNORECASE,
)
_MISSING = {"na", "n/a", "nan", "null", "none", "?", "-", "."}


@dataclass(frozen=True)
class Row:
    """A row that is not blank. A quoted line end makes it span several lines."""

    first_line: int
    last_line: int
    cells: list[str]  # stripped


@dataclass(frozen=True)
class Header:
    last_line: int
    names: tuple[str, ...]
    positions: tuple[int, ...]  # of the named columns; every other cell must be blank


def find_header(
    rows: Sequence[Row], path: Path, header_row: int | None, expected: Sequence[str] = ()
) -> Header:
    """Settle the header from the first rows. `expected` holds the names of an earlier part."""
    if header_row is not None:
        index = next((i for i, row in enumerate(rows) if row.first_line == header_row), None)
        if index is None:
            raise InputError(f"{path} has no names in row {header_row}: correct {_OPTION}")
        return _name_columns(rows[index:], path, trusted=True)
    if not rows:
        raise InputError(f"{path} is empty: it needs at least a header row")
    check_width(len(rows[0].cells), path)
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if expected and sorted(filter(None, row.cells)) == sorted(expected):
            return _name_columns(rows[index:], path, trusted=True)
    titles = _count_titles(rows)
    first, *below = rows[titles:]
    check_width(len(first.cells), path)
    if _is_record(first, below, under_title=titles > 0):
        raise InputError(
            f"{path} seems to have no header: its first row looks like a record, which would be "
            f"published as column names. Add a row of names, or give their row with {_OPTION}"
        )
    if below and _is_second_header(below[0], below[1:]):
        raise InputError(
            f"rows {first.first_line} and {below[0].first_line} of {path} both look like headers: "
            f"pass header_row={below[0].first_line} (--header-row {below[0].first_line}) if the "
            "lower one holds the names, or else remove it"
        )
    return _name_columns(rows[titles:], path, trusted=False)


def _count_titles(rows: Sequence[Row]) -> int:
    """How many leading rows are too sparse to name the table's columns."""
    uses = Counter(position for row in rows for position, cell in enumerate(row.cells) if cell)
    width = sum(count > 1 for count in uses.values())
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        filled = [cell for cell in row.cells if cell]
        is_note = len(filled) < width and (filled[0].startswith("#") or filled[0].endswith(":"))
        # A saved index has no name, which leaves a table of two columns with one.
        beside_index = width == 2 and 0 in uses and not row.cells[0]
        if beside_index or (2 * len(filled) > width and not is_note):
            return index
    return 0


def _column(rows: Sequence[Row], position: int) -> list[str]:
    return [row.cells[position] for row in rows if any(row.cells[position : position + 1])]


def _is_value(cell: str) -> bool:
    return len(cell) < 64 and _VALUE.fullmatch(cell) is not None


def _holds_values(column: list[str]) -> bool:
    present = [cell for cell in column[:50] if cell.lower() not in _MISSING]
    return 2 * sum(map(_is_value, present)) > len(present)


def _shape(cell: str) -> str:
    """`Ann Lee` becomes `Aa Aa`, and `k001` becomes `a999`."""
    if re.fullmatch(r"[^@\s]+@[^@\s]+", cell[:256]):
        return "@"
    classes = (
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in cell[:64]
    )
    return re.sub(r"([Aa])\1+", r"\1", "".join(classes))


def _is_record(row: Row, below: Sequence[Row], under_title: bool) -> bool:
    """Weigh the cells that look like their column against those that stand out from it."""
    like_data = like_name = seen_once = 0
    stands_out = is_phrase = False
    for position, cell in enumerate(row.cells):
        if not cell:
            continue
        column = _column(below, position)
        repeats, shape = column.count(cell), _shape(cell)
        if _is_value(cell) or repeats > 1:
            like_data += 1
        elif repeats == 1:
            seen_once += 1
        elif cell.lower() in _MISSING:
            continue
        elif _holds_values(column):
            like_name += 1
        elif 4 * sum(_shape(other) == shape for other in column[:50]) <= len(column[:50]):
            stands_out = True
        elif shape == "@" or "99" in shape:
            like_data += 1
        elif 2 * len(set(column)) <= len(column):  # a few labels, and this is none of them
            stands_out = True
        else:
            is_phrase |= " " in shape
    if seen_once > 1:  # one stray cell may equal its column's name
        like_data += seen_once
    if like_data or like_name:
        return like_data >= like_name
    return not stands_out and not seen_once and (len(below) >= 10 or is_phrase or under_title)


def _is_second_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` has words of its own above most columns of numbers or dates."""
    words = []
    value_columns = 0
    for position, cell in enumerate(row.cells):
        column = _column(below, position)
        if _holds_values(column):
            value_columns += 1
            if cell and not _is_value(cell) and cell.lower() not in _MISSING and cell not in column:
                words.append(cell)
    return len(set(words)) > 1 and 2 * len(words) > value_columns


def _name_columns(rows: Sequence[Row], path: Path, trusted: bool) -> Header:
    header, *below = rows
    names = {position: cell for position, cell in enumerate(header.cells) if cell}
    used = {position for row in below for position, cell in enumerate(row.cells) if cell}
    # Cells past the header's end belong to ragged rows, which are refused when they are read.
    for position in sorted(used.intersection(range(len(header.cells))).difference(names)):
        if position and not trusted:
            raise InputError(
                f"column {position + 1} of {path} has no name, so it is unclear which row is the "
                f"header: name the column, or give the header's row with {_OPTION}"
            )
        names[position] = f"column_{position + 1}"
    positions, ordered_names = zip(*sorted(names.items()), strict=True)
    check_names(ordered_names, path)
    return Header(header.last_line, ordered_names, positions)
