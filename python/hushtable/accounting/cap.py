"""The rule that admits or refuses a charge. It holds when costs depend on earlier results.

A history is admitted while its threshold δs fit their share, and either every step is pure and
the εs add up to at most the cap, or the Rényi divergences at one order, fixed in advance, add up
to at most what converts to the cap. On a history of the first kind the privacy loss is at most ε,
so it adds nothing to δ(ε); the Rényi filter of Feldman and Zrnic bounds what all others add.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from hushtable.accounting.cost import ROUNDING, Cost, check_budget, split_delta
from hushtable.accounting.search import DOWN
from hushtable.accounting.zcdp import order_for, rho_at_order
from hushtable.base.options import positive, probability


@dataclass(frozen=True)
class Entry:
    """One charge in a ledger.

    Args:
        label: What the release was, for whoever reads the ledger.
        cost: What it was charged.
        time: When, in UTC.
        group: (partition, name), if it read only one of several disjoint groups of people.

    Example:
        >>> from hushtable.accounting import Cost
        >>> accountant = ht.Accountant(epsilon=1)
        >>> accountant.charge(Cost.pure(0.25), "mean age")
        >>> accountant.entries[0].label
        'mean age'
    """

    label: str
    cost: Cost
    time: datetime
    group: tuple[str, str] | None = None


class Spending(NamedTuple):
    """ε is infinite once a step is not pure; ρ is the Rényi divergence divided by the order."""

    epsilon: float
    rho: float
    threshold_delta: float


@dataclass(frozen=True)
class Cap:
    """A budget, with the two choices that must be made before the first charge."""

    epsilon: float
    delta: float
    threshold_delta: float
    order: float

    def __post_init__(self) -> None:
        check_budget(self.epsilon, self.delta)
        positive("order - 1", self.order - 1)
        probability("threshold share", self.threshold_delta / (self.delta or 1), or_zero=True)

    @classmethod
    def choose(cls, epsilon: float, delta: float) -> "Cap":
        check_budget(epsilon, delta)
        threshold_delta, conversion_delta = split_delta(delta)
        # With δ=0 only the sum of ε counts, and any order will do.
        order = order_for(float(epsilon), conversion_delta) if delta else 2.0
        return cls(float(epsilon), float(delta), threshold_delta, order)

    @property
    def rho(self) -> float:
        if self.delta == 0:
            return 0.0
        return rho_at_order(self.epsilon, self.delta - self.threshold_delta, self.order)

    def total(self, entries: Iterable[Entry], group: tuple[str, str] | None = None) -> Spending:
        """The most that any one person has paid; with `group`, any person in that group."""
        steps: defaultdict[tuple[str, str] | None, list[Spending]] = defaultdict(list)
        for entry in entries:
            steps[entry.group].append(self._step(entry.cost))
        shared = steps.pop(None, [])
        partitions: defaultdict[str, list[Spending]] = defaultdict(list)
        for key, own in steps.items():
            if key is not None and (group is None or key[0] != group[0] or key == group):
                partitions[key[0]].append(_add(own))
        worst = [Spending(*map(max, zip(*sums, strict=True))) for sums in partitions.values()]
        return _add(shared + worst)

    def admits(self, total: Spending) -> bool:
        return _fits(total.threshold_delta, self.threshold_delta) and (
            _fits(total.epsilon, self.epsilon) or (self.delta > 0 and _fits(total.rho, self.rho))
        )

    def remaining(self, total: Spending) -> Cost:
        """The largest pure ε, or else the largest ρ, and the threshold δ, that one step may ask."""
        rho = _rest(self.rho, total.rho)
        pure_by_rho = max(math.sqrt(2 * rho), self.order * rho) * DOWN
        return Cost(
            epsilon=max(_rest(self.epsilon, total.epsilon), pure_by_rho),
            rho=rho,
            threshold_delta=_rest(self.threshold_delta, total.threshold_delta),
        )

    def _step(self, cost: Cost) -> Spending:
        epsilon = math.inf if cost.epsilon is None else cost.epsilon
        # No Rényi divergence of an ε-DP step is above ε.
        return Spending(epsilon, min(cost.rho, epsilon / self.order), cost.threshold_delta)


def _add(totals: list[Spending]) -> Spending:
    return Spending(*map(math.fsum, zip(Spending(0, 0, 0), *totals, strict=True)))


def _fits(spent: float, cap: float) -> bool:
    return spent <= cap * (1 + ROUNDING)


def _rest(cap: float, spent: float) -> float:
    return cap - spent if cap - spent > cap * ROUNDING else 0.0
