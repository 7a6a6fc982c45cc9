"""Reads values as numbers or labels, each cell alone, so that no cell can cause an error."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from enum import IntEnum
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from hushtable.base.arrays import Integers
from hushtable.errors import OptionError
from hushtable.features.cells import Cells, Form, Spelling
from hushtable.io.reading.columns import text_column

Floats = NDArray[np.float64]
Column: TypeAlias = "pd.Series[Any]"
Typed: TypeAlias = "NDArray[Any] | pd.Series[Any] | pd.DataFrame"
# The rank keeps True apart from 1, and lets labels of mixed kinds be sorted.
Label = tuple[int, bool | int | float | str | None]
_MISSING: Label = (3, None)
_INT64 = np.iinfo(np.int64)


class Reading(IntEnum):
    """How a cell fared when it was read as a number."""

    MISSING = 0
    PLAIN = 1
    CONFIRMING = 2  # a number under the chosen decimal mark only
    AMBIGUOUS = 3  # as `1,234`
    CONTRARY = 4  # a number under the other mark only
    UNREAD = 5


def as_column(values: object, name: str) -> Column:
    """A Series that keeps an array's dtype. A list gets none, since its values would choose it."""
    if isinstance(values, pd.Series):
        return values
    is_flat = len(getattr(values, "shape", [0])) == 1
    if not is_flat or is_scalar(values) or isinstance(values, Mapping):
        raise OptionError(f"{name} must be one column: a Series, a flat array or a list")
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values, dtype=values.dtype)
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufcmM":
        return pd.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
    cells: Any = values.to_pylist() if hasattr(values, "to_pylist") else values
    return pd.Series(np.fromiter(cells, object), dtype=object)


def is_scalar(values: object) -> bool:
    return isinstance(values, str | bytes) or not isinstance(values, Iterable)


def as_array(values: object) -> Typed:
    """Numbers of any shape. As in `as_column`, only arrays and lone scalars have a dtype."""
    if isinstance(values, np.ndarray | pd.Series | pd.DataFrame):
        return values
    if isinstance(values, int):
        return np.array(min(max(values, _INT64.min), _INT64.max), np.int64)
    if isinstance(values, Real | Decimal | np.generic):
        return np.asarray(values)
    if isinstance(values, list | tuple):
        return np.array(values, object)
    return as_column(values, "values").array.to_numpy(object)


def check_numeric(values: Typed) -> None:
    """Text passes, since one stray cell is enough to make a reader store numbers as text."""
    if _kinds(values) & set("cmMV"):
        raise OptionError("values must be real numbers; convert dates and durations to numbers")


def holds_numbers(values: Typed) -> bool:
    return _kinds(values) <= set("biuf")


def holds_integers(values: Typed) -> bool:
    return _kinds(values) <= set("biu")


def read_integers(values: Typed) -> Integers:
    """Flat int64 with missing as 0. Contiguous int64 is not copied."""
    if isinstance(values, pd.DataFrame):
        columns = [read_integers(column) for _, column in values.items()]
        return np.array(columns, np.int64).T.ravel()
    if isinstance(values, pd.Series) and not isinstance(values.dtype, np.dtype):
        values = values.to_numpy(np.uint64 if values.dtype.kind == "u" else np.int64, na_value=0)
    array = np.asarray(values)
    if array.dtype.kind == "u":
        array = np.minimum(array, np.uint64(_INT64.max))
    return np.require(array, np.int64, ["C", "A"]).reshape(-1)


def read_floats(values: Typed) -> Floats:
    """Flat float64, with NaN for whatever is not a number."""
    if isinstance(values, pd.DataFrame):
        return np.array([read_floats(column) for _, column in values.items()], float).T.ravel()
    if not holds_numbers(values):
        return read_written(values, 0)[0]
    with np.errstate(all="ignore"):
        if isinstance(values, pd.Series):
            return values.to_numpy(float, na_value=np.nan)
        return np.asarray(values, float).reshape(-1)


