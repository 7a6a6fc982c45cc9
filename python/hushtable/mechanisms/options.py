"""The options that the statistics share."""

import inspect
from collections.abc import Callable
from typing import Any, TypedDict, TypeVar

import numpy as np

from hushtable.accounting import Accountant
from hushtable.base.options import is_finite
from hushtable.discovery.bounds import Bounds
from hushtable.errors import OptionError
from hushtable.mechanisms.query import Query

F = TypeVar("F", bound=Callable[..., Any])


class Options(TypedDict, total=False):
    """The options of every statistic. `Query` has their defaults.

    Args:
        by: A column to group by, with one entry for each row. The result is then a table
            with one row for each group, and all the groups together cost `epsilon`.
        keys: The groups to report; rows in other groups are dropped. If left out, the groups
            that enough people share are found in the data, which uses `delta`.
        person: A column that says whose each row is. The guarantee then covers all of a person's
            rows, and rows with no key are dropped. If left out, each row must be a different
            person.
        max_rows: The most rows to use of any one person. The noise grows in step with it. If left
            out, it is chosen from noisy counts, with a quarter of `epsilon`.
        decimal: The decimal mark, "." or ",", where text is read as numbers.
        delta: The chance of revealing a rare key or label; 1e-9 by default. It is charged only
            if keys or labels have to be found.
        confidence: The least chance that an interval holds its true value; 0.95 by default.
        accountant: An `Accountant` to charge before any value is read.
        label: What to call the charge in the accountant's entries.
        insecure_seed: Makes the noise repeatable, for tests. It voids the guarantee.
    """

    by: Any
    keys: Any
    person: Any
    max_rows: int | None
    decimal: str | None
    delta: float
    confidence: float
    accountant: Accountant | None
    label: str | None
    insecure_seed: int | None


def explains_options(statistic: F) -> F:
    """Spell out the shared options in a statistic's signature and docstring, for `help()`."""
    signature = inspect.signature(statistic)
    own = [each for each in signature.parameters.values() if each.name != "options"]
    shared = map(inspect.signature(Query).parameters.__getitem__, Options.__annotations__)
    vars(statistic)["__signature__"] = signature.replace(parameters=[*own, *shared])
    options = (Options.__doc__ or "").partition("Args:")[2].strip()
    statistic.__doc__ = (statistic.__doc__ or "").replace("{options}", options)
    return statistic


def check_bounds(bounds: Any) -> Bounds | None:
    if bounds is None:
        return None
    pair = tuple(bounds) if np.iterable(bounds) else ()
    if len(pair) == 2 and all(map(is_finite, pair)):
        low, high = map(float, pair)
        if max(abs(low), abs(high)) <= 1e300 and high - low >= 1e-300:
            return low, high
    raise OptionError(f"bounds must be (low, high) with low < high, within ±1e300, not {bounds!r}")
