"""What every statistic shares: its options, its charge, its groups and the shape of its result."""

import warnings
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hushtable.accounting import Accountant, Cost, check_budget, discrete_laplace_threshold
from hushtable.accounting.checks import probability
from hushtable.accounting.cost import DEFAULT_DELTA
from hushtable.base.arrays import Integers
from hushtable.errors import OptionError, QualityWarning
from hushtable.mechanisms.bounds import Bounds, find_bounds
from hushtable.mechanisms.cells import (
    Column,
    Floats,
    Reading,
    as_column,
    check_numeric,
    holds_numbers,
    read_floats,
    read_written,
)
from hushtable.mechanisms.labels import Found, Labels, find_labels
from hushtable.mechanisms.release import check_scale, pay, spendable

# Of ε, for each of the group keys, the labels and the bounds that is not declared.
SEARCH_SHARE = Fraction(1, 4)
# No step of a statistic gets less of its ε than this.
_LEAST_SHARE = Fraction(1, 64)
# Of ε, for checking how text was read; and of what is left, for counting clamped rows.
_READING_SHARE = Fraction(1, 16)
_CLAMPING_SHARE = Fraction(1, 8)
# The chance that noise alone makes any of one check's counts stand out.
_FALSE_ALARM = 1e-3
# Of the filled cells. Fewer unread ones are strays.
_MANY = 0.005


class Estimate(NamedTuple):
    """A noisy value, its confidence interval, and the bounds that rows were clamped to, if any."""

    value: Any
    low: float
    high: float
    bounds: Bounds | None = None


class Options(TypedDict, total=False):
    """The options of every statistic. `Query` has their defaults."""

    by: Any
    keys: Any
    decimal: str | None
    delta: float
    confidence: float
    accountant: Accountant | None
    label: str | None
    insecure_seed: int | None


