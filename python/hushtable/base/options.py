"""Checks on options, which run before anything is read or charged."""

import difflib
from collections.abc import Sequence
from numbers import Integral, Real

from hushtable.errors import Error, OptionError


def check_whole(name: str, value: object, least: int, most: int = 2**62) -> None:
    """`value` is None, which asks for the default, or a whole number in range."""
    if value is not None:
        require_whole(name, value, least, most)


def require_whole(name: str, value: object, least: int, most: int = 2**62) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        span = f"of at least {least}" if most == 2**62 else f"from {least} to {most}"
        raise OptionError(f"{name} must be a whole number {span}, not {value!r}")


def check_share(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise OptionError(f"{name} must be between 0 and 1, not {value!r}")


def position(
    name: object, names: Sequence[str], user: str, error: type[Error] = OptionError
) -> int:
    """Where a column is among `names`. `user` says who asked, for the message."""
    if str(name) in names:
        return names.index(str(name))
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"there are {', '.join(names[:30])}"
    raise error(f"{user} names the column {name!r}, which is absent or is not modelled: {hint}")
