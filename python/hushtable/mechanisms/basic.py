"""Laplace noise, Gaussian noise and selection, for values whose sensitivity the caller knows."""

import math
from typing import Any

import numpy as np

from hushtable.accounting import Accountant, Cost, fit_cost
from hushtable.base.options import positive, probability
from hushtable.errors import OptionError
from hushtable.mechanisms.arguments import as_numbers, gate_for
from hushtable.privacy import Vector


def laplace(
    values: Any,
    sensitivity: float,
    epsilon: float,
    *,
    accountant: Accountant | None = None,
    label: str = "laplace",
    insecure_seed: int | None = None,
) -> Any:
    """Add exact Laplace noise to numbers that you have worked out yourself.

    The result is of the same kind as `values`, whose shape, dtype and index are public. Integer
    dtypes give int64, and anything else float64.

    Args:
        values: A scalar, a list, an array, a Series or a DataFrame. Missing values count as 0.
        sensitivity: The most that one person can change the values, added up over all of them
            (the L1 norm). The guarantee holds only if this is true.
        epsilon: The privacy budget to spend. A smaller one gives more privacy and more noise.
        accountant: An `Accountant` to charge before any value is read.
        label: What to call the charge in the accountant's entries.
        insecure_seed: Makes the noise repeatable, for tests. It voids the guarantee.

    Example:
        >>> visits = pd.Series([120, 45], index=["north", "south"])
        >>> ht.mechanisms.laplace(visits, sensitivity=1, epsilon=0.5).index.tolist()
        ['north', 'south']
    """
    gate = gate_for(Cost.pure(epsilon), accountant, label, insecure_seed)
    vector = Vector(as_numbers(values), positive("sensitivity", sensitivity), 1 / float(epsilon), 1)
    return _like(values, gate.perturb(vector))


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
    """Add exact Gaussian noise, which is less than `laplace` adds if a person changes many values.

    The result is of the same kind as `values`, whose shape, dtype and index are public. Integer
    dtypes give int64, and anything else float64.

    Args:
        values: A scalar, a list, an array, a Series or a DataFrame. Missing values count as 0.
        sensitivity: The most that one person can change the values, as the square root of the sum
            of the squared changes (the L2 norm). The guarantee holds only if this is true.
        epsilon: The privacy budget to spend, together with `delta`.
        delta: The small chance with which the guarantee of `epsilon` may fail. It must be above 0.
        rho: The budget in zero-concentrated differential privacy, in place of those two.
        accountant: An `Accountant` to charge before any value is read.
        label: What to call the charge in the accountant's entries.
        insecure_seed: Makes the noise repeatable, for tests. It voids the guarantee.

    Example:
        >>> ht.mechanisms.gaussian(np.array([120, 45]), 1, epsilon=0.5, delta=1e-6).dtype
        dtype('int64')
    """
    if rho is not None and epsilon is None and delta is None:
        cost = Cost(rho=positive("rho", rho))
    elif rho is None and epsilon is not None and delta is not None:
        # The ρ of a fit, so that an accountant admits a release at its own (ε, δ).
        rho = fit_cost(epsilon, probability("delta", delta)).rho
        cost = Cost(rho=rho, request=(epsilon, delta))
    else:
        raise OptionError("gaussian takes either epsilon and delta, or rho")
    spread = math.sqrt(0.5 / cost.rho)
    vector = Vector(as_numbers(values), positive("sensitivity", sensitivity), spread, 2)
    return _like(values, gate_for(cost, accountant, label, insecure_seed).perturb(vector))


def exponential(
    scores: Any,
    sensitivity: float,
    epsilon: float,
    *,
    accountant: Accountant | None = None,
    label: str = "exponential",
    insecure_seed: int | None = None,
) -> int:
    """Choose a position with probability in proportion to exp(ε·score / (2·sensitivity)).

    Args:
        scores: One number for each candidate; higher is better. Missing values count as 0.
        sensitivity: The most that one person can change any one score. The guarantee holds only
            if this is true.
        epsilon: The privacy budget to spend. A smaller one makes the choice more random.
        accountant: An `Accountant` to charge before any score is read.
        label: What to call the charge in the accountant's entries.
        insecure_seed: Makes the choice repeatable, for tests. It voids the guarantee.

    Example:
        >>> ht.mechanisms.exponential([12, 950, 40], sensitivity=1, epsilon=1)
        1
    """
    gate = gate_for(Cost.selection(epsilon), accountant, label, insecure_seed)
    scores, sensitivity = as_numbers(scores), positive("sensitivity", sensitivity)
    if scores.ndim != 1 or scores.size == 0:
        raise OptionError("scores must be a flat list with one score for each candidate")
    return gate.choose(Vector(scores, sensitivity, 2 / float(epsilon), math.inf))


def _like(values: Any, noisy: Any) -> Any:
    return noisy.item() if noisy.ndim == 0 and not isinstance(values, np.ndarray) else noisy
