"""Checks of the numbers that describe a privacy cost."""

import sys
from math import isfinite
from numbers import Integral, Real
from typing import TypeGuard

from hushtable.errors import OptionError


def is_finite(value: object) -> TypeGuard[float]:
    """Whether this is a real number that a float can hold. True and False are not."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return abs(int(value)) <= sys.float_info.max if isinstance(value, Integral) else isfinite(value)


def positive(name: str, value: object, *, or_zero: bool = False) -> float:
    if not is_finite(value) or value < 0 or (value == 0 and not or_zero):
        least = "of 0 or more" if or_zero else "above 0"
        raise OptionError(f"{name} must be a finite number {least}, not {value!r}")
    return float(value)


def probability(name: str, value: object, *, or_zero: bool = False, or_one: bool = False) -> float:
    if not is_finite(value) or not (
        0 < value < 1 or (or_zero and value == 0) or (or_one and value == 1)
    ):
        least, most = "at least" if or_zero else "above", "at most" if or_one else "below"
        raise OptionError(f"{name} must be a number {least} 0 and {most} 1, not {value!r}")
    return float(value)


def whole(name: str, value: object, least: int = 1) -> int:
    if not is_finite(value) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number of {least} or more, not {value!r}")
    return int(value)


def check_budget(epsilon: float, delta: float) -> None:
    """Refuse anything but a finite ε above 0 and a δ from 0 up to, but not including, 1.

    Args:
        epsilon: The ε to check.
        delta: The δ to check.

    Example:
        >>> ht.accounting.check_budget(1, 1e-9)
    """
    positive("epsilon", epsilon)
    probability("delta", delta, or_zero=True)
