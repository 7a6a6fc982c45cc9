"""One sheet of a workbook. Every cell is read as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from hushtable import _core
from hushtable.base.arrays import Integers
from hushtable.base.extras import require
from hushtable.errors import InputError
from hushtable.io.reading.columns import cell_text
from hushtable.io.reading.header import (
    MAX_TITLE_LINES,
    Header,
    Hints,
    accept,
    find_header,
    find_line,
)
from hushtable.io.reading.lines import Line
from hushtable.io.reading.options import ReadOptions
from hushtable.io.reading.records import RecordPartition, widths_and_cells
from hushtable.io.reading.table import Table, explain_file, privately
from hushtable.io.sources import shown

_BATCH_CELLS = 1_000_000
_explain = partial(explain_file, expected="a workbook without a password")


class Sheet:
    delimiters = (None,)

    def __init__(self, workbook: Any, name: str, header_row: int | None = None) -> None:
        try:
            self._sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        except TypeError:  # older releases lack the argument, and newer ones warn without it
            self._sheet = workbook.get_sheet_by_name(name)
        self._top_rows = (header_row or 0) + 4 * MAX_TITLE_LINES

    def _rows(self) -> Iterator[list[str]]:
        """From cell A1, wherever the filled cells begin."""
        if not self._sheet.height:
            return
        rows, margin = self._sheet.iter_rows(), [""] * self._sheet.start[1]
        for _ in range(self._sheet.end[0] + 1):
            try:
                cells = next(rows)
            except (KeyboardInterrupt, MemoryError):
                raise
            except BaseException:  # a date or duration far out of range, which may be a panic
                cells = []
            yield margin + [cell_text(cell) or "" for cell in cells]

    @cached_property
    def top(self) -> list[Line]:
        rows = enumerate(islice(self._rows(), self._top_rows), 1)
        return [Line(number, number, tuple(map(str.strip, cells))) for number, cells in rows]

    def split(
        self, line: Line, names: list[str], labels: Sequence[str], wanted: list[int]
    ) -> Iterator[Any]:
        """The records under `line`."""
        rows = islice(self._rows(), line.end, None)
        while batch := list(islice(rows, _BATCH_CELLS // len(line.cells) + 1)):
            yield _core.sheet_records(batch, names, labels, wanted)

    def below(
        self, line: Line, delimiter: str | None, width: int, column: int
    ) -> Iterator[tuple[Integers, pa.Array]]:
        return widths_and_cells(self.split(line, [""] * width, [], [column]))


@dataclass(frozen=True, eq=False)
class SheetPartition(RecordPartition):
    sheet: str

    def split(self, wanted: list[int]) -> Iterator[Any]:
        with _open_workbook(self.path) as workbook:
            sheet = Sheet(workbook, self.sheet)
            yield from sheet.split(self.header.line, self.header.cells, self.labels, wanted)

    def explain(self, error: Exception) -> str:
        return _explain(self.path, error)


def open_workbook(path: Path, options: ReadOptions, hints: Hints) -> Table | None:
    """None for a workbook with nothing in it."""
    found = privately(partial(_find_table, path, options, hints), partial(_explain, path))
    if found is None:
        return None
    sheet, header = found
    return SheetPartition(header.names, path, options, header, hints.labels, sheet).as_table()


def _open_workbook(path: Path) -> Any:
    calamine = require("python_calamine", "excel", "reading a workbook")
    return calamine.CalamineWorkbook.from_path(path)


def _find_table(path: Path, options: ReadOptions, hints: Hints) -> tuple[str, Header] | None:
    with _open_workbook(path) as workbook:
        names = _candidate_sheets(workbook, options.sheet, path)
        sheets = {name: Sheet(workbook, name, options.header_row) for name in names}
    sheets = {name: own for name, own in sheets.items() if any(line.filled for line in own.top)}
    if not sheets:
        return None
    if len(sheets) == 1:
        ((name, sheet),) = sheets.items()
        return name, find_header(sheet, shown(path), options.header_row, hints)
    # Notes are a single column. A header of one cell beside a wider table is passed over too.
    lines = {name: find_line(sheet, hints) for name, sheet in sheets.items()}
    tables = [name for name, (line, _) in lines.items() if len(line.filled) > 1]
    if len(tables) != 1:
        raise InputError(
            f"{shown(path)} has several tables: choose one of {tables or list(sheets)} with "
            "sheet= (--sheet)"
        )
    (name,) = tables
    if options.header_row is None:
        return name, accept(*lines[name], shown(path), hints)
    return name, find_header(sheets[name], shown(path), options.header_row, hints)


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
