"""A graphical model and a mixture fitted side by side, and blended by how well they predict."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hushtable.base.arrays import Estimates, Floats, Marginal
from hushtable.base.threads import in_threads
from hushtable.estimation.blend import Blend
from hushtable.estimation.graphical import Graphical
from hushtable.estimation.measurement import Measurement
from hushtable.estimation.mixture import Mixture
from hushtable.estimation.settings import SETTINGS
from hushtable.estimation.structural_zeros import StructuralZeros


class Ensemble:
    """`tree` has been given `known`, which starts with a measurement of each column. To come are
    this many `tables`, with noise `sigma`."""

    def __init__(
        self, tree: Graphical, known: list[Measurement], sigma: float, tables: int
    ) -> None:
        self._tree, self._structural_zeros = tree, StructuralZeros(tree.sizes, tree.total)
        self._holds_all = math.prod(tree.sizes) <= tree.max_cells
        # Each measurement resolves about rows / σ cells.
        demand = 0 if self._holds_all else tables * tree.total.rows / sigma / tree.max_cells
        self._least_priority = float(np.interp(demand, SETTINGS.handover, (0, 1)))
        self._mixture = None
        if self._least_priority:
            seed = int(tree.rng.integers(2**62))
            self._mixture = Mixture(len(tree.sizes), known, tree.total, sigma, seed)
        self._agreement = self._disagreement = 0.0
        self._losses = 0
        self._pending: list[Measurement] = []

    @property
    def _tree_weight(self) -> float:
        if self._mixture is None:
            return 1.0
        first, most = SETTINGS.tree_weights
        if not self._disagreement:
            return first
        # Each measurement is chosen where the blend is worst, which drags the regression toward
        # one half, so its distance from there is doubled.
        return float(np.clip(2 * (self._agreement / self._disagreement) - 0.5, 0, most))

    @property
    def _is_decided(self) -> bool:
        """Whether the tree has lost for good, so that it need not be fitted any more."""
        return self._losses >= SETTINGS.max_losses

    def priorities(self, candidates: Sequence[Marginal], progress: float) -> Floats:
        """From 0 to 1: less for a candidate that makes the tree much larger, or too large."""
        if self._holds_all or self._is_decided or self._least_priority == 1:
            return np.ones(len(candidates))
        cells = self._tree.cells_with(candidates) / self._tree.max_cells
        growth = (cells - cells[cells > 0].min(initial=1)).clip(0)
        is_allowed = cells <= SETTINGS.first_tree_share + (1 - SETTINGS.first_tree_share) * progress
        priorities = np.where(is_allowed, 1 / (1 + SETTINGS.growth_penalty * growth), 0)
        return priorities.clip(self._least_priority)

    def add(self, measurement: Measurement) -> None:
        self._pending.append(measurement)

    def _judge(self, mixture: Mixture, measurements: list[Measurement]) -> None:
        """Regress counts that neither model has seen on the difference in their predictions."""
        columns = [measurement.columns for measurement in measurements]
        counts = np.concatenate([measurement.counts for measurement in measurements])
        by_tree, by_mixture = self._tree.marginals(columns), mixture.marginals(columns)
        difference, residual = by_tree - by_mixture, counts - by_mixture
        # Scaled so that the fit is by absolute error, as the output is judged.
        sigma = measurements[0].variance[0] ** 0.5
        size = np.abs(residual - difference / 2) + np.abs(difference) + sigma
        self._agreement *= SETTINGS.memory
        self._agreement += float(np.sum(residual * difference / size))
        self._disagreement *= SETTINGS.memory
        self._disagreement += float(np.sum(difference * difference / size))
        self._losses = 0 if self._tree_weight else self._losses + 1

    def fit(self, is_final: bool = False) -> None:
        new, self._pending = self._pending, []
        plain = [measurement for measurement in new if measurement.merges is None]
        if plain and self._mixture is not None and not self._is_decided:
            self._judge(self._mixture, plain)
        new = list(map(self._structural_zeros.sharpened, new))
        if self._mixture is not None:
            for measurement in new:
                self._mixture.add(measurement)
        if not self._is_decided:
            self._tree.add_within_size_limit(new)
        has_both = not (is_final or self._is_decided)
        models = [self._tree, self._mixture] if has_both else list(self._weighted())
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
        tree, impose = self._tree.network(), self._structural_zeros.imposed_on
        networks = tuple(tree if own is self._tree else impose(own.network()) for own in weights)
        return replace(Blend.of(tree), weights=tuple(weights.values()), networks=networks)
