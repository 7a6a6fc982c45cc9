"""MWEM: select the query that the model answers worst, measure it, and reweight the model.

Hardt, Ligett and McSherry, "A Simple and Practical Algorithm for Differentially Private Data
Release", NIPS 2012.

Where this departs from the paper's basic algorithm:

- A round measures a whole marginal, or all the cells that one counting query cuts out. Part of
  each cell's error is left out of a marginal's score, since noise would put it back.
- A quarter of a round's cost selects, not half, and the row count is noisy.
- The result is the last iterate, after replaying the measurements. `average=True` restores the
  paper's step size and averaged iterate.
- A large domain is held as a graphical model, which starts from the one-way marginals.
- The noise is discrete, and Gaussian unless δ=0.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hushtable.base.arrays import Codes
from hushtable.base.options import check_whole, probability, whole
from hushtable.columns.conditions import Conditions
from hushtable.errors import LimitError, OptionError
from hushtable.estimation.blend import Blend
from hushtable.estimation.graphical import MAX_MODEL_CELLS, Graphical
from hushtable.estimation.settings import SETTINGS as ESTIMATION
from hushtable.estimation.weights import Weights
from hushtable.features.selection import Selection, told_apart
from hushtable.methods.domain_compression import MAX_TABLE_CELLS, DomainCompression
from hushtable.methods.loop import Loop
from hushtable.methods.settings import SETTINGS
from hushtable.methods.task import Task
from hushtable.methods.workload import Candidates, WorkloadMethod
from hushtable.privacy import Curator
from hushtable.privacy.curator import CountingQuery, answer

_AVERAGED_CELLS = 1 << 20


@dataclass(frozen=True)
class MWEM(WorkloadMethod):
    """Multiplicative weights and the exponential mechanism (Hardt, Ligett and McSherry, 2012).

    Args:
        workload: The marginals that matter: tuples of up to 8 column names, or a dict from such
            tuples to weights. Links outside them are lost. By default, every three columns.
        queries: Counting queries to answer well, in place of a workload. Each maps column names
            to conditions, as in `Model.count`.
        rounds: How many marginals or queries to measure. More cover more, each with more noise.
            By default it follows the columns, the rows and the budget.
        select_share: The share of each round's budget that selects. The rest measures.
        replays: Passes over all earlier measurements in each round, if the domain is small
            enough to have a weight for each cell.
        average: Use the paper's step size and averaged iterate. They need many rounds, and a
            domain of at most 1,048,576 cells.
        max_cells: The limit on the junction tree of the graphical model that holds a large domain.

    Example:
        >>> from hushtable.demo import residents
        >>> method = ht.MWEM(queries=[{"age": ht.Range(low=65), "housing": "owned"}], rounds=3)
        >>> model = ht.fit(residents(5_000), epsilon=1.0, method=method)
        >>> len(model.sample(100))
        100
    """

    queries: Sequence[Conditions] | None = None
    rounds: int | None = None
    select_share: float = 0.25
    replays: int = 1
    average: bool = False
    max_cells: int = 100_000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("rounds", self.rounds, 1, 10_000)
        whole("replays", self.replays, 0, 1_000)
        whole("max_cells", self.max_cells, 1, MAX_MODEL_CELLS)
        probability("select_share", self.select_share)
        if self.queries is None:
            return
        if self.workload is not None:
            raise OptionError("give MWEM a workload or queries, not both")
        if not (self.queries and all(isinstance(own, Mapping) and own for own in self.queries)):
            example = "[{'age': ht.Range(18, 30), 'sex': 'F'}]"
            raise OptionError(f"queries must be a list such as {example}")

    def mentions(self) -> Iterable[Any]:
        return [*super().mentions(), *(name for query in self.conditions() for name in query)]

    def conditions(self) -> Sequence[Conditions]:
        return self.queries or ()

    def fit(self, curator: Curator, task: Task) -> Blend:
        cost, cells = task.cost, task.cells(task.columns)
        if self.average and cells > _AVERAGED_CELLS:
            raise LimitError(
                f"average=True lists the domain, and this one has about 10^{math.log10(cells):.0f} "
                f"cells, over the limit of {_AVERAGED_CELLS:,}: leave average out"
            )
        is_small = cells <= SETTINGS.explicit_cells and max(task.sizes) <= SETTINGS.explicit_codes
        is_explicit = self.average or is_small
        if not is_explicit:
            # Few rounds cannot reach every column of a large domain, so start from their counts.
            task.count_columns(curator, cost * SETTINGS.mwem_one_way_share)
            cost *= 1 - SETTINGS.mwem_one_way_share
        queries = [_resolve(query, task) for query in self.conditions()]
        needed = [columns for columns, _ in queries]
        compression = DomainCompression(curator, task, _merges(task, queries), needed)
        curator, task = compression.curator, compression.task
        queries = [(own, list(map(compression.mask, own, masks))) for own, masks in queries]
        model: Weights | Graphical
        if is_explicit:
            model = Weights(task.sizes, task.total, self.replays, self.average)
        else:
            model = task.graphical(
                self.max_cells, prior=ESTIMATION.shrinking_prior, steps=SETTINGS.mwem_steps
            )
            model.fit(is_final=True)
        rounds = self.rounds or _default_rounds(curator, task, cost, is_explicit)
        loop, round_cost = Loop(curator, task, model, self.select_share), cost / rounds
        if queries:
            for _ in range(rounds):
                columns, masks = _worst_answered(loop, model, queries, round_cost)
                # The query is one cell of a table of in against out. The other cells come free.
                merges = tuple((mask != mask[0]).astype(np.uint16) for mask in masks)
                loop.measure_and_refit([columns], round_cost, [merges])
        else:
            sigma = loop.sigma(round_cost)
            useful_cells = 2 * task.total.rows / sigma
            closure = Candidates(task, self.workload, min(self.max_cells, useful_cells))
            is_weighted = self.workload is not None or task.target is not None
            for _ in range(rounds):
                candidates = model.within_size_limit(closure.for_round(SETTINGS.round_cells))
                weights = closure.weights(candidates) if is_weighted else None
                chosen, _ = loop.worst_approximated(
                    candidates, round_cost, weights=weights, slack=SETTINGS.mwem_slack_z * sigma
                )
                loop.measure_and_refit(chosen, round_cost)
                closure.extend(chosen)
        if not self.average:
            loop.finish()
        return compression.restore(Blend.of(model.network()))


def _worst_answered(
    loop: Loop, model: Weights | Graphical, queries: list[CountingQuery], cost: float
) -> CountingQuery:
    """The query on which the exponential mechanism finds the model furthest off."""
    marginals = list(dict.fromkeys(columns for columns, _ in queries))
    # If no query fits any more, the smallest is still worth its round.
    marginals = model.within_size_limit(marginals) or [min(marginals, key=loop.task.cells)]
    ends = np.cumsum(list(map(loop.task.cells, marginals)))
    tables = dict(zip(marginals, np.split(model.marginals(marginals), ends[:-1]), strict=True))
    candidates = [query for query in queries if query[0] in tables]
    answers = np.array([answer(tables[columns], masks) for columns, masks in candidates], float)
    return candidates[loop.curator.select_query(candidates, answers, cost * loop.select_share)]


def _resolve(query: Conditions, task: Task) -> CountingQuery:
    """The query's columns in order, and the codes that mostly meet each one's condition."""
    conditions = dict(zip(task.indices(query, "a query"), query.values(), strict=True))
    columns = tuple(sorted(conditions))
    return columns, [Selection.of(task.codecs[c], conditions[c]).chances > 0.5 for c in columns]


def _merges(task: Task, queries: list[CountingQuery]) -> list[Codes]:
    """In the columns of a table too large to count, codes that no query tells apart become one."""
    merges = [np.arange(size, dtype=np.uint16) for size in task.sizes]
    for column in {c for own, _ in queries if task.cells(own) > MAX_TABLE_CELLS for c in own}:
        masks = [masks[own.index(column)] for own, masks in queries if column in own]
        is_bin = np.arange(task.sizes[column]) < task.bin_counts[column]
        merges[column] = told_apart([is_bin, *masks])
    return merges


def _default_rounds(curator: Curator, task: Task, cost: float, is_explicit: bool) -> int:
    """Enough to reach every column, and more as rows outgrow the noise."""
    columns = len(task.sizes)
    signal = task.total.rows / curator.noise_scale(cost, columns).sigma
    per_column = SETTINGS.round_factors[is_explicit] * signal ** SETTINGS.table_exponents[0]
    return int(np.clip(columns * per_column, columns / 2 + 1, SETTINGS.mwem_rounds))
