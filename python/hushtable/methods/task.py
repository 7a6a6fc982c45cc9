"""What a method is given, and what it is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from hushtable.base.arrays import Floats, Marginal
from hushtable.base.options import position
from hushtable.columns.conditions import Conditions
from hushtable.estimation.blend import Blend
from hushtable.estimation.graphical import Graphical
from hushtable.estimation.measurement import Measurement, Total
from hushtable.features.codec import Codec
from hushtable.privacy import Curator


@dataclass(eq=False)
class Task:
    """One table to model. Everything here is public or released."""

    names: list[str]
    codecs: list[Codec]
    sizes: list[int]
    cost: float
    one_way: list[Measurement]  # one for each column
    rng: np.random.Generator  # for choices that need no secrecy
    hints: list[Measurement] = field(default_factory=list)  # what the schema's rules imply
    target: int | None = None
    given: frozenset[int] = frozenset()  # inherited columns, which are never sampled
    released: list[Measurement] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.bin_counts = [codec.bin_count for codec in self.codecs]
        self.one_way = list(self.one_way)
        self.total = Total(self.one_way)

    @property
    def columns(self) -> range:
        return range(len(self.sizes))

    def cells(self, marginal: Iterable[int]) -> int:
        return math.prod(map(self.sizes.__getitem__, marginal))

    def indices(self, names: Iterable[Any], user: str) -> Marginal:
        return tuple(position(name, self.names, user) for name in names)

    def record(self, measurements: list[Measurement]) -> list[Measurement]:
        """Keep new measurements for the model, and sharpen what is known with them."""
        for measurement in measurements:
            self.total.add(measurement)
            self.released.append(measurement)
        return measurements

    def count_columns(self, curator: Curator, cost: float, columns: Sequence[int] = ()) -> None:
        """Measure these columns again, or all of them."""
        for again in self.record(curator.measure([(c,) for c in columns or self.columns], cost)):
            self.one_way[again.columns[0]] = self.one_way[again.columns[0]].averaged(again)

    def counts(self, column: int) -> Floats:
        """A column's estimated counts, all positive."""
        return self.one_way[column].positive_counts

    def graphical(self, max_cells: float = 1e5, **options: Any) -> Graphical:
        """A graphical model that has been given the one-way marginals and the hints."""
        model = Graphical(self.sizes, self.bin_counts, self.total, self.rng, max_cells, **options)
        model.add_within_size_limit([*self.one_way, *self.hints])
        return model


@dataclass(frozen=True)
class Method(ABC):
    has_fine_bins: ClassVar[bool] = False  # whether it can use many bins without many cells

    @abstractmethod
    def fit(self, curator: Curator, task: Task) -> Blend:
        """Spend `task.cost` and return the model."""

    def mentions(self) -> Iterable[Any]:
        """The column names in the settings, which are checked before anything is charged."""
        return ()

    def conditions(self) -> Sequence[Conditions]:
        """The conditions in the settings, whose ends become edges of bins."""
        return ()

    def unnamed(self) -> "Method":
        """Without the settings that name columns, for use on another table."""
        named = {"workload", "queries", "structure"}.intersection(vars(self))
        return replace(self, **dict.fromkeys(named))
