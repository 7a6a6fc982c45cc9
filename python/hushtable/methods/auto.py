"""The default method. docs/default-method.md explains it."""

from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from hushtable.base.arrays import Marginal
from hushtable.estimation.blend import Blend
from hushtable.estimation.ensemble import Ensemble
from hushtable.estimation.measurement import Measurement
from hushtable.estimation.settings import SETTINGS as ESTIMATION
from hushtable.methods.domain_compression import MAX_TABLE_CELLS, DomainCompression, rare_merged
from hushtable.methods.loop import Loop
from hushtable.methods.settings import SETTINGS
from hushtable.methods.task import Task
from hushtable.methods.workload import Candidates, Workload, WorkloadMethod
from hushtable.privacy import Curator


@dataclass(frozen=True)
class Auto(WorkloadMethod):
    """The default and most accurate method. It adapts to the budget and the table.

    Args:
        workload: The marginals that matter: tuples of up to 8 column names, or a dict from such
            tuples to weights. Links outside them are lost. By default, every three columns.

    Example:
        >>> from hushtable.demo import residents
        >>> method = ht.Auto(workload={("age", "income"): 2, ("housing", "pets"): 1})
        >>> model = ht.fit(residents(5_000), epsilon=1.0, method=method)
        >>> len(model.sample(100))
        100
    """

    def fit(self, curator: Curator, task: Task) -> Blend:
        tables = _table_count(curator, task)
        picks = -(-tables // SETTINGS.max_rounds)
        rounds = round(tables / picks)
        select_share = SETTINGS.select_shares[curator.is_pure]
        cost = task.cost - _count_long_columns(curator, task)
        sigma = curator.noise_scale(cost * (1 - select_share), tables).sigma
        compression = DomainCompression(curator, task, rare_merged(task, SETTINGS.rare_z * sigma))
        curator, task = compression.curator, compression.task

        tree = task.graphical(
            ESTIMATION.tree_cells, prior=ESTIMATION.shrinking_prior, steps=ESTIMATION.tree_steps
        )
        model = Ensemble(tree, task.one_way + task.hints, sigma, tables)
        loop = Loop(curator, task, model, select_share)
        closure = _candidates(task, self.workload, task.total.rows / sigma, tables)
        curator.prepare(closure.up_front())
        if pairs := _similarly_missing(task):
            # Each gets half of a table's cost.
            missing_cost = min(cost / tables / 2 * len(pairs), cost * SETTINGS.missing_share)
            for measurement in _measure_missing(curator, task, pairs, missing_cost):
                model.add(measurement)
            cost -= missing_cost
        model.fit()
        for done in range(rounds):
            candidates = closure.for_round(SETTINGS.round_cells)
            priorities = model.priorities(candidates, progress=(done + 1) / rounds)
            candidates = list(compress(candidates, priorities))
            priorities = priorities[priorities > 0]
            weights = priorities * closure.weights(candidates) / list(map(len, candidates))
            chosen, _ = loop.worst_approximated(
                candidates, cost / rounds, picks, weights=weights, slack=SETTINGS.slack_z * sigma
            )
            loop.measure_and_refit(chosen, cost / rounds)
            closure.extend(chosen)
        loop.finish()
        return compression.restore(model.blend())


def _table_count(curator: Curator, task: Task) -> int:
    """A few tables for each column, and more when noise is slight or columns are short."""
    sizes = [size for size in task.sizes if size > 1] or [1]
    signal = task.total.rows / curator.noise_scale(task.cost, len(sizes)).sigma
    signal = min(signal, SETTINGS.max_signal)
    a, b = SETTINGS.table_exponents
    per_column = SETTINGS.table_factors[curator.is_pure] * signal**a / np.mean(sizes) ** b
    per_column = min(per_column, SETTINGS.max_tables_per_column)
    return int(np.clip(round(per_column * len(sizes)), 1, SETTINGS.max_tables))


def _candidates(task: Task, workload: Workload, signal: float, tables: int) -> Candidates:
    max_cells = min(SETTINGS.table_cells, SETTINGS.measured_cells / tables)
    max_cells = min(max_cells, SETTINGS.cells_per_signal * signal)
    per_signal, most = SETTINGS.wider_cells
    wider_cells = min(per_signal * signal, most) if task.total.rows < SETTINGS.wider_rows else 0
    return Candidates(task, workload, max_cells, wider_cells)


def _count_long_columns(curator: Curator, task: Task) -> float:
    """Count again the columns with many codes, and return the cost. An error in one column is in
    every marginal that has it, which no single candidate's score can show."""
    (codes, error), (each, most) = SETTINGS.long_column, SETTINGS.long_column_shares
    errors = np.array([np.sqrt(m.variance).sum() for m in task.one_way]) / task.total.rows
    long = [c for c in task.columns if task.sizes[c] > codes and errors[c] > error]
    cost = task.cost * min(most, each * len(long))
    if long:
        task.count_columns(curator, cost, long)
    return cost


def _similarly_missing(task: Task) -> list[Marginal]:
    """Pairs of columns that are about as often missing, and so may be missing together."""
    # The last code is missing, or else a numeric column's marker such as "N".
    missing = {
        column: task.one_way[column].counts[-1]
        for column, codec in enumerate(task.codecs)
        if (codec.missing or (codec.bins and codec.labels)) and task.sizes[column] > 1
    }
    noise = {c: SETTINGS.rare_z * task.one_way[c].variance[-1] ** 0.5 for c in missing}
    return [
        (a, b)
        for a, b in pairwise(sorted(missing, key=missing.__getitem__))
        if missing[b] < SETTINGS.missing_ratio * missing[a] + noise[b]
        and not task.given >= {a, b}
        and task.cells((a, b)) <= MAX_TABLE_CELLS
    ]


def _measure_missing(
    curator: Curator, task: Task, pairs: list[Marginal], cost: float
) -> list[Measurement]:
    """For each pair, the two-by-two table of missing against present."""
    is_last = [(np.arange(size) == size - 1).astype(np.uint16) for size in task.sizes]
    merges = [(is_last[a], is_last[b]) for a, b in pairs]
    return task.record(curator.measure(pairs, cost, "missing together", merges))
