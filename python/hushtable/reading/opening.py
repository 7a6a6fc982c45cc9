"""The way in for every kind of table."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from hushtable.errors import InputError, OptionError
from hushtable.reading.files import open_files
from hushtable.reading.frames import open_arrow, open_dask, open_pandas
from hushtable.reading.options import ReadOptions
from hushtable.reading.table import Table

_DEFAULTS = ReadOptions()


def open_table(table: Any, options: ReadOptions = _DEFAULTS) -> Table:
    """Settle a table's columns and how to read it, looking at no more than its first rows."""
    if isinstance(table, Table):
        return table
    sources = table if isinstance(table, list | tuple) else [table]
    if sources and all(isinstance(source, str | os.PathLike) for source in sources):
        if "" in sources:
            raise InputError("the path is empty: name a file, a folder or a glob")
        try:
            return open_files([Path(source) for source in sources], options)
        except OSError as error:
            raise InputError(f"{error.filename} cannot be read: {error.strerror}") from None
    if options != _DEFAULTS:
        raise OptionError(
            "encoding, delimiter, header_row and sheet apply to files: leave them out"
        )
    if isinstance(table, pd.DataFrame):
        return open_pandas(table)
    if hasattr(type(table), "to_delayed") and getattr(table, "ndim", None) == 2:
        return open_dask(table)
    if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.Series):
        return open_arrow(table)
    raise InputError(
        f"cannot read a {type(table).__name__} as a table: pass a pandas, polars, Arrow or Dask "
        "frame, or a path"
    )
