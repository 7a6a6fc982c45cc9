"""Checks on options, which run before anything is read or charged."""

import difflib
import math
import sys
from collections.abc import Sequence
from numbers import Integral, Real
from typing import TypeGuard

from hushtable.errors import Error, OptionError


def is_finite(value: object) -> TypeGuard[float]:
    """Whether this is a real number that a float can hold. True and False are not."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return (
        abs(int(value)) <= sys.float_info.max
        if isinstance(value, Integral)
        else math.isfinite(value)
    )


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


def whole(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    if not (is_finite(value) and isinstance(value, Integral) and least <= int(value) <= most):
        span = f"of at least {least}" if most in (2**62, math.inf) else f"from {least} to {most}"
        raise OptionError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def check_whole(name: str, value: object, least: int, most: int = 2**62) -> None:
    """As `whole`, but None passes: it asks for the default."""
    if value is not None:
        whole(name, value, least, most)


def position(
    name: object, names: Sequence[str], user: str, error: type[Error] = OptionError
) -> int:
    """Where a column is among `names`. `user` says who asked, for the message."""
    if str(name) in names:
        return names.index(str(name))
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"there are {', '.join(names[:30])}"
    raise error(f"{user} names the column {name!r}, which is absent or is not modelled: {hint}")
