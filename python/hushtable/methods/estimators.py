"""Ways to turn noisy marginals into a model, behind one interface."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Protocol

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Booleans, Codes, Estimates, Floats, Marginal
from hushtable.estimation.measurement import Measurement
from hushtable.methods.task import Task

# How large log-potentials are expected to be, by the number of columns.
SHRINKING = (10.0, 0.5, 0.22)
NEARLY_FLAT = (10.0, 3.0, 3.0)
_TEMPER = 0.5
_BLOCKS = 8
_SIZING_WORK = 400_000
_COMPONENTS = 256
_COLUMN_BITS = 21  # components × one column's codes stay within this power of two
_PULL = 35.0
_MIXTURE_STRENGTH = 20_000  # rows for each unit of noise, past which it can fit no better


class Estimator(Protocol):
    def add(self, measurement: Measurement) -> None: ...

    def fit(self, is_final: bool) -> None: ...

    def marginals(self, marginals: Sequence[Marginal]) -> Estimates:
        """Estimated counts, end to end."""


class Graphical:
    """A graphical model whose junction tree is kept within `max_cells`."""

    def __init__(
        self,
        task: Task,
        max_cells: float,
        scales: Sequence[float] = NEARLY_FLAT,
        steps: tuple[int, int] = (25, 400),
    ) -> None:
        self._task, self._scales, self._steps = task, scales, steps
        self.max_cells = max(max_cells, 2 * sum(task.sizes))
        self._model = _core.Graphical(task.sizes)
        for measurement in task.one_way:
            self.add(measurement)
        self.add_fitting(task.hints)

    def cells_with(self, candidates: Sequence[Marginal]) -> Floats:
        """The tree's size if each candidate were added; zero for one that it already covers.

        Each takes a pass over the columns, so on a very wide table only a random few are sized,
        and the rest have no room this time.
        """
        cells = np.array([np.inf if len(candidate) > 1 else 0.0 for candidate in candidates])
        places, most = np.flatnonzero(cells), _SIZING_WORK // len(self._task.sizes)
        if len(places) > most:
            places = self._task.rng.choice(places, most, replace=False)
        cells[places] = self._model.cells_with([candidates[place] for place in places.tolist()])
        return cells

    def within_size_limit(self, candidates: Sequence[Marginal], share: float = 1.0) -> Booleans:
        """Which candidates would keep the tree within this share of its limit."""
        return self.cells_with(candidates) <= self.max_cells * share

    def add(self, measurement: Measurement) -> None:
        columns = measurement.columns
        if measurement.merges is None and self._scales is SHRINKING:
            for pair in combinations(columns, 2):
                self._add_pair(pair)
        # A merged table has few potentials, and each is about a pattern that may be absolute.
        width = 1 if measurement.merges else min(len(columns), len(self._scales))
        self._model.add(measurement, self._scales[width - 1])

    def _add_pair(self, pair: Marginal) -> None:
        """Potentials with no measurement of their own, through which sparse cells borrow from the
        rest of their pair, and bins from their neighbours."""
        blocks = tuple(map(self._blocks, pair))
        fine, coarse = (
            np.zeros(self._task.cells(pair)),
            np.zeros(math.prod(int(b[-1]) + 1 for b in blocks)),
        )
        self._model.add(Measurement(pair, fine, fine), self._scales[1])
        if len(coarse) < len(fine):
            self._model.add(Measurement(pair, coarse, coarse, blocks), self._scales[1])

    def _blocks(self, column: int) -> Codes:
        """Neighbouring bins in a few blocks. Labels and missing stay apart."""
        size, bins = self._task.sizes[column], self._task.bin_counts[column]
        blocks = _BLOCKS if bins >= 1.5 * _BLOCKS else bins
        ordered = np.arange(bins) * blocks // max(bins, 1)
        return np.append(ordered, blocks + np.arange(size - bins)).astype(np.uint16)

    def add_fitting(self, measurements: Iterable[Measurement]) -> None:
        for measurement in measurements:
            if self.within_size_limit([measurement.columns])[0]:
                self.add(measurement)

    def fit(self, is_final: bool) -> None:
        rows, steps = self._task.total.rows, self._steps[is_final]
        # Tempered weights get near the answer in fewer steps; the last steps use 1/σ² itself.
        self._model.fit(rows, steps // 3 if is_final else steps, _TEMPER)
        if is_final:
            self._model.fit(rows, steps - steps // 3, 0)

    def marginals(self, marginals: Sequence[Marginal], weight: float = 1) -> Estimates:
        rows = self._task.total.rows
        # Twice the data's size puts sampling error below the data's own.
        return self._model.marginals(
            marginals, rows * weight, int(min(max(2 * rows, 2e4), 2e5)), self._task.seed()
        )

    def network(self) -> _core.Network:
        return self._model.network()


class Weights:
    """Multiplicative weights over the listed domain, from a uniform start."""

    def __init__(self, task: Task, replays: int, average: bool) -> None:
        self._task, self._replays = task, replays
        self._model = _core.Weights(task.sizes, average)
        self.add = self._model.add
        self.network = self._model.network

    def within_size_limit(self, candidates: Sequence[Marginal]) -> Booleans:
        return np.ones(len(candidates), bool)

    def fit(self, is_final: bool) -> None:
        self._model.fit(self._task.total.rows, self._replays * (8 if is_final else 1))

    def marginals(self, marginals: Sequence[Marginal]) -> Estimates:
        return self._model.marginals(marginals, self._task.total.rows)


class Mixture:
    """A mixture of products. It has no size limit, and suits many weak or dense dependences."""

    def __init__(self, task: Task, sigma: float) -> None:
        self._task, self._sigma = task, max(sigma, task.total.rows / _MIXTURE_STRENGTH)
        columns = [task.counts(column).tolist() for column in task.columns]
        components = min(_COMPONENTS, 1 << _COLUMN_BITS - (max(task.sizes) - 1).bit_length())
        self._model = _core.Mixture(columns, components, task.seed())
        self.network = self._model.network
        for measurement in (*task.one_way, *task.hints):
            self.add(measurement)

    def add(self, measurement: Measurement) -> None:
        # Precision that the model cannot use only slows the optimiser.
        precision = np.minimum(measurement.precision, self._sigma**-2)
        self._model.add(replace(measurement, precision=precision))

    def fit(self, is_final: bool) -> None:
        rows = self._task.total.rows
        steps, rates = (200, (0.3, 0.02)) if is_final else (12, (0.3, 0.15))
        self._model.fit(rows, steps, rates, _PULL * math.sqrt(rows / self._sigma))

    def marginals(self, marginals: Sequence[Marginal], weight: float = 1) -> Estimates:
        return self._model.marginals(marginals, self._task.total.rows * weight)