class Query:
    """One statistic, over rows that are one person each. Creating it charges the accountant."""

    def __init__(
        self,
        name: str,
        values: Any,
        epsilon: float,
        reads: Literal["rows", "numbers", "declared labels", "unknown labels"],
        *,
        by: Any = None,
        keys: Any = None,
        decimal: str | None = None,
        delta: float = DEFAULT_DELTA,
        confidence: float = 0.95,
        accountant: Accountant | None = None,
        label: str | None = None,
        insecure_seed: int | None = None,
    ) -> None:
        check_budget(epsilon, delta)
        self.miss_chance = 1 - probability("confidence", confidence)
        self.unspent = self._epsilon = spendable(epsilon)
        check_scale(1 / (self._epsilon * _LEAST_SHARE))
        self.column = as_column(values, "values")
        if reads == "numbers":
            check_numeric(self.column)
        if decimal is not None and (reads != "numbers" or decimal not in (".", ",")):
            raise OptionError("decimal must be '.' or ',', and applies only where numbers are read")
        self._decimal = decimal
        self.by = None if by is None else as_column(by, "by")
        indexed = isinstance(by, pd.Series) and isinstance(values, pd.Series)
        if self.by is not None and (
            len(self.by) != len(self.column) or (indexed and not by.index.equals(values.index))
        ):
            raise OptionError("by and values must have the same rows; take both from one table")
        if keys is not None and by is None:
            raise OptionError("keys lists the groups of a column; give that column as by=")
        self.keys = None if keys is None else Labels.declare(keys, "keys")
        self.bounds: Bounds | None = None

        searches = {"keys=": by is not None and keys is None, "labels=": reads == "unknown labels"}
        undeclared = [option for option, is_needed in searches.items() if is_needed]
        if undeclared and delta == 0:
            raise OptionError(
                f"finding labels in the data needs delta > 0; or declare {' and '.join(undeclared)}"
            )
        cost = Cost.pure(epsilon, delta if undeclared else 0.0)
        self._search_delta = cost.threshold_delta / max(1, len(undeclared))
        self.noise = pay(cost, accountant, label or name, insecure_seed)

    def find(self, column: Column, share: Fraction = SEARCH_SHARE) -> Found:
        found = find_labels(column, self.noise, self._take(share), self._search_delta)
        if not found.labels.known:
            _warn(f"no label had a noisy count of {found.threshold}; declare them or raise epsilon")
        return found

    def numbers(self) -> Floats:
        """Each row's number, or NaN. Warns if noisy counts show that text was misread."""
        if holds_numbers(self.column):
            return read_floats(self.column)
        numbers, readings = read_written(self.column, int(self._decimal == ","))
        # A row has one reading, which its own cell decides.
        exact = np.bincount(readings, minlength=len(Reading)).astype(np.int64)
        counts = self.clear_counts(exact, self._epsilon * _READING_SHARE)
        counts[counts < _MANY * counts[Reading.PLAIN :].sum()] = 0
        if contrary := counts[Reading.CONTRARY]:
            mark = "." if self._decimal == "," else ","
            _warn(
                f"about {contrary:,} cells were skipped, as they are numbers only with {mark!r} "
                f"for the decimal mark; give decimal={mark!r}"
            )
        elif counts[Reading.AMBIGUOUS] and not (self._decimal or counts[Reading.CONFIRMING]):
            _warn("cells such as 1,234 were read as thousands; give decimal='.' or decimal=','")
        if unread := counts[Reading.UNREAD]:
            _warn(f"about {unread:,} filled cells are not numbers and were skipped; convert them")
        return numbers

    def check_clamping(self, values: Floats, bounds: Bounds) -> None:
        """Warn if a noisy count shows rows beyond the bounds."""
        # The bounds are declared or released, so a row adds 0 or 1 by its own value.
        exact = np.array([np.count_nonzero(values.clip(*bounds) != values)], np.int64)
        if beyond := self.clear_counts(exact, self.unspent * _CLAMPING_SHARE)[0]:
            _warn(
                f"about {beyond:,} values lie outside ({bounds[0]:g}, {bounds[1]:g}) and were "
                "clamped, which biases the result; give wider bounds="
            )

    def clear_counts(self, exact: Integers, epsilon: Fraction) -> Integers:
        """Spend `epsilon` on counts that one row moves by 1 in all. Those lost in noise are 0."""
        epsilon = max(epsilon, self._epsilon * _LEAST_SHARE)
        self.unspent -= epsilon
        noisy = self.noise.laplace(exact, 1, epsilon)
        return np.where(noisy > radius(1 / epsilon, 2 * _FALSE_ALARM / len(exact)), noisy, 0)

    def groups(self) -> tuple[Integers, int]:
        """Each row's group, or -1 for none, and the number of groups."""
        if self.by is None:
            return np.zeros(len(self.column), np.int64), 1
        self.keys = self.keys or self.find(self.by).labels
        return self.keys.codes(self.by), len(self.keys.known)

    def bound(self, values: Floats, declared: Bounds | None) -> Bounds | None:
        self.bounds = declared or find_bounds(values, self.noise, self._take(SEARCH_SHARE))
        if self.bounds is None:
            _warn("noisy counts show too few numbers to find bounds; give bounds= or raise epsilon")
        return self.bounds

    def result(self, value: ArrayLike, low: ArrayLike, high: ArrayLike) -> Estimate | pd.DataFrame:
        """One entry for each group, as a table; with no groups, the only entry."""
        if self.by is None:
            only = [np.asarray(each).item() for each in (value, low, high)]
            return Estimate._make([*only, self.bounds])
        return self.table(value, low, high, self.key_index())

    def table(self, value: Any, low: Any, high: Any, index: "pd.Index[Any]") -> pd.DataFrame:
        table = pd.DataFrame({"value": value, "low": low, "high": high}, index)
        if self.bounds is not None:
            table.attrs["bounds"] = self.bounds
        return table

    def key_index(self) -> "pd.Index[Any]":
        assert self.keys is not None
        assert self.by is not None
        return self.keys.index.rename(self.by.name)

    def _take(self, share: Fraction) -> Fraction:
        self.unspent -= self._epsilon * share
        return self._epsilon * share


def radius(scale: Fraction, miss_chance: float) -> int:
    """The least r that discrete Laplace noise exceeds in size with at most this chance."""
    # The threshold is one more than the least m with P[Z ≥ m] within the chance, and m is r + 1.
    return discrete_laplace_threshold(float(scale), miss_chance / 2) - 2


def _warn(message: str) -> None:
    warnings.warn(message, QualityWarning, stacklevel=4)
