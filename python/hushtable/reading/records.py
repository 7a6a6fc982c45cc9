"""From the cells of a text file or a sheet to records under a header."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from hushtable.errors import InputError
from hushtable.reading.header import Header


def ragged(path: Path) -> InputError:
    return InputError(
        f"{path} has rows with more or fewer cells than its header: quote cells that hold the "
        "delimiter and remove notes below the table, or set delimiter= (--delimiter) or "
        "header_row= (--header-row)"
    )


def to_records(columns: list[pa.Array | pa.ChunkedArray], header: Header, path: Path) -> pa.Table:
    """The named columns, without the rows whose cells are all blank."""
    named = set(header.positions)
    for position, column in enumerate(columns):
        if position not in named and not pc.all(_is_blank(column), min_count=0).as_py():
            raise ragged(path)
    table = pa.table([columns[position] for position in header.positions], header.names)
    return _drop_blank_rows(table)


def _drop_blank_rows(table: pa.Table) -> pa.Table:
    blank = pa.scalar(True)
    for column in table.columns:
        blank = pc.and_(blank, _is_blank(column))
        if not pc.any(blank).as_py():  # usually settled by the first column
            return table
    return table.filter(pc.invert(blank))


def _is_blank(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)).fill_null(True)
