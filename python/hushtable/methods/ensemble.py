"""A graphical model and a mixture fitted side by side, and blended by how well they predict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hushtable.base.arrays import Estimates, Floats, Marginal
from hushtable.base.threads import in_threads
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.methods.estimators import SHRINKING, Graphical, Mixture
from hushtable.methods.structural_zeros import StructuralZeros
from hushtable.methods.task import Task

_TREE_CELLS = 450_000
# A candidate that would fill a sixth of the tree counts for half.
_TREE_PRICE = 6.0
# The measurements resolve about rows / σ cells each. Between these shares of the tree's size, the
# lead passes from the tree to the mixture; under the first, the tree alone does as well as both.
_HANDOVER = (0.14, 0.37)
_MEMORY = 0.92
_MOST_LOSSES = 4


class Ensemble:
    def __init__(self, task: Task, sigma: float, tables: int) -> None:
        self._structural_zeros = StructuralZeros(task)
        self._tree = Graphical(task, _TREE_CELLS, SHRINKING, (20, 300))
        self._holds_all = task.cells(task.columns) <= _TREE_CELLS
        demand = 0 if self._holds_all else tables * task.total.rows / sigma / _TREE_CELLS
        self._least_appeal = float(np.interp(demand, _HANDOVER, (0, 1)))
        self._mixture = Mixture(task, sigma) if self._least_appeal else None
        self._agreement = self._disagreement = 0.0
        self._losses = 0
        self._pending: list[Measurement] = []

    @property
    def _tree_weight(self) -> float:
        if self._mixture is None:
            return 1.0
        # Each measurement is chosen where the blend is worst, which drags the record toward a
        # tie, so it is stretched.
        record = self._agreement / self._disagreement if self._disagreement else 0.45
        return float(np.clip(2 * record - 0.5, 0, 0.8))

    @property
    def _is_decided(self) -> bool:
        """Whether the tree has lost for good, so that it need not be fitted any more."""
        return self._losses >= _MOST_LOSSES

    def appeal(self, candidates: Sequence[Marginal], progress: float) -> Floats:
        """From 0 to 1: less for a candidate that uses up the tree's room, or cannot go in it."""
        if self._holds_all or self._is_decided or self._least_appeal == 1:
            return np.ones(len(candidates))
        cells = self._tree.cells_with(candidates) / self._tree.max_cells
        growth = (cells - cells[cells > 0].min(initial=1)).clip(0)
        has_room = cells <= 0.2 + 0.8 * progress
        return np.where(has_room, 1 / (1 + _TREE_PRICE * growth), 0).clip(self._least_appeal)

    def add(self, measurement: Measurement) -> None:
        self._pending.append(measurement)

    def _judge(self, mixture: Mixture, measurements: list[Measurement]) -> None:
        """Regress counts that neither model has seen on the gap between their predictions."""
        columns = [measurement.columns for measurement in measurements]
        counts = np.concatenate([measurement.counts for measurement in measurements])
        by_tree, by_mixture = self._tree.marginals(columns), mixture.marginals(columns)
        gap = by_tree - by_mixture
        # Scaled so that the fit is by absolute error, as the output is judged.
        size = (
            np.abs(counts - by_mixture - gap / 2) + np.abs(gap) + measurements[0].variance[0] ** 0.5
        )
        self._agreement = _MEMORY * self._agreement + float(
            np.sum((counts - by_mixture) * gap / size)
        )
        self._disagreement = _MEMORY * self._disagreement + float(np.sum(gap * gap / size))
        self._losses = 0 if self._tree_weight else self._losses + 1

    def fit(self, is_final: bool) -> None:
        new, self._pending = self._pending, []
        plain = [measurement for measurement in new if measurement.merges is None]
        if plain and self._mixture is not None and not self._is_decided:
            self._judge(self._mixture, plain)
        new = list(map(self._structural_zeros.sharpened, new))
        if self._mixture is not None:
            for measurement in new:
                self._mixture.add(measurement)
        if not self._is_decided:
            self._tree.add_fitting(new)
        models = (
            list(self._weighted()) if is_final or self._is_decided else [self._tree, self._mixture]
        )
        list(in_threads(lambda model: model.fit(is_final), filter(None, models)))

    def _weighted(self) -> dict[Graphical | Mixture, float]:
        weights = {self._tree: self._tree_weight, self._mixture: 1 - self._tree_weight}
        return {model: weight for model, weight in weights.items() if model and weight}

    def marginals(self, marginals: Sequence[Marginal]) -> Estimates:
        weights = self._weighted()
        first, *rest = in_threads(lambda model: model.marginals(marginals, weights[model]), weights)
        return np.add(first, rest[0], out=first) if rest else first

    def blend(self) -> Blend:
        weights = self._weighted()
        networks = tuple(
            model.network()
            if model is self._tree
            else self._structural_zeros.imposed_on(model.network())
            for model in weights
        )
        return replace(
            Blend.of(self._tree.network()), weights=tuple(weights.values()), networks=networks
        )
