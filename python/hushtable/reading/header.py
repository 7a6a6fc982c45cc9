"""Which line of a text file or a sheet holds the column names.

Names are published as they stand, so no record may decide this. It follows from the options, the
header itself, the lines above it, and a judge's verdict on the widths of all the lines below.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.arrays import Booleans, Integers
from hushtable.errors import InputError
from hushtable.reading.lines import Line
from hushtable.reading.table import check_names

MAX_TITLE_LINES = 30
_OPTION = "header_row= (--header-row)"
_NUMBER_WITH_COMMA = r"^\W*\d[\d.]*,\d[\d.,]*\W*$"


class Verdict(Enum):
    """On a line that may be a title, from the lead of the wide lines below it."""

    TITLE = auto()
    SUSPECT = auto()  # probably a title, but not surely enough to publish the next line
    UNSURE = auto()
    HEADER = auto()


def judge_exactly(lead: Callable[[], int]) -> Verdict:
    """NOT private."""
    return {1: Verdict.TITLE, 0: Verdict.UNSURE, -1: Verdict.HEADER}[int(np.sign(lead()))]


@dataclass(frozen=True)
class Hints:
    """What the caller knows about a file, beside its read options."""

    judge: Callable[[Callable[[], int]], Verdict] = judge_exactly
    names: Collection[str] = ()  # of columns that it must have
    labels: Sequence[str] = ()  # that are declared, and so never mark a row as a total
    find_person: Callable[[Sequence[str]], int | None] = lambda _: None


class Grid(Protocol):
    """A text file or a sheet."""

    @property
    def top(self) -> Sequence[Line]:
        """Its first lines, blank ones included."""

    def below(self, line: Line, header: Line, column: int) -> Iterator[tuple[Integers, pa.Array]]:
        """The width of each record under `line` and its cell in one column, as `header` splits."""


@dataclass(frozen=True)
class Header:
    line: Line
    is_vouched: bool  # an option says that these are the names

    @property
    def cells(self) -> list[str]:
        """Through the last name. Those before it may be empty."""
        last = max(position for position, cell in enumerate(self.line.cells) if cell)
        return list(self.line.cells[: last + 1])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(cell or f"column_{number}" for number, cell in enumerate(self.cells, 1))

    @property
    def unnamed(self) -> tuple[str, ...]:
        return tuple(name for name, cell in zip(self.names, self.cells, strict=True) if not cell)


def find_line(grid: Grid, hints: Hints) -> tuple[Line, Verdict]:
    """The first line that is not taken for a title, and the verdict on it. Some line is filled."""
    lines = [line for line in grid.top if line.filled][:MAX_TITLE_LINES]
    if hints.names:
        # Where no line has them all, the caller refuses its options free of charge.
        return _line_with(hints.names, lines), Verdict.HEADER
    title_width = 0
    for index, line in enumerate(lines):
        if not line.may_be_title or hints.find_person(line.cells) is not None:
            return line, Verdict.HEADER
        if line.table_width <= title_width:
            continue
        wider = [
            other for other in lines[index:] if len(other.filled) >= line.table_width_as(other)
        ]
        verdict = hints.judge(partial(_lead, grid, line, wider[:1], hints))
        is_set_off = verdict is not Verdict.HEADER and _is_set_off(lines[index:])
        if not (verdict is Verdict.TITLE or is_set_off):
            return line, verdict
        is_counted = verdict is Verdict.TITLE and bool(wider)
        title_width = line.table_width_as(wider[0]) if is_counted else 2
    return lines[0], Verdict.SUSPECT


def find_header(grid: Grid, source: object, header_row: int | None, hints: Hints) -> Header:
    if header_row is not None:
        found = [line for line in grid.top if line.number == header_row and line.filled]
        if not found:
            raise InputError(f"{source} has no names in row {header_row}: correct {_OPTION}")
        return _checked(Header(found[0], True), source)
    if not any(line.filled for line in grid.top):
        raise InputError(f"{source} is empty: it needs at least a header row")
    return accept(*find_line(grid, hints), source, hints)


def accept(line: Line, verdict: Verdict, source: object, hints: Hints) -> Header:
    """What `find_line` found as a header, or a refusal that quotes nothing from it."""
    is_vouched = bool(hints.names) and set(hints.names) <= set(Header(line, True).names)
    if line.has_value and not is_vouched:
        raise no_header(source, f"line {line.number} has a number, a date or the like")
    if verdict is Verdict.SUSPECT or (verdict is Verdict.UNSURE and line.is_phrase):
        raise InputError(
            f"it is unclear whether line {line.number} of {source} is a title: remove any title, "
            f"or give the line that holds the column names with {_OPTION}"
        )
    return _checked(Header(line, is_vouched), source)


def no_header(source: object, sign: str) -> InputError:
    return InputError(
        f"{source} seems to have no header, so a record would be published as column names: "
        f"{sign}. Add a line of names, each with a letter in it, above the records"
    )


def _checked(header: Header, source: object) -> Header:
    check_names(header.names, source)
    return header


def _line_with(names: Collection[str], lines: Sequence[Line]) -> Line:
    for line in lines:
        if set(names) <= set(Header(line, True).names):
            return line
        if not line.may_be_title:
            break
    return lines[0]


def _is_set_off(lines: Sequence[Line]) -> bool:
    """Whether the first line is plainly a title, however few rows there are to count: a note, or
    a single cell or several phrases above an empty line. Then names must follow."""
    for index, line in enumerate(lines):
        if len(line.filled) > 1 and not line.is_note:
            gaps = line.number - lines[0].number - index
            is_worded = index == 1 or all(own.is_phrase or own.is_note for own in lines[:index])
            are_names = len(line.filled) >= lines[0].table_width and not line.has_value
            return are_names and (lines[0].is_note or (gaps > 0 and is_worded))
    return False


def _lead(grid: Grid, line: Line, wider: Sequence[Line], hints: Hints) -> int:
    """Above zero if `line` is a title, and below if it is the header. One line moves it by one.

    It is the lead of the lines that do not fit `line` over those that do. Above zero it is no more
    than the lead of the people with wide lines, as the first such line splits them.
    """
    lead = 0
    for widths, cells in grid.below(line, line, 0):
        lead += len(widths) - 2 * int(_fit(line, widths, cells).sum())
    if lead <= 0 or not wider:
        return min(lead, 0)
    header, wide, narrow = wider[0], 0, 0
    person, keys = hints.find_person(header.cells), [pa.array([], pa.large_string())]
    for widths, cells in grid.below(line, header, person or 0):
        is_wide = widths >= line.margin + line.table_width_as(header)
        wide, narrow = wide + int(is_wide.sum()), narrow + int((~is_wide).sum())
        if person is not None:
            keys.append(pc.unique(cells.filter(is_wide).dictionary_decode()))
    if person is not None:
        wide = len(pc.unique(pa.concat_arrays(keys)))
    return min(lead, max(wide - narrow, 0))


def _fit(line: Line, widths: Integers, first_cells: pa.Array) -> Booleans:
    """Which records look as they would if `line` were their header."""

    def matching(pattern: str) -> Booleans:
        found = pc.match_substring_regex(first_cells.dictionary, pattern)
        return np.asarray(found.take(first_cells.indices))

    if line.dialect and line.dialect.delimiter is None:
        return ~matching(r"[\t;|,]") | matching(_NUMBER_WITH_COMMA)
    is_narrow = (widths < line.margin + line.table_width) & (widths >= min(len(line.filled), 2))
    # In `Ann;1,5` the comma is not this line's.
    return np.asarray(is_narrow & ~matching(r"[\t;|].*\d$"))