def read_written(values: "NDArray[Any] | Column", convention: int) -> tuple[Floats, Integers]:
    """Cells that may be text as numbers, read as a fit reads them, and each one's `Reading`."""
    cells = np.asarray(values.astype(object)).ravel()
    is_text = np.fromiter((isinstance(cell, str) for cell in cells), bool, len(cells))
    numbers, readings = np.empty(len(cells)), np.empty(len(cells), np.int64)
    numbers[is_text], readings[is_text] = _read_text(text_column(cells[is_text]), convention)
    # A true number has no decimal mark to misread.
    others = cells[~is_text]
    with np.errstate(all="ignore"):
        numbers[~is_text] = np.fromiter(map(_number, others), float, len(others))
    readings[~is_text] = Reading.PLAIN
    lost = ~is_text & np.isnan(numbers)
    readings[lost] = [Reading.MISSING if _is_missing(c) else Reading.UNREAD for c in cells[lost]]
    return numbers, readings


def _read_text(text: pa.Array, convention: int) -> tuple[Floats, Integers]:
    cells = Cells(text)
    numbers, forms, spellings = cells.numbers(False, convention), *cells.parsed[:2]
    is_lost, is_other = np.isnan(numbers), ~np.isnan(cells.numbers(False, 1 - convention))
    cases = {
        Reading.MISSING: forms <= Form.NOT_AVAILABLE,
        Reading.CONTRARY: is_lost & is_other,
        Reading.UNREAD: is_lost,
        Reading.CONFIRMING: ~is_other,
        Reading.AMBIGUOUS: spellings == Spelling.FIRST | Spelling.SECOND,
    }
    return numbers, np.select(list(cases.values()), list(cases), Reading.PLAIN)


def _is_missing(cell: Any) -> bool:
    return isinstance(cell, Real | Decimal) or pd.isna(cell) is True


def read_labels(column: Column) -> tuple[Integers, list[Label]]:
    """A code for each cell, and the labels that occur, in sorted order."""
    dtype = column.dtype
    is_arrow_text = isinstance(dtype, pd.StringDtype) and dtype.storage == "pyarrow"
    positions: Any
    if dtype.kind in "biufmMU" or isinstance(dtype, pd.CategoricalDtype) or is_arrow_text:
        positions, present = pd.factorize(read_floats(column) if dtype.kind == "f" else column)
        labels = [_label_at(present, position) for position in range(len(present))]
        # Missing cells are at position -1.
        labels += [_MISSING] if (positions < 0).any() else []
    else:
        # Hashing objects would merge 1, 1.0 and True under whichever comes first.
        positions, labels = slice(None), [label_of(cell) for cell in column]
    distinct = sorted(set(labels))
    return positions_in(distinct, labels)[positions], distinct


def positions_in(known: list[Label], labels: list[Label]) -> Integers:
    """Where each label is among the known ones, or -1."""
    position = {label: index for index, label in enumerate(known)}
    return np.array([position.get(label, -1) for label in labels], np.int64)


def label_of(cell: Any) -> Label:
    """One spelling for equal cells: a boolean, a number, text, or missing."""
    if isinstance(cell, str):
        return (2, cell.encode(errors="replace").decode())
    if isinstance(cell, bool | np.bool_):
        return (0, bool(cell))
    if isinstance(cell, Integral) and not isinstance(cell, np.timedelta64):
        return (1, int(cell))
    if isinstance(cell, Real | Decimal):
        number = _number(cell)
        if math.isnan(number):
            return _MISSING
        return (1, int(number) if number.is_integer() else number)
    if pd.isna(cell) is True:
        return _MISSING
    return (2, str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell))


def _label_at(cells: Any, position: int) -> Label:
    try:
        return label_of(cells[position])
    except (OverflowError, ValueError, NotImplementedError):
        # Arrays can store dates that Python cannot represent.
        return _MISSING


def _kinds(values: Typed) -> set[str]:
    dtypes = values.dtypes if isinstance(values, pd.DataFrame) else [values.dtype]
    return {dtype.kind for dtype in dtypes}


def _number(cell: object) -> float:
    if not isinstance(cell, Real | Decimal | np.bool_):
        return math.nan
    try:
        return float(cell)
    except OverflowError:
        return -math.inf if cell < 0 else math.inf
    except (ValueError, TypeError):
        return math.nan
