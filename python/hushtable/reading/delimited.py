"""CSV and its relatives. Every cell is read as text."""

import io
import re
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from hushtable.errors import InputError
from hushtable.reading.header import SAMPLE_ROWS, Header, Row, find_header
from hushtable.reading.options import ReadOptions, is_delimiter
from hushtable.reading.records import ragged, to_records
from hushtable.reading.table import Partition, Table, explain_file, privately
from hushtable.reading.text_stream import (
    PIECE_CHARACTERS,
    has_padded_quote,
    open_text,
    pieces,
    read_line,
    split_cells,
)
from hushtable.storage import Storage

# On a tie the comma loses, since it is also a decimal mark and part of ordinary text.
_DELIMITERS = "\t;|,"


@dataclass(frozen=True, eq=False)
class TextPartition(Partition):
    path: Path
    encoding: str | None
    delimiter: str
    header: Header
    width: int  # cells in a usual row, which trailing separators add to

    def read(self, columns: list[str]) -> Generator[pa.Table]:
        with open_text(self.path, self.encoding) as text:
            for _ in range(self.header.last_line):
                read_line(text, self.path)
            for piece in pieces(text, self.delimiter, self.path):
                cells = self._parse_regular(piece) or self._parse_irregular(piece)
                yield to_records(cells, self.header, self.path)

    def explain(self, error: Exception) -> str:
        return _explain(self.path, self.encoding, error)

    def _parse_regular(self, piece: bytes) -> list[pa.ChunkedArray] | None:
        if has_padded_quote(piece, self.delimiter):
            return None
        names = list(map(str, range(self.width)))
        # Arrow's threads may let go of their input late, and if that is Python's memory and the
        # interpreter is exiting, the process aborts.
        copy = pa.allocate_buffer(len(piece))
        memoryview(copy).cast("B")[:] = piece
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(copy),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter, newlines_in_values=b'"' in piece
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        return list(table.columns)

    def _parse_irregular(self, piece: bytes) -> list[pa.Array]:
        """Slower, but takes lines of spaces, stray trailing separators and very long records."""
        needed = self.header.positions[-1] + 1
        rows = []
        for cells in split_cells(io.StringIO(piece.decode(), newline=""), self.delimiter):
            if len(cells) >= needed and not "".join(cells[needed:]).strip():
                rows.append(cells)
            elif "".join(cells).strip():
                raise ragged(self.path)
        return [pa.array([row[i] for row in rows], pa.string()) for i in range(needed)]


def open_delimited(path: Path, options: ReadOptions, expected: Sequence[str]) -> Table:
    lines = privately(
        partial(_first_lines, path, options), partial(_explain, path, options.encoding)
    )
    delimiter = options.delimiter
    if lines:
        lines[0] = lines[0].removeprefix("\ufeff")
        if "\0" in lines[0]:
            raise InputError(_explain(path, options.encoding, UnicodeError()))
        hint = re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.IGNORECASE)
        if hint and is_delimiter(hint[1]):
            delimiter, lines[0] = delimiter or hint[1], "\n"
    # Whatever stands above a given header is not parsed, so it may hold stray quotes.
    for index in range(min((options.header_row or 1) - 1, len(lines))):
        lines[index] = "\n"
    delimiter = delimiter or _choose_delimiter(lines, path)
    rows = _sample_rows(lines, delimiter)
    header = find_header(rows, path, options.header_row, expected)
    width = max(_usual_width(rows)[0], header.positions[-1] + 1)
    partition = TextPartition(header.names, path, options.encoding, delimiter, header, width)
    return Table(header.names, (Storage(),) * len(header.names), [partition])


def _first_lines(path: Path, options: ReadOptions) -> list[str]:
    lines: list[str] = []
    size = 0
    with open_text(path, options.encoding) as text:
        while len(lines) < SAMPLE_ROWS + (options.header_row or 0) and size < PIECE_CHARACTERS:
            if not (line := read_line(text, path)):
                break
            lines.append(line)
            size += len(line)
    return lines


def _sample_rows(lines: list[str], delimiter: str) -> list[Row]:
    reader = split_cells(lines, delimiter)
    rows, first_line = [], 1
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(Row(first_line, reader.line_num, stripped))
        first_line = reader.line_num + 1
    return rows


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    return Counter(len(row.cells) for row in rows).most_common(1)[0] if rows else (0, 0)


def _choose_delimiter(lines: list[str], path: Path) -> str:
    """The delimiter that splits the most rows alike."""

    def rows_split_alike(delimiter: str) -> int:
        if not any(delimiter in line for line in lines):
            return 0
        width, count = _usual_width(_sample_rows(lines, delimiter))
        return count if width > 1 else 0

    scores = {delimiter: rows_split_alike(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else "\t" if ".tsv" in path.name.lower() else ","


def _explain(path: Path, encoding: str | None, error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return (
            f"{path} is not {encoding or 'UTF-8'} text: name its encoding with encoding= "
            "(--encoding), such as cp1252, utf-16 or gb18030"
        )
    return explain_file(path, error, f"a {path.suffix} file")
