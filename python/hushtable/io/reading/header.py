"""Which line of a text file or a sheet holds the column names.

Names are published as they stand, so no record may decide this. It follows from the options, the
header itself, the lines above it, and a judge's verdict on the widths of all the lines below.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from itertools import pairwise

from hushtable.errors import InputError
from hushtable.io.reading.lines import Line
from hushtable.io.reading.table import check_names
from hushtable.io.reading.widths import RawRows, lead

MAX_TITLE_LINES = 30
_OPTION = "header_row= (--header-row)"


class Verdict(Enum):
    """On a line that may be a title, from the lead of the wide lines below it."""

    TITLE = auto()
    SUSPECT = auto()  # probably a title, but not surely enough to publish the next line
    UNSURE = auto()
    HEADER = auto()


def judge_exactly(count: Callable[[], int]) -> Verdict:
    """NOT private."""
    own = count()
    return Verdict.TITLE if own > 0 else Verdict.HEADER if own else Verdict.UNSURE


@dataclass(frozen=True)
class Hints:
    """What the caller knows about a file, beside its read options."""

    judge: Callable[[Callable[[], int]], Verdict] = judge_exactly
    names: Collection[str] = ()  # of columns that it must have
    labels: Sequence[str] = ()  # that are declared, and so never mark a row as a total
    find_person: Callable[[Sequence[str]], int | None] = lambda _: None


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


def find_line(grid: RawRows, hints: Hints) -> tuple[Line, Verdict]:
    """The first line that is not taken for a title, and the verdict on it. Some line is filled."""
    lines = [line for line in grid.top if line.filled][:MAX_TITLE_LINES]
    if hints.names:
        # Where no line has them all, the caller refuses its options free of charge.
        return _line_with(hints.names, lines), Verdict.HEADER
    title: Line | None = None
    for index, line in enumerate(lines):
        if not line.may_be_title or hints.find_person(line.cells) is not None:
            return line, Verdict.HEADER
        if title and len(line.filled) == 1 and line.margin <= title.margin:
            continue
        counted = hints.judge(partial(lead, grid, line, _keyed(lines[index + 1 :], hints)))
        verdict = _verdict(line, counted, _is_set_off(lines[index:]), title is not None)
        if verdict is not Verdict.TITLE:
            return line, verdict
        title = line
    return lines[0], Verdict.SUSPECT


def _keyed(lines: Sequence[Line], hints: Hints) -> tuple[Line, int] | None:
    """The line that would be the header under a title, if it names a person's key."""
    for line in lines:
        if (key := hints.find_person(line.cells)) is not None:
            return line, key
        if not (line.is_labelled or line.is_phrase or line.is_padded):
            break
    return None


def _is_set_off(lines: Sequence[Line]) -> bool:
    """Whether an empty line follows the first, or follows it and further phrases of one cell."""
    for line, following in pairwise(lines):
        if following.number > line.number + 1:
            return True
        if not (line.is_phrase and len(following.filled) == 1 and following.is_phrase):
            break
    return False


def _verdict(line: Line, counted: Verdict, is_set_off: bool, is_under_title: bool) -> Verdict:
    """The counted verdict, with what the line itself adds. SUSPECT refuses the file."""
    if counted is Verdict.HEADER:
        return counted
    is_one_cell = len(line.filled) == 1
    is_padded = line.is_padded and (line.is_phrase or len(line.cells) > 2)
    is_plain = is_one_cell and (is_padded or line.is_labelled or (is_set_off and line.is_phrase))
    if is_plain or (is_under_title and line.is_labelled):
        return Verdict.TITLE
    if counted is Verdict.UNSURE:
        is_doubtful = line.is_phrase or line.is_labelled or (is_one_cell and is_set_off)
        return Verdict.SUSPECT if is_doubtful else counted
    # One word may as well name a column whose cells hold a delimiter.
    is_word = is_one_cell and not (line.is_phrase or is_set_off) and line.dialect is not None
    return Verdict.SUSPECT if is_word else counted


def find_header(grid: RawRows, source: object, header_row: int | None, hints: Hints) -> Header:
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
    if verdict is Verdict.SUSPECT:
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
