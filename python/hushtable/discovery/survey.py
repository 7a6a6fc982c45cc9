"""What discovery knows so far, and what each of its questions may cost."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hushtable.arrays import Floats
from hushtable.curator import Curator
from hushtable.discovery.shape import Shape
from hushtable.encoding.ballots import Ballot
from hushtable.encoding.field import Role
from hushtable.encoding.scale import Scale
from hushtable.measurement import Measurement, Spread, Total
from hushtable.progress import announce
from hushtable.schema import Column
from hushtable.storage import Storage

# Prices are set for a table with this many rows for each unit of noise, were the whole budget
# spread over its columns. Larger tables pay less for discovery, and smaller ones more.
_USUAL_STRENGTH = 1500
_PRICE_RANGE = (0.25, 2.5)
_SIZE_SHARE = 0.004
_MOST_SHARE = 0.75


@dataclass(eq=False)
class Draft:
    """One column, while it is being discovered. It holds public and released values only."""

    index: int  # in the curator's table
    name: str
    storage: Storage
    column: Column | None
    role: Role = "own"
    is_needed: bool = False  # named in a rule or an option, so never taken for a key
    conventions: tuple[bool | None, bool | None] = (None, None)  # decimal comma; day first
    conditions: list[Any] = field(default_factory=list)  # whose ends should be edges of bins
    forms: Floats | None = None  # noisy counts of each `Form`, zero where lost in the noise
    scale: Scale | None = None
    shape: Shape | None = None
    labels: dict[str, tuple[float, float]] = field(default_factory=dict)  # count and variance
    spikes: list[float] = field(default_factory=list)


class Survey:
    def __init__(self, curator: Curator, budget: float, columns: int) -> None:
        self.curator, self.budget, self.columns = curator, budget, max(columns, 1)
        self.notes: list[str] = []
        self._left = budget * _MOST_SHARE
        self._total: Total | None = None

    @property
    def total(self) -> Total:
        if self._total is None:
            self._total = Total([self.curator.size(self.budget * _SIZE_SHARE)])
        return self._total

    def quote(self, price: float, columns: int) -> float:
        """The cost of a question that, asked of every column, would take the share `price`."""
        strength = self.total.rows / self.curator.spread(self.budget, self.columns).sigma
        factor = float(np.clip(np.sqrt(_USUAL_STRENGTH / strength), *_PRICE_RANGE))
        return min(self.budget * price * factor * columns / self.columns, self._left / 2)

    def cost(self, price: float, columns: int) -> float:
        """As `quote`, and set it aside."""
        cost = self.quote(price, columns)
        self._left -= cost
        return cost

    def ask(
        self, ballots: Mapping[Draft, Ballot], price: float, purpose: str
    ) -> list[tuple[Draft, Floats, Spread]]:
        """Noisy histograms of some columns."""
        if not ballots:
            return []
        announce(f"Discovering {purpose}")
        by_index = {draft.index: ballot for draft, ballot in ballots.items()}
        tables, spread = self.curator.histograms(by_index, self.cost(price, len(ballots)), purpose)
        for table in tables:
            self.total.add(Measurement.of((), table, spread.sigma))
        return [(draft, table, spread) for draft, table in zip(ballots, tables, strict=True)]
