"""One sheet of a workbook. Every cell is read as text."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from hushtable.errors import InputError
from hushtable.extras import require
from hushtable.reading.columns import cell_text, text_column
from hushtable.reading.header import SAMPLE_ROWS, Header, Row, find_header
from hushtable.reading.options import ReadOptions
from hushtable.reading.records import to_records
from hushtable.reading.table import Partition, Table, explain_file, privately
from hushtable.storage import Storage

_BATCH_CELLS = 1_000_000
_MAX_NOTE_ROWS = 30
_explain = partial(explain_file, expected="a workbook without a password")


@dataclass(frozen=True, eq=False)
class SheetPartition(Partition):
    path: Path
    sheet: str
    header: Header

    def read(self, columns: list[str]) -> Generator[pa.Table]:
        with _open_workbook(self.path) as workbook:
            rows = islice(_rows(workbook, self.sheet), self.header.last_line, None)
            while batch := list(islice(rows, _BATCH_CELLS // len(self.names))):
                cells = [text_column(column) for column in zip(*batch, strict=True)]
                yield to_records(cells, self.header, self.path)

    def explain(self, error: Exception) -> str:
        return _explain(self.path, error)


def open_workbook(path: Path, options: ReadOptions, expected: Sequence[str]) -> Table:
    sheet, rows = privately(partial(_sample, path, options), partial(_explain, path))
    header = find_header(rows, path, options.header_row, expected)
    partition = SheetPartition(header.names, path, sheet, header)
    return Table(header.names, (Storage(),) * len(header.names), [partition])


def _open_workbook(path: Path) -> Any:
    calamine = require("python_calamine", "excel", "reading a workbook")
    return calamine.CalamineWorkbook.from_path(path)


def _rows(workbook: Any, name: str) -> Iterator[list[object]]:
    """A sheet's rows, from row 1."""
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    except TypeError:  # older releases lack the argument, and newer ones warn without it
        sheet = workbook.get_sheet_by_name(name)
    return iter(sheet.iter_rows() if sheet.height else ())


def _sample(path: Path, options: ReadOptions) -> tuple[str, list[Row]]:
    with _open_workbook(path) as workbook:
        samples = {}
        for name in _candidate_sheets(workbook, options.sheet, path):
            first_rows = islice(_rows(workbook, name), SAMPLE_ROWS + (options.header_row or 0))
            rows = [
                Row(number, number, [(cell_text(cell) or "").strip() for cell in cells])
                for number, cells in enumerate(first_rows, 1)
            ]
            if rows := [row for row in rows if any(row.cells)]:
                samples[name] = rows
    tables = [name for name, rows in samples.items() if not _is_notes(rows)] or list(samples)
    if len(tables) > 1:
        raise InputError(f"{path} has several tables: choose one of {tables} with sheet= (--sheet)")
    return (tables[0], samples[tables[0]]) if tables else ("", [])


def _is_notes(rows: list[Row]) -> bool:
    return len(rows) <= _MAX_NOTE_ROWS and all(sum(map(bool, row.cells)) == 1 for row in rows)


def _candidate_sheets(workbook: Any, sheet: str | int | None, path: Path) -> list[str]:
    names: list[str] = workbook.sheet_names
    if sheet is None:
        calamine = require("python_calamine", "excel", "reading a workbook")
        usable = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
        return [s.name for s in workbook.sheets_metadata if (s.typ, s.visible) == usable]
    # The command line passes a position as text; a sheet of that name comes first.
    choices = {str(position): name for position, name in enumerate(names, 1)}
    if isinstance(sheet, str):
        choices |= {name: name for name in names}
    if str(sheet) not in choices:
        raise InputError(f"{path} has no sheet {sheet!r}: sheet= (--sheet) takes one of {names}")
    return [choices[str(sheet)]]
