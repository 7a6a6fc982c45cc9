"""Ways to turn noisy marginals into a model, behind one interface."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from hushtable import _core
from hushtable.arrays import Estimates, Marginal
from hushtable.measurement import Measurement
from hushtable.methods.task import Task

# How large log-potentials are expected to be, by the number of columns.
SHRINKING = (10.0, 0.7, 0.5)
NEARLY_FLAT = (10.0, 3.0, 3.0)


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
        for measurement in task.census:
            self.add(measurement)
        self.add_fitting(task.hints)

    def fitting(self, candidates: Sequence[Marginal], share: float = 1.0) -> list[bool]:
        """Which candidates would keep the tree within this share of its limit."""
        return [cells <= self.max_cells * share for cells in self._model.cells_with(candidates)]

    def add(self, measurement: Measurement) -> None:
        # A merged table has few potentials, and each is about a pattern that may be absolute.
        width = 1 if measurement.merges else min(len(measurement.columns), len(self._scales))
        self._model.add(measurement, self._scales[width - 1])

    def add_fitting(self, measurements: Iterable[Measurement]) -> None:
        for measurement in measurements:
            if self.fitting([measurement.columns])[0]:
                self.add(measurement)

    def fit(self, is_final: bool) -> None:
        self._model.fit(self._task.total.rows, self._steps[is_final])

    def marginals(self, marginals: Sequence[Marginal]) -> Estimates:
        rows = self._task.total.rows
        # Twice the data's size puts sampling error below the data's own.
        return self._model.marginals(
            marginals, rows, int(min(max(2 * rows, 2e4), 2e5)), self._task.seed()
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

    def fitting(self, candidates: Sequence[Marginal]) -> list[bool]:
        return [True] * len(candidates)

    def fit(self, is_final: bool) -> None:
        self._model.fit(self._task.total.rows, self._replays * (8 if is_final else 1))

    def marginals(self, marginals: Sequence[Marginal]) -> Estimates:
        return self._model.marginals(marginals, self._task.total.rows)


class Mixture:
    """A mixture of products. It has no size limit, and suits many weak or dense dependences."""

    COMPONENTS = 256
    PULL = 0.8
    STEPS = (15, 250)
    RATE = 0.15

    def __init__(self, task: Task, sigma: float) -> None:
        self._task, self._sigma = task, sigma
        columns = [task.counts(column).tolist() for column in task.columns]
        self._model = _core.Mixture(columns, self.COMPONENTS, task.seed())
        self.add = self._model.add
        self.network = self._model.network
        for measurement in (*task.census, *task.hints):
            self.add(measurement)

    def fit(self, is_final: bool) -> None:
        rows = self._task.total.rows
        rates = (self.RATE, self.RATE / (10 if is_final else 2))
        self._model.fit(rows, self.STEPS[is_final], rates, self.PULL * rows / self._sigma)

    def marginals(self, marginals: Sequence[Marginal]) -> Estimates:
        return self._model.marginals(marginals, self._task.total.rows)
