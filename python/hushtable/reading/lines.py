"""A line at the top of a text file or a sheet, and what can be said of it from itself alone."""

import re
from dataclasses import dataclass
from functools import cached_property

from hushtable.reading.text_stream import Dialect

_MOST_TITLE_CELLS = 6
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_VALUE = re.compile(
    r"[-+−(]?[$€£¥]? ?[.,]?\d[\d.,:/'+\s-]*(?:e[-+]?\d+|t[\d:.+-]+z?|z|[ap]m|[%€)])?"
    rf"|\d+[ -]{_MONTH}[ ,-]+\d+|{_MONTH} \d+,? \d+"
    r"|[^@\s]+@[^@\s]+\.\w+|[\da-f]{8}(?:-?[\da-f]{4}){4}[\da-f]{8}"
    r"|true|false|n/a|null|nan|\?",
    re.IGNORECASE,
)
# Names such as Q001 come in numbers, and a record has one key.
_KEY = re.compile(r"[A-Za-z]{1,3}[-_]?(?:0\d{2,}|\d{5,})")


@dataclass(frozen=True)
class Line:
    number: int  # from 1
    end: int  # where the next line starts: in characters, or in a sheet's rows
    cells: tuple[str, ...]  # stripped
    dialect: Dialect | None = None  # of a text file

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def margin(self) -> int:
        """The number of blank cells before the first filled one."""
        return self.cells.index(self.filled[0])

    @property
    def has_value(self) -> bool:
        """Whether a cell is a number, a date, an address or the like, which names are not."""
        short = [cell for cell in self.filled if len(cell) < 64]
        return any(map(_VALUE.fullmatch, short)) or len(list(filter(_KEY.fullmatch, short))) == 1

    @property
    def table_width(self) -> int:
        """The fewest cells that the rows below have, if this line is a title."""
        count = len(self.filled)
        return count + 1 if count == 1 or self._is_labelled else 2 * count + 1

    def table_width_as(self, header: "Line") -> int:
        """The same if `header` sets the delimiter, under which a comma in prose parts nothing."""
        own, other = self.dialect, header.dialect
        is_one_cell = own and other and own.is_spaced and own.delimiter != other.delimiter
        return 2 if is_one_cell else self.table_width

    @property
    def _is_labelled(self) -> bool:
        first, *rest = self.filled
        is_label = first.endswith(":") and not any(cell.endswith(":") for cell in rest)
        return is_label or first.startswith("# ")

    @property
    def is_note(self) -> bool:
        """As in `# Staff` and `Exported:,today`, or a title that a spreadsheet has padded."""
        is_padded = self.dialect is not None and len(self.cells) >= self.table_width
        return self._is_labelled or (is_padded and not self.cells[-1])

    @property
    def is_phrase(self) -> bool:
        """Whether it reads as running text, such as `Staff list, March`."""
        is_unbroken = len(self.filled) == 1 or (self.dialect is not None and self.dialect.is_spaced)
        return is_unbroken and any(" " in cell for cell in self.filled)

    @property
    def may_be_title(self) -> bool:
        is_wordy = any(" " in cell for cell in self.filled) or bool(
            self.dialect and self.dialect.is_spaced
        )
        is_short = len(self.filled) <= 1 + self.has_value  # as in `Report,2026`
        return len(self.filled) <= _MOST_TITLE_CELLS and (is_short or is_wordy or self.is_note)
