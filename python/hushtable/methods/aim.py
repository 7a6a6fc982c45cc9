"""AIM (McKenna, Mullins, Sheldon and Miklau)."""

import math
from dataclasses import dataclass
from itertools import compress

import numpy as np

from hushtable.base.options import check_whole, require_whole
from hushtable.discovery.one_way_marginals import ONE_WAY_SHARE
from hushtable.estimation.blend import Blend
from hushtable.methods.estimators import Graphical
from hushtable.methods.loop import Loop
from hushtable.methods.task import Task
from hushtable.methods.workload import Candidates, WorkloadMethod
from hushtable.privacy import Curator

MAX_MODEL_CELLS = 2**25
_ROUND_CELLS = 3e6
_MOST_ROUNDS = 800


@dataclass(frozen=True)
class AIM(WorkloadMethod):
    """Adaptive marginals. `rounds` sets the first rounds' cost, by default to 1/(16 × columns) of
    the budget; `max_cells` limits the junction tree."""

    rounds: int | None = None
    max_cells: int = 500_000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("rounds", self.rounds, 1, 100_000)
        require_whole("max_cells", self.max_cells, 1, MAX_MODEL_CELLS)

    def fit(self, curator: Curator, task: Task) -> Blend:
        # The census stands in for the paper's first step, which measures every column.
        model = Graphical(task, self.max_cells)
        model.fit(True)
        loop = Loop(curator, task, model, select_share=0.1)
        candidates = Candidates(task, self.workload, min(self.max_cells, 1e5))
        mean_noise = 2**-0.5 if curator.is_pure else math.sqrt(2 / math.pi)
        left, cost = task.cost, task.cost / (self.rounds or min(16 * len(task.sizes), _MOST_ROUNDS))
        while left > 0:
            cost = left if left < 2 * cost else cost
            left -= cost
            penalty = mean_noise * loop.sigma(cost)
            # No misfit reaches twice the rows, so a table with more noise than that cannot win.
            pool = candidates.for_round(_ROUND_CELLS, 2 * task.total.rows / penalty)
            pool = list(
                compress(
                    pool, model.within_size_limit(pool, 1 - left / task.cost * (1 - ONE_WAY_SHARE))
                )
            )
            pool = pool or [(column,) for column in task.columns]
            penalties = penalty * np.array(list(map(task.cells, pool)))
            chosen, before = loop.round(
                pool, cost, weights=candidates.weights(pool), penalties=penalties
            )
            candidates.extend(chosen)
            if np.abs(model.marginals(chosen) - before).sum() <= penalty * len(before):
                cost *= 2 if curator.is_pure else 4  # half the noise
        loop.finish()
        return Blend.of(model.network())
