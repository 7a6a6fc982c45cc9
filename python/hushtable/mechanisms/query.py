"""What every statistic shares: its options, its curator, its groups and the shape of its result."""

import warnings
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from hushtable.accounting import Accountant, Cost, check_budget, discrete_laplace_threshold
from hushtable.accounting.cost import DEFAULT_DELTA
from hushtable.base.options import check_whole, probability
from hushtable.discovery.bounds import Bounds, find_bounds, find_cap
from hushtable.errors import OptionError, QualityWarning
from hushtable.features.bucketizers import Keys
from hushtable.features.codec import Codec
from hushtable.features.quantities import MAX_CHILDREN, Cell, ExactLabel, Quantity
from hushtable.features.scale import Scale
from hushtable.mechanisms.arguments import aligned_columns, as_numbers, as_table, gate_for
from hushtable.mechanisms.checks import check_keyless, check_reading
from hushtable.mechanisms.labels import Labels
from hushtable.mechanisms.results import Counts, Estimate, laplace_scale
from hushtable.privacy import Curator, PrivateTable, View, check_scale

R = TypeVar("R")

KEY = ExactLabel("by")
# Of ε, for each of the cap, the group keys, the labels and the bounds that is not declared.
_SEARCH_SHARE = 1 / 4
# No step of a statistic gets less of its ε than this.
LEAST_SHARE = 1 / 64


