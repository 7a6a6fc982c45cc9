"""What discovery knows so far, and what each of its questions may cost."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.base.progress import announce
from hushtable.columns.types import Numeric
from hushtable.discovery.histogram import NoisyHistogram
from hushtable.discovery.settings import SETTINGS
from hushtable.estimation.measurement import Measurement, NoiseScale, Total
from hushtable.features.bucketizers import Bucketizer, Intervals
from hushtable.features.quantities import Quantity
from hushtable.features.scale import Scale
from hushtable.io.storage import Storage
from hushtable.privacy import Curator
from hushtable.schema import Boolean, Categorical, Column, Datetime, Identifier, Integer, Real, Time

_STORED_AS: dict[str, Column] = {
    "boolean": Boolean(),
    "integer": Integer(),
    "real": Real(),
    "date": Datetime(grain="day"),
    "timestamp": Datetime(),
}


@dataclass(eq=False)
class ColumnDraft:
    """One column, while it is being discovered. It holds public and released values only."""

    name: str
    quantity: Quantity
    storage: Storage
    column: Column | None
    is_needed: bool = False  # named in a rule or an option, so never taken for a key
    is_in_formula: bool = False  # a declared one, which takes its digits for a number
    is_key: bool = False  # of a person, though it votes on its type
    is_unnamed: bool = False  # and so left out, unless noisy counts show values in it
    conventions: tuple[bool | None, bool | None] = (None, None)  # decimal comma; day first
    # Of numbers and of dates: the conventions that the table's other columns show.
    usual: tuple[frozenset[int], frozenset[int]] = (frozenset(), frozenset())
    conditions: list[Any] = field(default_factory=list)  # whose ends should be edges of bins
    peers: list["ColumnDraft"] = field(default_factory=list, repr=False)  # compared by a rule
    tally: Measurement | None = None  # of all its votes so far, by the classes of `Forms`
    votes: Floats | None = None  # the same counts; zero where lost in noise
    forms: Floats | None = None  # the votes by `Form`, if they chose the type
    has_number_labels: bool = False  # a category whose levels were not stored as text
    has_prefixes: bool = False  # among its labels
    scale: Scale | None = None
    histogram: NoisyHistogram | None = None
    labels: dict[str, tuple[float, float]] = field(default_factory=dict)  # count and variance
    blanks: tuple[float, float] = (0.0, np.inf)  # likewise, if a look has counted them
    spikes: list[float] = field(default_factory=list)
    spike_rows: dict[float, tuple[float, float]] = field(default_factory=dict)  # as `labels`

    @property
    def is_modelled(self) -> bool:
        return not (self.is_key or isinstance(self.column, Identifier))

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
        return Time() if self.storage.form == "time" else _STORED_AS.get(self.storage.kind)

    @property
    def bounds(self) -> tuple[float, float]:
        """The half-open range of ticks that the schema, the storage type and the scale allow."""
        assert self.scale is not None and isinstance(self.column, Numeric)
        scale, (least, most) = self.scale, self.scale.limits
        is_stored = scale.is_date == (self.storage.kind == "timestamp") and not scale.format
        if is_stored and (limits := self.storage.limits):
            least = max(least, scale.tick_from(limits[0]))
            most = min(most, scale.tick_until(limits[1]))
        start, end = scale.span(self.column.low, self.column.high)
        start = min(max(start, least), most)
        return start, float(min(max(end, scale.after(start)), scale.after(most)))

    @property
    def clamp(self) -> tuple[float, float]:
        """The lowest and highest tick within `bounds`."""
        assert self.scale is not None
        start, end = self.bounds
        return start, self.scale.before(end)

    def intervals(self, edges: Floats) -> Intervals:
        assert self.scale is not None
        return Intervals(self.scale, edges, self.clamp)


class Discovery:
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
        self._left = budget * SETTINGS.max_share if most is None else most
        self._total, self.spent_share = total, 0.0

    @property
    def total(self) -> Total:
        if self._total is None:
            self._total = Total(
                [self.curator.size(self._spend(self.budget * SETTINGS.row_count_share))]
            )
        return self._total

    def quote(self, price: float, columns: int) -> float:
        """The cost of a question that, asked of every column, would take the share `price`."""
        return min(self.budget * price * self._factor * columns / self.columns, self._left / 2)

    @property
    def _factor(self) -> float:
        """By which prices rise in a small table, and fall in a large one."""
        signal = self.total.rows / self.curator.noise_scale(self.budget, self.columns).sigma
        return float(np.clip(np.sqrt(SETTINGS.usual_signal / signal), *SETTINGS.price_factors))

    def sigma(self, price: float, columns: int) -> float:
        """The noise that such a question would get."""
        return self.curator.noise_scale(self.quote(price, columns), columns).sigma

    def cost(self, price: float, columns: int) -> float:
        """As `quote`, and set it aside."""
        return self._spend(self.quote(price, columns))

    def _spend(self, cost: float) -> float:
        cost = min(cost, self._left / 2)
        self._left -= cost
        self.spent_share += cost / self.budget
        return cost

    def ask(
        self, bucketizers: Mapping[ColumnDraft, Bucketizer], price: float, purpose: str
    ) -> list[tuple[ColumnDraft, Floats, NoiseScale]]:
        """Noisy histograms of some columns."""
        if not bucketizers:
            return []
        announce(f"Discovering {purpose}")
        by_quantity = {draft.quantity: bucketizer for draft, bucketizer in bucketizers.items()}
        tables, noise = self.curator.histograms(
            by_quantity, self.cost(price, len(bucketizers)), purpose
        )
        for table in tables:
            self.total.add(Measurement.of((), table, noise.sigma))
        return list(zip(bucketizers, tables, repeat(noise)))

    def glance(
        self, bucketizers: Mapping[ColumnDraft, Bucketizer], most: float, purpose: str
    ) -> list[tuple[ColumnDraft, Floats, NoiseScale]]:
        """As `ask`, for what nearly all rows would have to show. That needs little signal, so it
        pays for no more, and asks nothing if the price `most` would buy too little."""
        if not bucketizers:
            return []
        (least, enough), price = SETTINGS.glance_signals, most / self._factor
        if (signal := self.total.rows / self.sigma(price, len(bucketizers))) < least:
            return []
        share = min(enough / signal, 1) ** (1 if self.curator.is_pure else 2)
        return self.ask(bucketizers, price * share, purpose)

    def ask_again(
        self,
        bucketizers: Mapping[ColumnDraft, Bucketizer],
        price: float,
        purpose: str,
        seen: dict[ColumnDraft, Measurement],
    ) -> list[tuple[ColumnDraft, Floats, NoiseScale]]:
        """As `ask`, averaged with earlier answers to the same bucketizers, which `seen` keeps."""
        answers = []
        for draft, counts, noise in self.ask(bucketizers, price, purpose):
            new = Measurement.of((), counts, noise.sigma)
            known = seen[draft] = seen[draft].averaged(new) if draft in seen else new
            answers.append((draft, known.counts, known.noise_scale(noise.is_laplace)))
        return answers
