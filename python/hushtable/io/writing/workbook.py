"""A workbook of one sheet, in which text is never a formula, a link or a number."""

import datetime
import decimal
import io
import math
import tempfile
import traceback
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa

from hushtable.base.extras import require
from hushtable.errors import LimitError
from hushtable.io.writing.delimited import spell

MAX_ROWS = 1_048_575  # below the header
_MAX_CELL_CHARACTERS = 32_767
_EXACT_INTEGERS = 10**15
_FIRST_DAY = datetime.date(1900, 3, 1)  # Excel's calendar is wrong before this
_SLICE_ROWS = 10_000


def require_writer() -> ModuleType:
    return require("xlsxwriter", "excel", "writing a workbook")


def check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise LimitError(
            f"a workbook holds at most {MAX_ROWS:,} rows: ask for fewer, or write .csv or .parquet"
        )


def write_workbook(path: Path, batches: Iterable[pa.Table]) -> None:
    xlsxwriter = require_writer()
    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        # Zipped in memory: an archive that fails on a full disk complains again when collected.
        workbook = xlsxwriter.Workbook(archive := io.BytesIO(), options)
        sheet = _Sheet(workbook)
        try:
            sheet.fill(batches)
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            # Lets go of the half-made archive now, while its buffer is still open.
            traceback.clear_frames(error.args[0].__traceback__)
            raise error.args[0] from None  # the OSError that it wraps
        finally:
            with suppress(OSError):
                sheet.sheet.row_data_fh.close()
    path.write_bytes(archive.getbuffer())


class _Sheet:
    def __init__(self, workbook: Any) -> None:
        self.sheet = workbook.add_worksheet()
        self.date = workbook.add_format({"num_format": "yyyy-mm-dd"})
        self.timestamp = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self.time = workbook.add_format({"num_format": "hh:mm:ss"})

    def fill(self, batches: Iterable[pa.Table]) -> None:
        row = 0
        for index, table in enumerate(batches):
            if index == 0:
                for position, field in enumerate(table.schema):
                    # A date that does not fit its column is shown as ####.
                    width = 20 if pa.types.is_temporal(field.type) else 12
                    self.sheet.set_column(position, position, width)
                    self._write_text(0, position, field.name)
            for rows in table.to_batches(_SLICE_ROWS):
                for cells in zip(*map(_cells, rows.columns), strict=True):
                    row += 1
                    for position, cell in enumerate(cells):
                        if cell is not None:
                            self._write(row, position, cell)

    def _write(self, row: int, position: int, cell: Any) -> None:
        """Whatever Excel would round or misdate is written as text."""
        if isinstance(cell, bool):
            self.sheet.write_boolean(row, position, cell)
        elif (isinstance(cell, int) and abs(cell) < _EXACT_INTEGERS) or (
            isinstance(cell, float | decimal.Decimal) and math.isfinite(cell)
        ):
            self.sheet.write_number(row, position, cell)
        elif isinstance(cell, datetime.date) and cell.toordinal() >= _FIRST_DAY.toordinal():
            style = self.timestamp if isinstance(cell, datetime.datetime) else self.date
            self.sheet.write_datetime(row, position, cell, style)
        elif isinstance(cell, datetime.time):
            self.sheet.write_datetime(row, position, cell, self.time)
        else:
            self._write_text(row, position, str(cell))

    def _write_text(self, row: int, position: int, text: str) -> None:
        if len(text) > _MAX_CELL_CHARACTERS:
            raise LimitError(
                f"a workbook's cell holds at most {_MAX_CELL_CHARACTERS:,} characters: "
                "write .csv or .parquet"
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy this into the sheet as markup; in fragments it is escaped.
            self.sheet.write_rich_string(row, position, text[0], text[1], text[2:])
        else:
            self.sheet.write_string(row, position, text)


def _cells(column: pa.Array) -> list[Any]:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_float32(kind) or pa.types.is_duration(kind):
        column = spell(column).cast(pa.float64())  # widening 0.1 directly adds digits
    elif pa.types.is_timestamp(kind) and kind.tz:
        column = spell(column)  # Excel has no time zones
    return list(column.to_pylist())
