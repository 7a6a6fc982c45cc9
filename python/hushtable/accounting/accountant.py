"""One budget for many releases."""

import copy
import math
import os
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import ROUND_DOWN, Context
from functools import partial

from hushtable.accounting.cap import Cap, Entry
from hushtable.accounting.cost import ROUNDING, Cost, split_delta
from hushtable.accounting.ledger import FileLedger, MemoryLedger
from hushtable.accounting.search import DOWN
from hushtable.accounting.zcdp import zcdp_epsilon
from hushtable.base.options import probability
from hushtable.errors import BudgetExceeded, OptionError


class Accountant:
    """One budget for many releases. It refuses any charge that would pass its cap.

    Args:
        epsilon: The cap on ε for everything charged to it.
        delta: The cap on δ. With 0, only releases with delta=0 are admitted.
        path: A ledger file, created if absent, that keeps the charges and that processes can share.
            Without it they are kept in memory.

    Example:
        >>> from hushtable.demo import residents
        >>> accountant = ht.Accountant(epsilon=2, delta=1e-6)
        >>> model = ht.fit(residents(), epsilon=1, accountant=accountant)
        >>> len(accountant.entries)
        1
    """

    _group: tuple[str, str] | None = None

    def __init__(
        self, epsilon: float, delta: float = 0.0, path: str | os.PathLike[str] | None = None
    ) -> None:
        cap = Cap.choose(epsilon, delta)
        self._ledger = MemoryLedger(cap) if path is None else FileLedger(path, cap)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Accountant":
        """Open an existing ledger with the cap that it was created with.

        Args:
            path: The ledger file.

        Example:
            >>> created = ht.Accountant(epsilon=2, path="budget.ledger")
            >>> ht.Accountant.open("budget.ledger").epsilon
            2.0
        """
        accountant = cls.__new__(cls)
        accountant._ledger = FileLedger(path)
        return accountant

    @property
    def epsilon(self) -> float:
        return self._ledger.cap.epsilon

    @property
    def delta(self) -> float:
        return self._ledger.cap.delta

    @property
    def entries(self) -> list[Entry]:
        """Every charge so far, oldest first."""
        return self._ledger.entries()

    @property
    def spent(self) -> Cost:
        """The sum of the charges. Its `epsilon` is None unless every one was pure."""
        total = self._ledger.cap.total(self.entries, self._group)
        epsilon = total.epsilon if total.epsilon < math.inf else None
        return Cost(epsilon=epsilon, rho=total.rho, threshold_delta=total.threshold_delta)

    @property
    def remaining(self) -> Cost:
        """The most that one more release may ask: this pure `epsilon`, or else this `rho`."""
        return self._remaining(self.entries)

    def affordable(self, delta: float = 0.0) -> float:
        """The largest ε at which one more fit with this δ would be admitted.

        Args:
            delta: The δ that the fit would ask for.

        Example:
            >>> round(ht.Accountant(epsilon=1).affordable(), 6)
            1.0
        """
        return _affordable(self.remaining, probability("delta", delta, or_zero=True))

    def charge(self, cost: Cost, label: str) -> None:
        """Record a cost for good, or raise `BudgetExceeded` and record nothing.

        Args:
            cost: The `Cost` of a release made with another tool.
            label: What the release was, for whoever reads the ledger.

        Example:
            >>> from hushtable.accounting import Cost
            >>> accountant = ht.Accountant(epsilon=1)
            >>> accountant.charge(Cost.pure(0.25), "mean age")
            >>> accountant.spent.epsilon
            0.25
        """
        if not isinstance(cost, Cost) or not isinstance(label, str):
            raise OptionError("charge takes a Cost and a text, as in charge(Cost.pure(0.1), 'age')")
        entry = self._entry(cost, label)
        self._ledger.record(entry, partial(self._admit, entry))

    def charge_in_two_steps(self, cost: Cost, share: float, label: str) -> Callable[[], None]:
        """Record `share` of a cost, if all of it would be admitted.

        The function that is returned raises that entry to the whole cost. It raises
        `BudgetExceeded` if others have spent the rest in the meantime.

        Args:
            cost: The whole `Cost`.
            share: The part to record now, between 0 and 1.
            label: What the release was, for whoever reads the ledger.

        Example:
            >>> from hushtable.accounting import Cost
            >>> accountant = ht.Accountant(epsilon=1)
            >>> finish = accountant.charge_in_two_steps(Cost.pure(0.5), 0.1, "counts")
            >>> finish()
            >>> accountant.spent.epsilon
            0.5
        """
        whole, first = self._entry(cost, label), self._entry(cost.part(share), label)
        place = self._ledger.record(first, partial(self._admit, whole))

        def charge_the_rest() -> None:
            self._ledger.record(whole, partial(self._admit, whole), replacing=place)

        return charge_the_rest

    def parallel(self, partition: str, group: str) -> "Accountant":
        """This accountant, for releases that read only one group of a partition of the people.

        Groups of one partition are charged their maximum, not their sum. The caller promises that
        each person is in one group at most, chosen from that person's own data.

        Args:
            partition: A name for one way of dividing the people.
            group: The group within it that the releases read.

        Example:
            >>> from hushtable.accounting import Cost
            >>> accountant = ht.Accountant(epsilon=1)
            >>> for region in ("north", "south"):
            ...     accountant.parallel("region", region).charge(Cost.pure(0.5), "count")
            >>> accountant.spent.epsilon
            0.5
        """
        if self._group is not None:
            raise OptionError("groups do not nest; name a finer partition on the whole accountant")
        view = copy.copy(self)
        view._group = (str(partition), str(group))
        return view

    def __repr__(self) -> str:
        return f"<Accountant ε={self.epsilon:g}, δ={self.delta:g}: spent {self.spent}>"

    def _entry(self, cost: Cost, label: str) -> Entry:
        return Entry(label, cost, datetime.now(UTC).replace(microsecond=0), self._group)

    def _admit(self, entry: Entry, others: list[Entry]) -> None:
        cap = self._ledger.cap
        if not cap.admits(cap.total([*others, entry], self._group)):
            left = self._explain(entry.cost, self._remaining(others))
            raise BudgetExceeded(f"{entry.label!r} asks for {entry.cost}, but {left}")

    def _remaining(self, entries: list[Entry]) -> Cost:
        return self._ledger.cap.remaining(self._ledger.cap.total(entries, self._group))

    def _explain(self, cost: Cost, left: Cost) -> str:
        pure = f"ε={rounded_down(_affordable(left, 0))}"
        if self.delta == 0 and (cost.epsilon is None or cost.threshold_delta):
            return f"the cap has δ=0 and {pure} left; ask for a pure release (delta=0)"
        if not _covers_threshold(left, cost.threshold_delta):
            return (
                f"its label thresholds need δ={cost.threshold_delta:.3g} and only "
                f"δ={rounded_down(left.threshold_delta)} is left for them; "
                f"a pure release (delta=0) has {pure} left"
            )
        if cost.epsilon is not None:
            return f"only {pure} is left"
        rho = f"ρ={rounded_down(left.rho)}"
        if cost.request is None:
            return f"only {rho} is left"
        epsilon = rounded_down(_epsilon_for(left.rho, cost.request[1]))
        return f"only ε={epsilon} is left at that δ ({rho}), or {pure} for a pure release"


def rounded_down(amount: float) -> str:
    """Four digits of what is left, such that asking for the printed figure succeeds."""
    digits = Context(4, ROUND_DOWN).create_decimal_from_float(amount * (1 + ROUNDING / 2))
    return f"{float(digits):g}"


def _covers_threshold(left: Cost, threshold_delta: float) -> bool:
    return threshold_delta <= left.threshold_delta * (1 + ROUNDING / 2)


def _epsilon_for(rho: float, delta: float) -> float:
    return zcdp_epsilon(rho, split_delta(delta)[1]) * DOWN if rho else 0.0


def _affordable(left: Cost, delta: float) -> float:
    if delta == 0:
        return left.epsilon or 0.0
    return _epsilon_for(left.rho, delta) if _covers_threshold(left, split_delta(delta)[0]) else 0.0
