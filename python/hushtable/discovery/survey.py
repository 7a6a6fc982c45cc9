"""What discovery knows so far, and what each of its questions may cost."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hushtable.arrays import Floats
from hushtable.curator import Curator
from hushtable.discovery.shape import Shape
from hushtable.encoding.ballots import Ballot, Histogram
from hushtable.encoding.field import Role
from hushtable.encoding.scale import Scale
from hushtable.measurement import Measurement, Spread, Total
from hushtable.progress import announce
from hushtable.schema import Boolean, Categorical, Column, Datetime, Integer, Real
from hushtable.schema.columns import Numeric
from hushtable.storage import Storage

# Prices are set for a table with this many rows for each unit of noise, were the whole budget
# spread over its columns. Larger tables pay less for discovery, and smaller ones more.
_USUAL_STRENGTH = 1500
_PRICE_RANGE = (0.25, 2.2)
_SIZE_SHARE = 0.004
_MOST_SHARE = 0.75
_STORED_AS: dict[str, Column] = {
    "boolean": Boolean(),
    "integer": Integer(),
    "real": Real(),
    "date": Datetime(grain="day"),
    "timestamp": Datetime(),
}


@dataclass(eq=False)
class Draft:
    """One column, while it is being discovered. It holds public and released values only."""

    index: int  # in the curator's table
    name: str
    storage: Storage
    column: Column | None
    role: Role = "own"
    is_needed: bool = False  # named in a rule or an option, so never taken for a key
    is_key: bool = False  # of a person, though it votes on its type
    is_unnamed: bool = False  # and so left out, unless noisy counts show values in it
    conventions: tuple[bool | None, bool | None] = (None, None)  # decimal comma; day first
    # Of numbers and of dates: the conventions that the table's other columns show.
    usual: tuple[frozenset[int], frozenset[int]] = (frozenset(), frozenset())
    conditions: list[Any] = field(default_factory=list)  # whose ends should be edges of bins
    tally: Measurement | None = None  # of all its votes so far, by the classes of `Forms`
    votes: Floats | None = None  # the same counts; zero where lost in noise
    forms: Floats | None = None  # the votes by `Form`, if they chose the type
    has_number_labels: bool = False  # a category whose levels were not stored as text
    scale: Scale | None = None
    shape: Shape | None = None
    labels: dict[str, tuple[float, float]] = field(default_factory=dict)  # count and variance
    spikes: list[float] = field(default_factory=list)

    @property
    def is_written(self) -> bool:
        """Whether cells are text, whatever they stand for."""
        return self.storage.kind in ("untyped", "text")

    @property
    def public_column(self) -> Column | None:
        """The declared column, or else what its storage type implies."""
        if self.column is not None:
            return self.column
        if self.storage.category and self.storage.kind in ("text", "integer", "real"):
            return Categorical()
        return _STORED_AS.get(self.storage.kind)

    @property
    def bounds(self) -> tuple[float, float]:
        """The half-open range of ticks that the schema, the storage type and the scale allow."""
        assert self.scale is not None and isinstance(self.column, Numeric)
        scale, (least, most) = self.scale, self.scale.limits
        if self.storage.limits and scale.is_date == (self.storage.kind == "timestamp"):
            low, high = map(scale.tick, self.storage.limits)
            least, most = max(least, low + scale.is_date), min(most, high)
        start, end = scale.span(self.column.low, self.column.high)
        start = min(max(start, least), most)
        return start, float(min(max(end, scale.after(start)), scale.after(most)))

    @property
    def clamp(self) -> tuple[float, float]:
        """The lowest and highest tick within `bounds`."""
        assert self.scale is not None
        start, end = self.bounds
        return start, self.scale.before(end)

    def histogram(self, edges: Floats) -> Histogram:
        assert self.scale is not None
        return Histogram(self.scale, edges, self.clamp)


class Survey:
    """Puts discovery's questions to the curator, within a share of the budget."""

    def __init__(
        self,
        curator: Curator,
        budget: float,
        columns: int,
        total: Total | None = None,
        most: float | None = None,
    ) -> None:
        """`total` is what is known of the number of rows. `most` is a limit on the spending."""
        self.curator, self.budget, self.columns = curator, budget, max(columns, 1)
        self.notes: list[str] = []
        self._left = budget * _MOST_SHARE if most is None else most
        self._total = total

    @property
    def total(self) -> Total:
        if self._total is None:
            self._total = Total([self.curator.size(self._spend(self.budget * _SIZE_SHARE))])
        return self._total

    def quote(self, price: float, columns: int) -> float:
        """The cost of a question that, asked of every column, would take the share `price`."""
        strength = self.total.rows / self.curator.spread(self.budget, self.columns).sigma
        factor = float(np.clip(np.sqrt(_USUAL_STRENGTH / strength), *_PRICE_RANGE))
        return min(self.budget * price * factor * columns / self.columns, self._left / 2)

    def sigma(self, price: float, columns: int) -> float:
        """The noise that such a question would get."""
        return self.curator.spread(self.quote(price, columns), columns).sigma

    def cost(self, price: float, columns: int) -> float:
        """As `quote`, and set it aside."""
        return self._spend(self.quote(price, columns))

    def _spend(self, cost: float) -> float:
        cost = min(cost, self._left / 2)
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

    def ask_again(
        self,
        ballots: Mapping[Draft, Ballot],
        price: float,
        purpose: str,
        seen: dict[Draft, Measurement],
    ) -> list[tuple[Draft, Floats, Spread]]:
        """As `ask`, averaged with earlier answers to the same ballots, which `seen` keeps."""
        answers = []
        for draft, counts, spread in self.ask(ballots, price, purpose):
            new = Measurement.of((), counts, spread.sigma)
            known = seen[draft] = seen[draft].averaged(new) if draft in seen else new
            sigma = float(known.precision[0]) ** -0.5
            answers.append((draft, known.counts, Spread(sigma, spread.is_laplace)))
        return answers
