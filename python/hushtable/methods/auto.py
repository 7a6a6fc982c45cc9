"""The default method: one adaptive loop that feeds two kinds of model, blended by their record."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hushtable.arrays import Estimates, Marginal
from hushtable.curator import Curator
from hushtable.measurement import Measurement
from hushtable.methods.estimators import SHRINKING, Graphical, Mixture
from hushtable.methods.loop import Loop
from hushtable.methods.merging import Merging
from hushtable.methods.task import Method, Task
from hushtable.methods.workload import Candidates, Workload, weighted
from hushtable.model.blend import Blend
from hushtable.threads import in_threads

TABLES_PER_COLUMN = 2.4
MOST_ROUNDS = 40
SELECT_SHARE = 0.1
SLACK = 0.7
RARE = 3.0
TABLE_CELLS = 30_000
TREE_CELLS = 100_000
ROUND_CELLS = 2e6
STEPS = (20, 300)
FORCE = None
GAPS_SHARE = 0.03


@dataclass(frozen=True)
class Auto(Method):
    """Adapts to the budget and the table by itself. A `workload` names the marginals that matter."""

    workload: Workload = None

    def __post_init__(self) -> None:
        weighted(self.workload)

    def mentions(self) -> Iterable[Any]:
        return (name for names in weighted(self.workload) for name in names)

    def fit(self, curator: Curator, task: Task) -> Blend:
        tables = max(1, round(TABLES_PER_COLUMN * sum(size > 1 for size in task.sizes)))
        picks = -(-tables // MOST_ROUNDS)
        rounds = -(-tables // picks)
        sigma = curator.spread(task.cost * (1 - SELECT_SHARE), rounds * picks).sigma
        merging = Merging(curator, task, RARE * sigma)
        curator, task = merging.curator, merging.task
        model = Ensemble(task, sigma)
        loop = Loop(curator, task, model, SELECT_SHARE)
        candidates = Candidates(task, self.workload, TABLE_CELLS)
        curator.prepare(candidates.up_front())
        loop.learn([])
        for _ in range(rounds):
            pool = candidates.for_round(ROUND_CELLS)
            chosen, _ = loop.round(
                pool,
                task.cost / rounds,
                picks,
                weights=candidates.weights(pool),
                slack=SLACK * sigma,
            )
            candidates.extend(chosen)
        loop.finish()
        return merging.restore(model.blend())


class Ensemble:
    def __init__(self, task: Task, sigma: float) -> None:
        self._tree = Graphical(task, TREE_CELLS, SHRINKING, STEPS)
        self._mixture = Mixture(task, sigma)
        self._models = (self._tree, self._mixture)
        self._agreement = self._disagreement = 0.0
        self._pending: list[Measurement] = []
        self.log = []

    @property
    def _tree_weight(self) -> float:
        if FORCE is not None:
            return FORCE
        return (
            float(np.clip(self._agreement / self._disagreement, 0, 1))
            if self._disagreement
            else 0.5
        )

    def add(self, measurement: Measurement) -> None:
        self._pending.append(measurement)

    def fit(self, is_final: bool) -> None:
        if self._pending:
            columns = [m.columns for m in self._pending]
            counts = np.concatenate([m.counts for m in self._pending])
            tree, mixture = (model.marginals(columns) for model in self._models)
            gap = tree - mixture
            scale = 1 / (
                np.abs(counts - (tree + mixture) / 2)
                + np.abs(gap)
                + 1 / np.sqrt(self._pending[0].precision[0])
            )
            self._agreement = 0.9 * self._agreement + float((counts - mixture) @ (gap * scale))
            self._disagreement = 0.9 * self._disagreement + float(gap @ (gap * scale))
        for measurement in self._pending:
            self._mixture.add(measurement)
        self._tree.add_fitting(self._pending)
        self._pending = []
        list(in_threads(lambda model: model.fit(is_final), self._models))

    def marginals(self, marginals: Sequence[Marginal]) -> Estimates:
        weight = self._tree_weight
        tree, mixture = in_threads(lambda model: model.marginals(marginals), self._models)
        return tree * weight + mixture * (1 - weight)

    def blend(self) -> Blend:
        weight = self._tree_weight
        tree = Blend.of(self._tree.network())
        return replace(
            tree, weights=(weight, 1 - weight), networks=(*tree.networks, self._mixture.network())
        )
