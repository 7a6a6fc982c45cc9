"""What a fit guarantees, and where its budget went."""

from typing import Literal

import msgspec

from hushtable.base.terminal import printable

Mechanism = Literal["gaussian", "laplace", "exponential", "threshold"]


class Step(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One charged release."""

    purpose: str
    mechanism: Mechanism
    cost: float  # ρ, or ε when δ is 0
    sensitivity: float
    noise: float  # a count's standard deviation; for a selection, the score gap worth a factor e
    delta: float = 0.0


class Receipt(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a fit guarantees and where its budget went. Print it to see a table.

    Args:
        epsilon: The ε of the guarantee.
        delta: The δ of the guarantee.
        private: False if the noise came from `insecure_seed`.
        method: The name of the method.
        unit: What is protected, such as each row or each person.
        steps: Every noisy release, with its purpose, cost and noise.
        sites: The receipts of the models that `combine` joined.

    Example:
        >>> from hushtable.demo import residents
        >>> ht.fit(residents(), epsilon=1).receipt.unit
        'each row'
    """

    epsilon: float
    delta: float
    private: bool
    method: str
    unit: str  # what is protected
    steps: tuple[Step, ...]
    sites: tuple["Receipt", ...] = ()  # of a pooled model

    @property
    def guarantee(self) -> str:
        if not self.private:
            return "This model is not private: its noise came from insecure_seed."
        text = f"({_budget(self.epsilon, self.delta)})-differentially private for {self.unit}"
        if not self.sites:
            return text + "."
        apart = _budget(max(s.epsilon for s in self.sites), max(s.delta for s in self.sites))
        return f"{text}, even one held by every site; ({apart}) if the sites share no people."

    def shares(self) -> dict[str, float]:
        """The share of the budget spent on each purpose.

        Example:
            >>> from hushtable.demo import residents
            >>> round(sum(ht.fit(residents(), epsilon=1).receipt.shares().values()), 6)
            1.0
        """
        total = sum(step.cost for step in self.steps) or 1.0
        shares: dict[str, float] = {}
        for step in self.steps:
            shares[step.purpose] = shares.get(step.purpose, 0.0) + step.cost / total
        return shares

    def __str__(self) -> str:
        if self.sites:
            sites = (f"Site {number}: {site}" for number, site in enumerate(self.sites, 1))
            return "\n\n".join([printable(self.guarantee), *sites])
        rows = [("Spent on", "Mechanism", "Steps", "Budget", "Noise on a count")]
        for purpose, share in self.shares().items():
            steps = [step for step in self.steps if step.purpose == purpose]
            noises = sorted(step.noise for step in steps)
            noise = " to ".join(dict.fromkeys(f"{size:,.1f}" for size in (noises[0], noises[-1])))
            noise *= steps[0].mechanism != "exponential"
            rows.append((purpose, steps[0].mechanism, str(len(steps)), f"{share:.1%}", noise))
        width = max(len(row[0]) for row in rows)
        table = (f"{a:<{width}}  {b:<11}  {c:>5}  {d:>6}  {e}".rstrip() for a, b, c, d, e in rows)
        return "\n".join(map(printable, [self.guarantee, f"Method: {self.method}", "", *table]))

    __repr__ = __str__


def _budget(epsilon: float, delta: float) -> str:
    return f"ε={epsilon:g}, δ={delta:g}"
