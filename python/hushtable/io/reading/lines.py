"""A line at the top of a text file or a sheet, and what can be said of it from itself alone."""

import re
from dataclasses import dataclass
from functools import cached_property

from hushtable.io.reading.text_stream import Dialect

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

    def table_width(self, delimiter: str | None) -> int:
        """The fewest cells that the rows below have under a delimiter, if this line is a title."""
        own, count = self.dialect, len(self.filled)
        if own and own.is_spaced and own.delimiter != delimiter:
            count = 1  # its commas are prose
        return self.margin + (count + 1 if count == 1 or self.is_labelled else 2 * count + 1)

    @property
    def is_labelled(self) -> bool:
        """As `# Staff` and `Exported:,today`."""
        first, *rest = self.filled
        is_label = first.endswith(":") and not any(cell.endswith(":") for cell in rest)
        return is_label or first.startswith("# ")

    @property
    def is_padded(self) -> bool:
        """As `Staff,,,`, which is how a spreadsheet saves a title."""
        own = self.dialect
        return bool(
            own and not self.cells[-1] and len(self.cells) >= self.table_width(own.delimiter)
        )

    @property
    def is_phrase(self) -> bool:
        """Whether it reads as running text, such as `Staff list, March`."""
        is_unbroken = len(self.filled) == 1 or (self.dialect is not None and self.dialect.is_spaced)
        return is_unbroken and any(" " in cell for cell in self.filled)

    @property
    def may_be_title(self) -> bool:
        is_spaced = self.dialect is not None and self.dialect.is_spaced
        is_wordy = is_spaced or any(" " in cell for cell in self.filled)
        is_short = len(self.filled) <= 1 + self.has_value  # as in `Report,2026`
        return len(self.filled) <= _MOST_TITLE_CELLS and (
            is_short or is_wordy or self.is_labelled or self.is_padded
        )
