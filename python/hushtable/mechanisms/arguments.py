"""A caller's arguments as columns and as a gate. Shapes and dtypes are looked at, never values."""

from collections.abc import Iterable, Mapping
from datetime import time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from hushtable.accounting import Accountant, Cost
from hushtable.errors import OptionError
from hushtable.features.labels import as_object
from hushtable.io.reading import Table
from hushtable.io.reading.frames import open_pandas
from hushtable.privacy import Gate
from hushtable.privacy.vectors import dtype_kinds

AnySeries: TypeAlias = "pd.Series[Any]"
_KEPT_AS_OBJECTS = (time, timedelta, bytes)


def gate_for(cost: Cost, accountant: Accountant | None, label: str, seed: int | None) -> Gate:
    return Gate(cost, label if seed is None else f"{label} (not private)", accountant, None, seed)


def is_scalar(values: object) -> bool:
    return isinstance(values, str | bytes) or not isinstance(values, Iterable)


def as_column(values: object, name: str) -> AnySeries:
    """A Series that keeps an array's dtype. A list gets none, since its values would choose it."""
    if isinstance(values, pd.Series):
        return values
    is_flat = len(getattr(values, "shape", [0])) == 1
    if not is_flat or is_scalar(values) or isinstance(values, Mapping):
        raise OptionError(f"{name} must be one column: a Series, a flat array or a list")
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values, dtype=values.dtype)
    if isinstance(values, np.ma.MaskedArray):
        # pandas would choose the dtype by whether any cell is masked.
        return as_column(values.data, name).astype(object).mask(np.ma.getmaskarray(values), None)
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufcmM":
        array = values.astype(values.dtype.newbyteorder("="), copy=False)
        if array.dtype.kind in "mM" and np.datetime_data(array.dtype)[0] in "YMWDhm":
            # pandas would refuse what it cannot hold in seconds, and quote it.
            array = np.where(
                np.abs(array.view("i8").astype(float)) < 2**36, array, array.dtype.type("NaT")
            )
        return pd.Series(array, copy=False)
    cells: Any = values.to_pylist() if hasattr(values, "to_pylist") else values
    return pd.Series(np.fromiter(cells, object), dtype=object)


def aligned_columns(values: Any, **others: Any) -> dict[str, AnySeries]:
    """The values and the other columns that were given, once they are seen to match row by row."""
    given = {"values": values} | {name: own for name, own in others.items() if own is not None}
    columns = {name: as_column(own, name) for name, own in given.items()}
    indexes = [own.index for own in given.values() if isinstance(own, pd.Series)]
    is_aligned = all(index.equals(indexes[0]) for index in indexes)
    if not is_aligned or len(set(map(len, columns.values()))) > 1:
        raise OptionError(
            f"{' and '.join(given)} must have the same rows; take them from one table"
        )
    return columns


def as_table(columns: Mapping[str, AnySeries]) -> Table:
    """Columns side by side, for the reader of frames."""
    frame = {name: _readable(own).reset_index(drop=True) for name, own in columns.items()}
    return open_pandas(pd.DataFrame(frame, copy=False))


def _readable(column: AnySeries) -> AnySeries:
    """Arrow has no long double, and the reader would turn a time's label into seconds."""
    if isinstance(column.dtype, pd.ArrowDtype) and issubclass(column.dtype.type, _KEPT_AS_OBJECTS):
        return pd.Series(list(map(as_object, pa.array(column))), dtype=object)
    if isinstance(column.dtype, np.dtype) and column.dtype.char in "gm":
        with np.errstate(all="ignore"):
            return column.astype(float if column.dtype.kind == "f" else object)
    return column


def as_numbers(values: object) -> Any:
    """Numbers of any shape. As in `as_column`, only arrays and lone scalars have a dtype."""
    if isinstance(values, int):
        values = np.array(min(max(values, -(2**63)), 2**63 - 1), np.int64)
    elif isinstance(values, Real | Decimal | np.generic):
        values = np.asarray(values)
    elif isinstance(values, np.ma.MaskedArray):
        values = values.filled(0)
    elif isinstance(values, list | tuple):
        values = np.array(values, object)
    elif not isinstance(values, np.ndarray | pd.Series | pd.DataFrame):
        values = as_column(values, "values").array.to_numpy(object)
    # Text passes, since one stray cell is enough to make a reader store numbers as text.
    if dtype_kinds(values) & set("cmMV"):
        raise OptionError("values must be real numbers; convert dates and durations to numbers")
    return values
