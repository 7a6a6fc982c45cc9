"""CSV and its relatives. Every cell is read as text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from hushtable import _core
from hushtable.base.arrays import Integers
from hushtable.base.threads import in_threads
from hushtable.errors import InputError, LimitError
from hushtable.io.reading import text_stream
from hushtable.io.reading.header import MAX_TITLE_LINES, Header, Hints, find_header
from hushtable.io.reading.lines import Line
from hushtable.io.reading.options import ReadOptions, is_delimiter
from hushtable.io.reading.records import RecordPartition, widths_and_cells
from hushtable.io.reading.table import Table, explain_file, privately
from hushtable.io.reading.text_stream import Dialect, pieces, read_text
from hushtable.io.sources import shown

# On a tie the comma loses, since it is also a decimal mark and part of ordinary text.
_DELIMITERS = "\t;|,"
_TOP_CHUNK_BYTES = 1 << 16
_MAX_TOP_CHARACTERS = 8 << 20
# Names that a spreadsheet has wrapped are quoted, and span lines. Any other quote is text.
# A later line of such a name has no delimiter, which a record would.
_QUOTED = re.compile(
    r'(?<![^\t;|,\r\n]) *"(?:[^"\r\n]|"")*+'
    r'(?:[\r\n]++(?:[^"\r\n\t;|,]|, |"")*+){0,8}"(?= *(?:[\t;|,\r\n]|$))'
)


@dataclass(frozen=True)
class TextFile:
    path: Path
    options: ReadOptions

    @cached_property
    def top(self) -> list[Line]:
        skipped = (self.options.header_row or 1) - 1
        text = self._start(skipped + 4 * MAX_TITLE_LINES)
        # A carriage return alone ends lines only if it ends the first.
        line_end = "\r" if re.match(rf"(?:{_QUOTED.pattern}|[^\r\n])*+\r(?!\r*\n)", text) else "\n"
        delimiter, lines = self.options.delimiter, list[Line]()
        start, number, end = 0, 1, re.escape(line_end)
        plain, wrapped = (
            re.compile(rf"(?:{q}[^{end}])*+{end}") for q in ("", f"{_QUOTED.pattern}|")
        )
        while number <= skipped + 4 * MAX_TITLE_LINES:
            # Whatever stands above a given header is not parsed, so it may hold stray quotes.
            if not (found := (plain if number <= skipped else wrapped).match(text, start)):
                break
            record, start = found[0].rstrip("\r\n"), found.end()
            hint = re.fullmatch(r'"?sep=(.)"?[,;\s]*', record, re.IGNORECASE)
            if number == 1 and hint and is_delimiter(hint[1]):
                delimiter, record = delimiter or hint[1], ""
            dialect = _dialect(record, delimiter, line_end)
            cells = tuple(map(str.strip, _core.split_cells(record, dialect.delimiter)))
            lines.append(Line(number, start, cells, dialect))
            number += found[0].count(line_end)
        if not lines and text:
            raise LimitError(f"the first line of {shown(self.path)} is too long to be a header")
        return lines

    def _start(self, lines: int) -> str:
        """At least this many lines, if the file has them and they are not very long."""
        text, ends = [], 0
        with closing(read_text(self.path, self.options.encoding, _TOP_CHUNK_BYTES)) as chunks:
            for chunk in chunks:
                text.append(chunk)
                ends += max(chunk.count("\n"), chunk.count("\r"))
                if ends > lines or len(text) * _TOP_CHUNK_BYTES > _MAX_TOP_CHARACTERS:
                    return "".join(text)
        whole = "".join(text)
        return whole + ("\r" if "\r" in whole and "\n" not in whole else "\n")

    def split(
        self,
        line: Line,
        dialect: Dialect,
        names: list[str],
        labels: Sequence[str],
        wanted: list[int],
    ) -> Iterator[Any]:
        """The records under `line`."""
        text = read_text(self.path, self.options.encoding, text_stream.PIECE_BYTES)
        with closing(text):
            yield from in_threads(
                lambda piece: _core.text_records(piece, dialect, names, labels, wanted),
                pieces(text, line.end, dialect, len(names)),
            )

    @property
    def delimiters(self) -> Sequence[str | None]:
        return self.options.delimiter or _DELIMITERS

    def below(
        self, line: Line, delimiter: str | None, width: int, column: int
    ) -> Iterator[tuple[Integers, pa.Array]]:
        assert line.dialect is not None
        dialect = replace(line.dialect, delimiter=delimiter)
        return widths_and_cells(self.split(line, dialect, [""] * width, [], [column]))


@dataclass(frozen=True, eq=False)
class TextPartition(RecordPartition):
    def split(self, wanted: list[int]) -> Iterator[Any]:
        file, line = TextFile(self.path, self.options), self.header.line
        assert line.dialect is not None
        return file.split(line, line.dialect, self.header.cells, self.labels, wanted)

    def explain(self, error: Exception) -> str:
        return _explain(self.path, error)


def open_delimited(path: Path, options: ReadOptions, hints: Hints) -> Table | None:
    """None for a file with nothing in it."""
    file = TextFile(path, options)

    def header_of_file() -> Header | None:
        first = next((line for line in file.top if line.filled), None)
        if first is None:
            return None
        if "\0" not in "".join(first.cells):
            header = find_header(file, shown(path), options.header_row, hints)
            if options.encoding or "\ufffd" not in "".join(header.cells):
                return header
        raise undecoded(shown(path), options.encoding)

    if (header := privately(header_of_file, partial(_explain, path))) is None:
        return None
    return TextPartition(header.names, path, options, header, hints.labels).as_table()


def undecoded(source: object, encoding: str | None) -> InputError:
    return InputError(
        f"{source} is not {encoding or 'UTF-8'} text: name its encoding with encoding= "
        "(--encoding), such as cp1252, utf-16 or gb18030"
    )


def _dialect(record: str, delimiter: str | None, line_end: str) -> Dialect:
    """From this line alone. In ordinary text a space follows a comma or a semicolon."""
    bare = _QUOTED.sub("", record)

    def uses(mark: str) -> tuple[int, int]:
        return bare.count(mark) - bare.count(f"{mark} "), bare.count(mark)

    best = delimiter or max(_DELIMITERS, key=uses)
    unspaced, count = uses(best)
    return Dialect(best if count or delimiter else None, count > 0 == unspaced, line_end)


def _explain(path: Path, error: Exception) -> str:
    return explain_file(path, error, f"a {path.suffix} file")
