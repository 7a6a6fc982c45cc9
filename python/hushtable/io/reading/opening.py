"""The way in for every kind of table."""

import dataclasses
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from hushtable.errors import InputError, OptionError
from hushtable.io.reading.files import open_files
from hushtable.io.reading.frames import open_arrow, open_dask, open_pandas
from hushtable.io.reading.header import Hints
from hushtable.io.reading.options import ReadOptions
from hushtable.io.reading.table import Table
from hushtable.io.sources import shown, sources_of

_DEFAULTS = ReadOptions()


def open_exactly(table: Any, options: ReadOptions = _DEFAULTS) -> Table:
    """A table whose rows may decide its layout. This is NOT private."""
    opened = open_table(table, options, Hints())
    empty = set(opened.header.unnamed if opened.header else ()).intersection(opened.names)
    for partition in opened.partitions if empty else ():
        for batch in partition.batches(sorted(empty)):
            for name in batch.column_names:
                if pc.any(pc.match_substring_regex(batch[name].cast("string"), r"\S")).as_py():
                    empty.discard(name)
    kept = [place for place, name in enumerate(opened.names) if name not in empty]
    return dataclasses.replace(
        opened,
        labels=tuple(opened.labels[place] for place in kept),
        storages=tuple(opened.storages[place] for place in kept),
    )


def open_table(table: Any, options: ReadOptions, hints: Hints) -> Table:
    """Settle a table's columns and how to read it. Its rows reach only `hints.judge`."""
    if isinstance(table, Table):
        return table
    if sources := sources_of(table):
        try:
            return open_files(sources, options, hints)
        except OSError as error:
            raise InputError(f"{shown(error.filename)} cannot be read: {error.strerror}") from None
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
