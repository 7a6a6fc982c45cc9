"""AIM: select the marginal that the model approximates worst, measure it, refit, and anneal.

McKenna, Mullins, Sheldon and Miklau, "AIM: An Adaptive and Iterative Mechanism for Differentially
Private Synthetic Data", Proceedings of the VLDB Endowment 15(11), 2022.

Where this departs from the paper:

- Discovery's one-way marginals stand in for the initialisation, which measures every column.
- The model is fitted by L-BFGS under a weak prior, not by mirror descent.
- Its size is limited in cells, not megabytes. Very large candidates are left out, and a round on
  a wide table scores a random part of the rest.
- The noise is discrete. With δ=0 it is Laplace, and costs are in ε instead of ρ.
"""

import math
from dataclasses import dataclass

import numpy as np

from hushtable.base.options import check_whole, whole
from hushtable.discovery.one_way_marginals import ONE_WAY_SHARE
from hushtable.estimation.blend import Blend
from hushtable.estimation.graphical import MAX_MODEL_CELLS
from hushtable.methods.loop import Loop
from hushtable.methods.settings import SETTINGS
from hushtable.methods.task import Task
from hushtable.methods.workload import Candidates, WorkloadMethod
from hushtable.privacy import Curator


@dataclass(frozen=True)
class AIM(WorkloadMethod):
    """The adaptive and iterative mechanism of McKenna, Mullins, Sheldon and Miklau (2022).

    Args:
        workload: The marginals that matter: tuples of up to 8 column names, or a dict from such
            tuples to weights. Links outside them are lost. By default, every three columns.
        rounds: The first rounds each cost 1/`rounds` of the budget. Later ones cost more, so
            fewer are run. By default 16 for each column, and at most 800.
        max_cells: The limit on the model's junction tree. More holds more links, and is slower.

    Example:
        >>> from hushtable.demo import residents
        >>> method = ht.AIM(workload=[("age", "income"), ("housing", "pets")], rounds=20)
        >>> len(ht.fit(residents(5_000), epsilon=1.0, method=method).sample(100))
        100
    """

    rounds: int | None = None
    max_cells: int = 500_000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("rounds", self.rounds, 1, 100_000)
        whole("max_cells", self.max_cells, 1, MAX_MODEL_CELLS)

    def fit(self, curator: Curator, task: Task) -> Blend:
        model = task.graphical(self.max_cells)
        model.fit(is_final=True)
        loop = Loop(curator, task, model, select_share=0.1)  # the paper's 1 - α
        closure = Candidates(task, self.workload, min(self.max_cells, SETTINGS.aim_table_cells))
        mean_noise_per_sigma = 2**-0.5 if curator.is_pure else math.sqrt(2 / math.pi)
        rounds = self.rounds or min(16 * len(task.sizes), SETTINGS.aim_rounds)
        remaining, cost = task.cost, task.cost / rounds
        while remaining > 0:
            if remaining < 2 * cost:
                cost = remaining
            remaining -= cost
            noise_per_cell = mean_noise_per_sigma * loop.sigma(cost)
            # No L1 error reaches twice the rows, so a table with more noise than that cannot win.
            useful_cells = 2 * task.total.rows / noise_per_cell
            candidates = closure.for_round(SETTINGS.round_cells, useful_cells)
            # The model may grow in step with the budget used, which includes the initialisation.
            unused_share = remaining / task.cost * (1 - ONE_WAY_SHARE)
            candidates = model.within_size_limit(candidates, share=1 - unused_share)
            expected_noise = noise_per_cell * np.array(list(map(task.cells, candidates)))
            chosen, before = loop.worst_approximated(
                candidates, cost, weights=closure.weights(candidates), penalties=expected_noise
            )
            loop.measure_and_refit(chosen, cost)
            closure.extend(chosen)
            # Budget annealing: if the model moved by no more than the noise, halve the noise.
            if np.abs(model.marginals(chosen) - before).sum() <= noise_per_cell * len(before):
                cost *= 2 if curator.is_pure else 4
        loop.finish()
        return Blend.of(model.network())
