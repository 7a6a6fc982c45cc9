"""The default method. docs/default-method.md explains it."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from hushtable.base.progress import announce
from hushtable.base.threads import in_threads
from hushtable.estimation.blend import Blend
from hushtable.estimation.moments import UNIT, Moments, Scores, bound_of, scores_of
from hushtable.estimation.resolutions import Resolutions
from hushtable.estimation.softmax import Softmax
from hushtable.methods.domain_compression import DomainCompression, rare_merged
from hushtable.methods.settings import SETTINGS
from hushtable.methods.softmax_rounds import refine
from hushtable.methods.task import Task
from hushtable.methods.tree_rounds import fit_tree
from hushtable.methods.workload import WorkloadMethod
from hushtable.privacy import Curator


@dataclass(frozen=True)
class Auto(WorkloadMethod):
    """The default and most accurate method. It adapts to the budget and the table.

    Args:
        workload: The marginals that matter: tuples of up to 8 column names, or a dict from such
            tuples to weights. Links outside them are lost. By default, every link matters.

    Example:
        >>> from hushtable.demo import residents
        >>> method = ht.Auto(workload={("age", "income"): 2, ("housing", "pets"): 1})
        >>> model = ht.fit(residents(5_000), epsilon=1.0, method=method)
        >>> len(model.sample(100))
        100
    """

    has_fine_bins: ClassVar[bool] = True

    def fit(self, curator: Curator, task: Task) -> Blend:
        tables = _table_count(curator, task)
        _count_long_columns(curator, task)
        measuring_cost = task.cost * (1 - SETTINGS.select_shares[curator.is_pure])
        sigma = curator.noise_scale(measuring_cost, tables).sigma
        common = DomainCompression(curator, task, rare_merged(task, SETTINGS.rare_z * sigma))
        return common.restore(self._fit_common(common.curator, common.task, tables))

    def _fit_common(self, curator: Curator, task: Task, tables: int) -> Blend:
        """The moments, then a tree on coarse bins, then a softmax on top of the tree."""
        resolutions = Resolutions([task.counts(column) for column in task.columns], task.bin_counts)
        moments = None if self.workload else _measure_moments(curator, task)
        coarse, first = _tree_plan(task, resolutions, tables)
        merges = [resolutions.merges[resolution] for resolution in coarse]
        coarsened = DomainCompression(curator, task, merges)
        coarsened.task.cost *= first / tables
        tree = fit_tree(
            coarsened.curator,
            coarsened.task,
            self.workload,
            first,
            SETTINGS.tree_cells[first < tables],
        )
        if moments is None and first == tables:
            return coarsened.restore(Blend.of(tree.network()))
        coarsened.record()

        model = Softmax(
            tree, resolutions, coarse, list(map(coarsened.split, task.columns)), task.given, moments
        )
        model.keep(tree.held, task.one_way)
        for own in (own for own in tree.set_aside if own.merges is None and own.precision.all()):
            model.add(replace(own, columns=tuple(coarse[column] for column in own.columns)))
        strengths = np.zeros((len(coarse),) * 2)
        if moments is not None:
            strengths = moments.strengths(task.total.rows, len(coarse))
        if first < tables:
            offered = DomainCompression(
                curator, task, resolutions.merges, owners=resolutions.owners
            )
            offered.task.cost *= 1 - first / tables
            measured = [own.columns for own in tree.held]
            refine(
                offered.curator,
                offered.task,
                model,
                resolutions,
                self.workload,
                strengths,
                measured,
                tables - first,
            )
            offered.record()
        announce("Finishing the fit")
        next(in_threads(model.fit, [True]))
        return model.blend()


def _table_count(curator: Curator, task: Task) -> int:
    """A few tables for each column, and more when noise is slight or columns are short."""
    pairs = zip(task.sizes, task.bin_counts, strict=True)
    sizes = [size - max(bins - SETTINGS.tree_bins, 0) for size, bins in pairs if size > 1] or [1]
    signal = task.total.rows / curator.noise_scale(task.cost, len(sizes)).sigma
    a, b = SETTINGS.table_exponents
    per_column = SETTINGS.table_factors[curator.is_pure] * signal**a / np.mean(sizes) ** b
    per_column = min(per_column, SETTINGS.max_tables_per_column)
    return int(np.clip(round(per_column * len(sizes)), 1, SETTINGS.max_tables))


def _tree_plan(task: Task, resolutions: Resolutions, tables: int) -> tuple[list[int], int]:
    """Each column's resolution in the tree, and how many of the tables the tree gets."""
    if math.prod(task.sizes) <= SETTINGS.tree_cells[0]:
        return list(task.columns), tables
    hinted = {column for hint in task.hints for column in hint.columns}
    coarse = [
        c if c in hinted else resolutions.with_at_most(c, SETTINGS.tree_bins) for c in task.columns
    ]
    varied = sum(size > 1 for size in task.sizes)
    return coarse, min(tables, round(SETTINGS.tree_tables * varied))


def _count_long_columns(curator: Curator, task: Task) -> None:
    """Count again the columns with many codes. An error in one column is in every marginal that
    has it, which no single candidate's score can show."""
    (codes, error), (each, most) = SETTINGS.long_column, SETTINGS.long_column_shares
    errors = np.array([np.sqrt(m.variance).sum() for m in task.one_way]) / task.total.rows
    if long := [c for c in task.columns if task.sizes[c] > codes and errors[c] > error]:
        cost = task.cost * min(most, each * len(long))
        task.count_columns(curator, cost, long)
        task.cost -= cost


def _measure_moments(curator: Curator, task: Task) -> Moments | None:
    """Their noise decides which labels get scores, and their share of the budget, if any."""
    counts, is_pure = [task.counts(column) for column in task.columns], curator.is_pure

    def noise_on(scores: Scores) -> float:
        bound, cost = bound_of(scores, counts, is_pure), task.cost * SETTINGS.usual_moment_share
        return curator.moments_sigma(bound, cost) / task.total.rows / UNIT**2

    least, usual, most = SETTINGS.scored_shares
    least_share = SETTINGS.scored_z * noise_on(scores_of(counts, task.bin_counts, usual))
    scores = scores_of(counts, task.bin_counts, min(max(least_share, least), most))
    noise = noise_on(scores)
    share = float(np.interp(noise, SETTINGS.moment_noises, SETTINGS.moment_shares))
    cost = task.cost * share * (SETTINGS.pure_moment_factor if is_pure else 1)
    bound = bound_of(scores, counts, is_pure, noise)
    is_linked = len(dict(scores)) > 1 and not task.given.issuperset(dict(scores))
    if not (is_linked and cost and math.isfinite(curator.moments_sigma(bound, cost))):
        return None
    announce("Measuring moments")
    task.cost -= cost
    return curator.moments(scores, bound, cost)
