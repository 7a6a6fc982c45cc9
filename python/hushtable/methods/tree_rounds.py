"""The default method's first rounds, which fit a graphical model of limited size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, pairwise

import numpy as np

from hushtable.base.arrays import Floats, Marginal
from hushtable.estimation.graphical import Graphical
from hushtable.estimation.measurement import Measurement
from hushtable.estimation.settings import SETTINGS as ESTIMATION
from hushtable.estimation.structural_zeros import sharpened
from hushtable.methods.domain_compression import MAX_TABLE_CELLS
from hushtable.methods.loop import Loop
from hushtable.methods.settings import SETTINGS
from hushtable.methods.task import Task
from hushtable.methods.workload import Candidates, Workload
from hushtable.privacy import Curator


@dataclass(eq=False)
class Tree(Graphical):
    """Keeps to its size limit, by setting aside the measurements that would pass it."""

    held: list[Measurement] = field(default_factory=list)
    set_aside: list[Measurement] = field(default_factory=list)

    def add(self, measurement: Measurement) -> None:
        if self.within_size_limit([measurement.columns]):
            super().add(measurement)
            self.held.append(measurement)
        else:
            self.set_aside.append(measurement)


class _Sharpening(Loop):
    def take_in(self, measurement: Measurement) -> None:
        self.model.add(sharpened(measurement, self.task.sizes, self.task.total.rows))


def fit_tree(curator: Curator, task: Task, workload: Workload, tables: int, max_cells: int) -> Tree:
    """Spends `task.cost` on this many tables."""
    prior, steps = ESTIMATION.shrinking_prior, ESTIMATION.tree_steps
    tree = Tree(task.sizes, task.bin_counts, task.total, task.rng, max_cells, prior, steps)
    for known in (*task.one_way, *task.hints):
        tree.add(known)
    loop = _Sharpening(curator, task, tree, SETTINGS.select_shares[curator.is_pure])
    cost, sigma = task.cost, loop.sigma(task.cost / tables)
    closure = _candidates(task, workload, task.total.rows / sigma, tables)
    curator.prepare(closure.up_front())
    if pairs := _similarly_missing(task):
        # Each gets half of a table's cost.
        missing_cost = min(cost / tables / 2 * len(pairs), cost * SETTINGS.missing_share)
        for measurement in _measure_missing(curator, task, pairs, missing_cost):
            loop.take_in(measurement)
        cost -= missing_cost
    tree.fit()
    picks = -(-tables // SETTINGS.tree_rounds)
    rounds = round(tables / picks)
    for done in range(rounds):
        candidates = closure.for_round(SETTINGS.round_cells)
        priorities = _priorities(tree, candidates, progress=(done + 1) / rounds)
        candidates = list(compress(candidates, priorities))
        weights = priorities[priorities > 0] * closure.weights(candidates)
        chosen, _ = loop.worst_approximated(
            candidates,
            cost / rounds,
            picks,
            weights=weights / list(map(len, candidates)),
            slack=SETTINGS.slack_z * sigma,
            spread=SETTINGS.tree_spread_z,
        )
        loop.measure_and_refit(chosen, cost / rounds)
        closure.extend(chosen)
    loop.finish()
    return tree


def _candidates(task: Task, workload: Workload, signal: float, tables: int) -> Candidates:
    max_cells = min(SETTINGS.table_cells, SETTINGS.measured_cells / tables)
    max_cells = min(max_cells, SETTINGS.cells_per_signal * signal)
    per_signal, most = SETTINGS.wider_cells
    wider_cells = min(per_signal * signal, most) if task.total.rows < SETTINGS.wider_rows else 0
    return Candidates(task, workload, max_cells, wider_cells)


def _priorities(tree: Tree, candidates: Sequence[Marginal], progress: float) -> Floats:
    """From 0 to 1: less for a candidate that makes the tree much larger, or too large."""
    if math.prod(tree.sizes) <= tree.max_cells:
        return np.ones(len(candidates))
    cells = tree.cells_with(candidates) / tree.max_cells
    growth = (cells - cells[cells > 0].min(initial=1)).clip(0)
    is_allowed = cells <= SETTINGS.first_tree_share + (1 - SETTINGS.first_tree_share) * progress
    return np.where(is_allowed, 1 / (1 + SETTINGS.growth_penalty * growth), 0)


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
