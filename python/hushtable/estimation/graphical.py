"""A graphical model with one potential for each measured cell.

The form is that of McKenna, Sheldon and Miklau, "Graphical-model based estimation and inference
for differential privacy", ICML 2019. It is fitted by L-BFGS, under a prior on the potentials.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, compress

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Codes, Estimates, Floats, Marginal
from hushtable.estimation.measurement import Measurement, Total
from hushtable.estimation.settings import SETTINGS, Prior

MAX_MODEL_CELLS = 2**25


@dataclass(eq=False)
class Graphical:
    """Its junction tree is kept within `max_cells`. The first `bin_counts` codes of each column
    are ordered bins, and the rest are labels."""

    sizes: Sequence[int]
    bin_counts: Sequence[int]
    total: Total
    rng: np.random.Generator
    max_cells: float
    prior: Prior = SETTINGS.weak_prior
    steps: tuple[int, int] = SETTINGS.steps

    def __post_init__(self) -> None:
        self.max_cells = max(self.max_cells, 2 * sum(self.sizes))
        self._model = _core.Graphical(self.sizes)
        self.network = self._model.network

    def cells_with(self, candidates: Sequence[Marginal]) -> Floats:
        """The tree's size if each candidate were added; zero for one that it already covers.

        Each takes a pass over the columns, so on a very wide table only a random few are sized,
        and the rest count as infinite this time.
        """
        cells = np.array([np.inf if len(candidate) > 1 else 0.0 for candidate in candidates])
        places, most = np.flatnonzero(cells), SETTINGS.sizing_work // len(self.sizes)
        if len(places) > most:
            places = self.rng.choice(places, most, replace=False)
        cells[places] = self._model.cells_with([candidates[place] for place in places.tolist()])
        return cells

    def within_size_limit(self, candidates: Sequence[Marginal], share: float = 1) -> list[Marginal]:
        """The candidates that would each keep the tree within this share of its limit."""
        return list(compress(candidates, self.cells_with(candidates) <= self.max_cells * share))

    def add(self, measurement: Measurement) -> None:
        if measurement.merges is None and self.prior.smooths_pairs:
            for pair in combinations(measurement.columns, 2):
                self._add_pair(pair)
        # A merged table has few potentials, and any of them may be a structural zero.
        width = 1 if measurement.merges else min(len(measurement.columns), len(self.prior.scales))
        self._model.add(measurement, self.prior.scales[width - 1])

    def add_within_size_limit(self, measurements: Iterable[Measurement]) -> None:
        for measurement in measurements:
            if self.within_size_limit([measurement.columns]):
                self.add(measurement)

    def _add_pair(self, pair: Marginal) -> None:
        """Potentials with no measurement of their own, through which sparse cells borrow from the
        rest of their pair, and bins from their neighbours."""
        blocks = tuple(map(self._blocks, pair))
        fine = np.zeros(math.prod(map(len, blocks)))
        coarse = np.zeros(math.prod(int(own[-1]) + 1 for own in blocks))
        self._model.add(Measurement(pair, fine, fine), self.prior.scales[1])
        if len(coarse) < len(fine):
            self._model.add(Measurement(pair, coarse, coarse, blocks), self.prior.scales[1])

    def _blocks(self, column: int) -> Codes:
        """Neighbouring bins in a few blocks, if they have enough. Labels and missing stay apart."""
        size, bins = self.sizes[column], self.bin_counts[column]
        blocks = SETTINGS.blocks if round(bins / SETTINGS.blocks) > 1 else bins
        ordered = np.arange(bins) * blocks // max(bins, 1)
        return np.append(ordered, blocks + np.arange(size - bins)).astype(np.uint16)

    def fit(self, is_final: bool = False) -> None:
        rows, steps = self.total.rows, self.steps[is_final]
        # Tempered weights get near the answer in fewer steps; the last steps use 1/σ² itself.
        self._model.fit(rows, steps // 3 if is_final else steps, SETTINGS.temper)
        if is_final:
            self._model.fit(rows, steps - steps // 3, 0)

    def marginals(self, marginals: Sequence[Marginal], weight: float = 1) -> Estimates:
        # Twice the data's size puts sampling error below the data's own.
        sample_rows = int(np.clip(2 * self.total.rows, *SETTINGS.sample_rows))
        seed = int(self.rng.integers(2**62))
        return self._model.marginals(marginals, self.total.rows * weight, sample_rows, seed)
