"""What a user can settle about a text file or a workbook."""

import io
from dataclasses import dataclass

from hushtable.errors import OptionError

MAX_HEADER_ROW = 10_000


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None  # a line or a sheet's row, from 1
    sheet: str | int | None = None  # a name, or a position from 1

    def __post_init__(self) -> None:
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except (LookupError, TypeError, ValueError):
                raise OptionError(
                    f"unknown encoding {self.encoding!r}: use a name such as cp1252 or gb18030"
                ) from None
        if self.delimiter in ("tab", r"\t"):  # a tab is hard to type in a shell
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and not is_delimiter(self.delimiter):
            raise OptionError(
                "delimiter must be 'tab' or one ASCII character other than a letter, digit, space, "
                f"quote or line end, not {self.delimiter!r}"
            )
        if self.header_row is not None and not (
            type(self.header_row) is int and 1 <= self.header_row <= MAX_HEADER_ROW
        ):
            raise OptionError(
                f"header_row must be a whole number from 1 to {MAX_HEADER_ROW:,}, "
                f"not {self.header_row!r}"
            )
        if not isinstance(self.sheet, str | None) and not (
            type(self.sheet) is int and self.sheet >= 1
        ):
            raise OptionError(f"sheet must be a name or a position from 1, not {self.sheet!r}")


def is_delimiter(text: object) -> bool:
    return (
        isinstance(text, str)
        and len(text) == 1
        and text.isascii()
        and not text.isalnum()
        and text not in ' "\r\n\0'
    )