class Query:
    """One statistic. Creating it checks the options, and `answer` pays and asks the curator."""

    _curator: Curator
    epsilon: float  # what is left to share out, once each person's rows are capped

    def __init__(
        self,
        name: str,
        values: Any,
        epsilon: float,
        reads: Literal["rows", "numbers", "declared labels", "unknown labels"],
        *,
        by: Any = None,
        keys: Any = None,
        person: Any = None,
        max_rows: int | None = None,
        decimal: str | None = None,
        delta: float = DEFAULT_DELTA,
        confidence: float = 0.95,
        accountant: Accountant | None = None,
        label: str | None = None,
        insecure_seed: int | None = None,
    ) -> None:
        check_budget(epsilon, delta)
        check_whole("max_rows", max_rows, 1, MAX_CHILDREN)
        check_scale((max_rows or 1) / (float(epsilon) * LEAST_SHARE))
        if decimal is not None and (reads != "numbers" or decimal not in (".", ",")):
            raise OptionError("decimal must be '.' or ',', and applies only where numbers are read")
        if keys is not None and by is None:
            raise OptionError("keys lists the groups of a column; give that column as by=")
        if max_rows is not None and person is None:
            raise OptionError("max_rows limits each person's rows; say whose they are with person=")
        self.columns = aligned_columns(values, by=by, person=person)
        if reads == "numbers":
            numbers = as_numbers(self.columns["values"])
            # Reading a float32 as its shortest decimal is slow, and matters only at a bin's edge.
            if numbers.dtype == np.float32 and name != "histogram":
                with np.errstate(all="ignore"):
                    self.columns["values"] = numbers.astype(float)
        elif reads == "rows":
            self.columns["values"] = pd.Series(False, self.columns["values"].index)
        self.quantity: Quantity = Cell("values") if reads == "numbers" else ExactLabel("values")
        self.scale, self.decimal = Scale("real", 0, 1 if decimal == "," else 0), decimal
        self.miss_chance = 1 - probability("confidence", confidence)
        self.keys = None if keys is None else Labels.declare(keys, "keys")
        self.max_rows = max_rows and int(max_rows)
        self.bounds: Bounds | None = None
        self.notes: list[str] = []

        searches = {"keys=": by is not None and keys is None, "labels=": reads == "unknown labels"}
        undeclared = [option for option, is_needed in searches.items() if is_needed]
        if undeclared and delta == 0:
            raise OptionError(
                f"finding labels in the data needs delta > 0; or declare {' and '.join(undeclared)}"
            )
        cost = Cost.pure(epsilon, delta if undeclared else 0.0)
        self._search_delta = cost.threshold_delta / max(1, len(undeclared))
        self._gate = gate_for(cost, accountant, label or name, insecure_seed)

    def answer(self, statistic: Callable[..., R], *arguments: Any) -> R:
        table = as_table(self.columns)
        tables = [PrivateTable(table)]
        if "person" in self.columns:
            tables = PrivateTable.by_person(table, "person")
        with self._gate.open(tables, may_refuse=False) as self._curator:
            if "person" in self.columns:
                self._cap_rows()
            self.epsilon = self.remaining
            if self.quantity == Cell("values") and self.columns["values"].dtype.kind not in "biuf":
                self.notes += check_reading(self.rows, self.quantity, self.decimal, self.epsilon)
            result = statistic(self, *arguments)
        for note in self.notes:
            warnings.warn(note, QualityWarning, stacklevel=3)
        return result

    def _cap_rows(self) -> None:
        curator = self._curator
        self.notes += check_keyless(curator, curator.budget * LEAST_SHARE)
        self.max_rows = self.max_rows or find_cap(curator, curator.budget * _SEARCH_SHARE)
        if self.max_rows is None:
            self.max_rows = 1
            self.notes.append(
                "noisy counts show too few people to choose max_rows, so one row of each was "
                "used; give max_rows= or raise epsilon"
            )

    @property
    def remaining(self) -> float:
        return self._curator.remaining

    @property
    def rows(self) -> Curator:
        """A curator of the rows that the statistic is about."""
        return self._view(self.max_rows or 1)

    @property
    def one_each(self) -> Curator:
        """Searches use one row of each person, so that thresholds do not grow with the cap."""
        return self._view(1)

    def _view(self, cap: int) -> Curator:
        quantities = (self.quantity, KEY) if "by" in self.columns else (self.quantity,)
        caps = (cap,) if "person" in self.columns else ()
        groups = (KEY, self.keys.listed) if self.keys else None
        return self._curator.view(View(len(caps), quantities, caps, groups))

    def find(self, quantity: Quantity, cost: float | None = None) -> tuple[Labels, Counts]:
        """The labels that enough people share, and their noisy counts."""
        cost, delta = cost or self.epsilon * _SEARCH_SHARE, self._search_delta
        (counts,), noise_scale = self.one_each.frequent(
            {quantity: Keys(Codec())}, 1, cost, delta, "labels"
        )
        threshold = discrete_laplace_threshold(laplace_scale(noise_scale), delta)
        if not counts:
            self.notes.append(
                f"no label had a noisy count of {threshold}; declare them or raise epsilon"
            )
        labels = Labels.released(counts)
        noisy = np.array([counts[spelling] for spelling in labels.listed.texts.to_pylist()])
        return labels, Counts(noisy, noise_scale, threshold)

    def group(self) -> int:
        """Settle the groups, and return their number. Later questions leave out other rows."""
        if "by" in self.columns:
            self.keys = self.keys or self.find(KEY)[0]
        return len(self.keys.values) if self.keys else 1

    def bound(self, declared: Bounds | None) -> Bounds | None:
        cost = self.epsilon * _SEARCH_SHARE
        self.bounds = declared or find_bounds(self.one_each, self.quantity, self.scale, cost)
        if self.bounds is None:
            self.notes.append(
                "noisy counts show too few numbers to find bounds; give bounds= or raise epsilon"
            )
        return self.bounds

    def result(self, value: Any, low: Any, high: Any) -> Estimate | pd.DataFrame:
        """One entry for each group, as a table; with no groups, the only entry."""
        if self.keys:
            return self.table(value, low, high, self.keys.index(self.columns["by"].name))
        estimate = Estimate(value.item(), low.item(), high.item(), self.bounds)
        estimate.max_rows = self.max_rows
        return estimate

    def table(self, value: Any, low: Any, high: Any, index: "pd.Index[Any]") -> pd.DataFrame:
        table = pd.DataFrame({"value": value, "low": low, "high": high}, index)
        limits = {"bounds": self.bounds, "max_rows": self.max_rows}
        table.attrs = {name: limit for name, limit in limits.items() if limit}
        return table
