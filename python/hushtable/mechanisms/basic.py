"""Laplace noise, Gaussian noise and selection, for values whose sensitivity the caller knows."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from hushtable.accounting import Accountant, Cost, fit_cost
from hushtable.accounting.checks import positive, probability
from hushtable.base.arrays import Integers
from hushtable.errors import OptionError
from hushtable.mechanisms.cells import (
    as_array,
    check_numeric,
    holds_integers,
    read_floats,
    read_integers,
)
from hushtable.mechanisms.grid import Grid
from hushtable.mechanisms.release import check_scale, pay, spendable

# Rounding reals to the grid adds at most 1/256 to the sensitivity.
_GRID_BITS = 9


def laplace(
    values: Any,
    sensitivity: float,
    epsilon: float,
    *,
    accountant: Accountant | None = None,
    label: str = "laplace",
    insecure_seed: int | None = None,
) -> Any:
    """Add exact Laplace noise: ε-DP if one person moves `values` by at most `sensitivity` in L1.

    Takes a scalar, an array, a Series or a DataFrame, and returns the same kind. Its shape, dtype
    and index are public. Integer dtypes give int64, and anything else float64. Missing counts as 0.
    """
    cost = Cost.pure(epsilon)
    vector = _Vector(values, sensitivity, 1 / float(epsilon), norm=1)
    noise = pay(cost, accountant, label, insecure_seed)
    return vector.restore(noise.laplace(vector.read(), vector.sensitivity, spendable(epsilon)))


def gaussian(
    values: Any,
    sensitivity: float,
    epsilon: float | None = None,
    delta: float | None = None,
    *,
    rho: float | None = None,
    accountant: Accountant | None = None,
    label: str = "gaussian",
    insecure_seed: int | None = None,
) -> Any:
    """Add exact Gaussian noise for an L2 `sensitivity`, at (ε, δ) or at ρ. See `laplace`."""
    if rho is not None and epsilon is None and delta is None:
        cost = Cost(rho=positive("rho", rho))
    elif rho is None and epsilon is not None and delta is not None:
        # The ρ of a fit, so that an accountant admits a release at its own (ε, δ).
        cost = Cost(
            rho=fit_cost(epsilon, probability("delta", delta)).rho, request=(epsilon, delta)
        )
    else:
        raise OptionError("gaussian takes either epsilon and delta, or rho")
    vector = _Vector(values, sensitivity, math.sqrt(0.5 / cost.rho), norm=2)
    noise = pay(cost, accountant, label, insecure_seed)
    return vector.restore(noise.gaussian(vector.read(), vector.sensitivity, cost.rho))


def exponential(
    scores: Any,
    sensitivity: float,
    epsilon: float,
    *,
    accountant: Accountant | None = None,
    label: str = "exponential",
    insecure_seed: int | None = None,
) -> int:
    """Choose a position with probability ∝ exp(ε·score / (2·sensitivity)).

    ε-DP if one person moves no score by more than `sensitivity`. Missing counts as 0.
    """
    cost = Cost.selection(epsilon)
    vector = _Vector(scores, sensitivity, 2 / float(epsilon), norm=math.inf)
    if vector.source.ndim != 1 or vector.source.size == 0:
        raise OptionError("scores must be a flat list with one score for each candidate")
    noise = pay(cost, accountant, label, insecure_seed)
    return noise.choose(vector.read(), vector.sensitivity, spendable(epsilon))


class _Vector:
    """A caller's numbers as integers. Only `read` looks at the values."""

    def __init__(self, values: Any, sensitivity: float, spread: float, norm: float) -> None:
        """`spread` is the noise's scale at sensitivity 1; `norm` is the sensitivity's p."""
        check_scale(spread)
        self.sensitivity = Fraction(positive("sensitivity", sensitivity))
        self.source = as_array(values)
        check_numeric(self.source)
        self._is_scalar = self.source.ndim == 0 and not isinstance(values, np.ndarray)
        self._grid = None
        if not holds_integers(self.source):
            # Rounding can move each cell of two neighbours one step further apart.
            rounding = math.ceil(max(1, self.source.size) ** (1 / norm))
            finest = float(sensitivity) * min(1 / rounding, spread)
            self._grid = Grid.dividing(max(finest, math.ulp(0)), _GRID_BITS)
            self.sensitivity = self.sensitivity / Fraction(2) ** self._grid.exponent + rounding
        check_scale(self.sensitivity * Fraction(spread))

    def read(self) -> Integers:
        if self._grid is None:
            return read_integers(self.source)
        return self._grid.steps(read_floats(self.source))

    def restore(self, noisy: Integers) -> Any:
        source = self.source
        result = (noisy if self._grid is None else self._grid.values(noisy)).reshape(source.shape)
        if isinstance(source, pd.DataFrame):
            return pd.DataFrame(result, source.index, source.columns, copy=False)
        if isinstance(source, pd.Series):
            return pd.Series(result, source.index, name=source.name, copy=False)
        return result.item() if self._is_scalar else result
