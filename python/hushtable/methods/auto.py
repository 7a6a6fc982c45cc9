"""The default method. docs/default-method.md explains it."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from hushtable.estimation.blend import Blend
from hushtable.methods.domain_compression import DomainCompression, rare_merged
from hushtable.methods.ensemble import Ensemble
from hushtable.methods.loop import Loop
from hushtable.methods.structural_zeros import measure_gaps
from hushtable.methods.task import Task
from hushtable.methods.workload import Candidates, WorkloadMethod
from hushtable.privacy import Curator

_MOST_ROUNDS = 48
_MOST_TABLES = 600
_SLACK = 0.45
_RARE = 2.5
_TABLE_CELLS = 50_000
_MEASURED_CELLS = 1.6e6
_WIDER_CELLS = 10_000
_LONG_ROWS = 3e6
_MOST_STRENGTH = 20_000
_ROUND_CELLS = 2e6
_COLUMN_SHARE = 0.1
_GAP_SHARE = 0.1


@dataclass(frozen=True)
class Auto(WorkloadMethod):
    """Adapts to the budget and the table. A `workload` names the marginals that matter."""

    def fit(self, curator: Curator, task: Task) -> Blend:
        tables = _table_count(curator, task)
        picks = -(-tables // _MOST_ROUNDS)
        rounds = round(tables / picks)
        select_share = 0.25 if curator.is_pure else 0.1
        cost = task.cost - _count_long_columns(curator, task)
        sigma = curator.noise_scale(cost * (1 - select_share), tables).sigma
        compression = DomainCompression(curator, task, rare_merged(task, _RARE * sigma))
        curator, task = compression.curator, compression.task
        signal_to_noise = task.total.rows / sigma

        model = Ensemble(task, sigma, tables)
        loop = Loop(curator, task, model, select_share)
        max_cells = min(_TABLE_CELLS, _MEASURED_CELLS / tables, 50 * signal_to_noise)
        # Each new candidate takes a pass over the rows, which a long table cannot afford.
        wider_cells = min(3 * signal_to_noise, _WIDER_CELLS) if task.total.rows < _LONG_ROWS else 0
        candidates = Candidates(task, self.workload, max_cells, wider_cells)
        curator.prepare(candidates.up_front())
        gaps, gap_cost = measure_gaps(curator, task, cost / tables / 2, cost * _GAP_SHARE)
        for gap in gaps:
            model.add(gap)
        model.fit(False)
        for done in range(rounds):
            pool = candidates.for_round(_ROUND_CELLS)
            appeal = model.appeal(pool, (done + 1) / rounds)
            pool, appeal = list(compress(pool, appeal)), appeal[appeal > 0]
            weights = appeal * candidates.weights(pool) / list(map(len, pool))
            chosen, _ = loop.round(
                pool, (cost - gap_cost) / rounds, picks, weights=weights, slack=_SLACK * sigma
            )
            candidates.extend(chosen)
        loop.finish()
        return compression.restore(model.blend())


def _table_count(curator: Curator, task: Task) -> int:
    """A few tables for each column, and more when noise is slight or columns are short."""
    sizes = [size for size in task.sizes if size > 1] or [1]
    signal_to_noise = min(
        task.total.rows / curator.noise_scale(task.cost, len(sizes)).sigma, _MOST_STRENGTH
    )
    per_column = (0.5 if curator.is_pure else 0.85) * signal_to_noise**0.25 / np.mean(sizes) ** 0.32
    return int(np.clip(round(min(per_column, 6) * len(sizes)), 1, _MOST_TABLES))


def _count_long_columns(curator: Curator, task: Task) -> float:
    """Count again the columns with many codes, and return the cost. An error in one column is in
    every marginal that has it, which no single candidate's score can show."""
    errors = np.array([np.sqrt(m.variance).sum() for m in task.one_way]) / task.total.rows
    long = [column for column in task.columns if task.sizes[column] > 32 and errors[column] > 0.05]
    cost = task.cost * min(_COLUMN_SHARE, 0.02 * len(long))
    if long:
        task.count_columns(curator, cost, long)
    return cost
