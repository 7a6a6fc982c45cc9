"""Numbers that a caller has worked out from private rows, with the sensitivity they state."""

import math
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from hushtable.base.arrays import Floats, Integers
from hushtable.features.cells import Cells
from hushtable.features.grid import Grid
from hushtable.io.reading.columns import text_column
from hushtable.privacy.filter import check_scale

# Rounding reals to the grid adds at most 1/256 to the sensitivity.
_GRID_BITS = 9
_EXACT = (int, Fraction, Decimal, np.longdouble)


class Vector:
    """An array, Series or DataFrame as integers. Only `read` looks at the values."""

    def __init__(self, source: Any, sensitivity: float, spread: float, norm: float) -> None:
        """`spread` is the noise's scale at sensitivity 1; `norm` is the sensitivity's p."""
        check_scale(spread)
        self._source, self._grid, self.sensitivity = source, None, Fraction(sensitivity)
        if not dtype_kinds(source) <= set("biu"):
            # Rounding can move each cell of two neighbours one step further apart.
            rounding = math.ceil(max(1, source.size) ** (1 / norm))
            finest = sensitivity * min(1 / rounding, spread)
            self._grid = Grid.dividing(max(finest, math.ulp(0)), _GRID_BITS)
            self.sensitivity = self.sensitivity / Fraction(2) ** self._grid.exponent + rounding
        check_scale(self.sensitivity * Fraction(spread))

    def read(self) -> Integers:
        """Flat, with 0 for whatever is not a number. Contiguous int64 is not copied."""
        if isinstance(self._source, pd.DataFrame):
            return np.array([self._read(own) for _, own in self._source.items()], "i8").T.ravel()
        return self._read(self._source)

    def _read(self, values: Any) -> Integers:
        if self._grid is None:
            return _integers(values)
        floats = _floats(values)
        steps = self._grid.steps(floats)
        if values.dtype.kind != "f" or values.dtype == np.longdouble:
            # Rounding to a float first could move two neighbours many steps further apart.
            cells = np.asarray(values.astype(object)).ravel()
            for place, (cell, rounded) in enumerate(zip(cells, floats.tolist(), strict=True)):
                exact = int(cell) if isinstance(cell, np.integer) else cell
                if isinstance(exact, _EXACT) and 0 < abs(rounded) < math.inf and exact != rounded:
                    steps[place] = self._grid.exact_steps(Fraction(*exact.as_integer_ratio()))
        return steps

    def restore(self, noisy: Integers) -> Any:
        source = self._source
        result = (noisy if self._grid is None else self._grid.values(noisy)).reshape(source.shape)
        if isinstance(source, pd.DataFrame):
            return pd.DataFrame(result, source.index, source.columns, copy=False)
        if isinstance(source, pd.Series):
            return pd.Series(result, source.index, name=source.name, copy=False)
        return result


def dtype_kinds(values: Any) -> set[str]:
    dtypes = values.dtypes if isinstance(values, pd.DataFrame) else [values.dtype]
    return {dtype.kind for dtype in dtypes}


def _integers(values: Any) -> Integers:
    if not isinstance(values.dtype, np.dtype):
        values = values.to_numpy(np.uint64 if values.dtype.kind == "u" else np.int64, na_value=0)
    if values.dtype.kind == "u":
        values = np.minimum(values, np.uint64(2**63 - 1))
    return np.require(np.asarray(values), np.int64, ["C", "A"]).reshape(-1)


def _floats(values: Any) -> Floats:
    with np.errstate(all="ignore"):
        if values.dtype.kind in "biuf":
            is_plain = isinstance(values.dtype, np.dtype)
            plain = values if is_plain else values.to_numpy(float, na_value=np.nan)
            return np.asarray(plain, float).ravel()
        cells = np.asarray(values.astype(object)).ravel()
        numbers = np.fromiter(map(_number, cells), float, len(cells))
    others = np.isnan(numbers)
    numbers[others] = Cells(text_column(cells[others])).numbers(False, 0)
    return numbers


def _number(cell: Any) -> float:
    """Unlike the parser of text, this keeps the sign of a number that is too large to hold."""
    try:
        return float(cell) if isinstance(cell, Real | Decimal) else math.nan
    except OverflowError:
        return -math.inf if cell < 0 else math.inf
    except (ValueError, TypeError):
        return math.nan
