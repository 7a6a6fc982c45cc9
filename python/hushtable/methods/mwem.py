"""MWEM (Hardt, Ligett and McSherry)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from hushtable.base.arrays import Codes, Marginal
from hushtable.base.options import check_share, check_whole, require_whole
from hushtable.columns.conditions import Conditions
from hushtable.errors import LimitError, OptionError
from hushtable.estimation.blend import Blend
from hushtable.features.selection import Selection, told_apart
from hushtable.methods.aim import MAX_MODEL_CELLS
from hushtable.methods.domain_compression import MOST_CELLS, DomainCompression
from hushtable.methods.estimators import SHRINKING, Graphical, Weights
from hushtable.methods.loop import Loop
from hushtable.methods.task import Task
from hushtable.methods.workload import Candidates, WorkloadMethod
from hushtable.privacy import Curator
from hushtable.privacy.curator import Query, answer

_LISTED_CELLS = 1 << 16
# Weights leave some noise in every empty cell, which adds up over a long column.
_LISTED_CODES = 16
_AVERAGED_CELLS = 1 << 20
_ROUND_CELLS = 2e6
_COLUMN_SHARE = 0.3


@dataclass(frozen=True)
class MWEM(WorkloadMethod):
    """Multiplicative weights, for a `workload` of marginals or for counting `queries`.

    A query maps columns to conditions. Each round replays all measurements `replays` times.
    `average` asks for the paper's step size and averaged iterate, which need a listed domain.
    A domain too large to list is held as a graphical model of at most `max_cells`.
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
        require_whole("replays", self.replays, 0, 1_000)
        require_whole("max_cells", self.max_cells, 1, MAX_MODEL_CELLS)
        check_share("select_share", self.select_share)
        if self.queries is not None:
            if self.workload is not None:
                raise OptionError("give MWEM a workload or queries, not both")
            if not (
                self.queries and all(isinstance(query, Mapping) and query for query in self.queries)
            ):
                raise OptionError(
                    "queries must be a list such as [{'age': ht.Range(18, 30), 'sex': 'F'}]"
                )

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
        is_listed = self.average or (cells <= _LISTED_CELLS and max(task.sizes) <= _LISTED_CODES)
        if not is_listed:
            # Few rounds cannot reach every column of a large domain, so start from their counts.
            task.count_columns(curator, cost * _COLUMN_SHARE)
            cost *= 1 - _COLUMN_SHARE
        queries = [_resolve(query, task) for query in self.queries or ()]
        compression = DomainCompression(
            curator, task, _merges(task, queries), [own for own, _ in queries]
        )
        curator, task = compression.curator, compression.task
        queries = [(own, list(map(compression.mask, own, masks))) for own, masks in queries]
        model: Weights | Graphical
        if is_listed:
            model = Weights(task, self.replays, self.average)
        else:
            model = Graphical(task, self.max_cells, SHRINKING, (15, 200))
            model.fit(True)
        rounds = self.rounds or _default_rounds(curator, task, cost, is_listed)
        loop = Loop(curator, task, model, self.select_share)
        if queries:
            self._query_rounds(curator, task, model, loop, [cost / rounds] * rounds, queries)
        else:
            self._marginal_rounds(curator, task, model, loop, [cost / rounds] * rounds)
        if not self.average:
            loop.finish()
        return compression.restore(Blend.of(model.network()))

    def _marginal_rounds(
        self,
        curator: Curator,
        task: Task,
        model: Weights | Graphical,
        loop: Loop,
        costs: list[float],
    ) -> None:
        sigma = loop.sigma(costs[0])
        candidates = Candidates(
            task, self.workload, min(self.max_cells, 2 * task.total.rows / sigma)
        )
        for cost in costs:
            pool = candidates.for_round(_ROUND_CELLS)
            pool = list(compress(pool, model.within_size_limit(pool))) or [(0,)]
            weights = (
                None if self.workload is None and task.target is None else candidates.weights(pool)
            )
            candidates.extend(loop.round(pool, cost, slack=0.7 * sigma, weights=weights)[0])

    def _query_rounds(
        self,
        curator: Curator,
        task: Task,
        model: Weights | Graphical,
        loop: Loop,
        costs: list[float],
        queries: list[Query],
    ) -> None:
        marginals: list[Marginal] = list(dict.fromkeys(columns for columns, _ in queries))
        for cost in costs:
            # If no query fits any more, the smallest is still worth its round.
            pool = list(compress(marginals, model.within_size_limit(marginals))) or [
                min(marginals, key=task.cells)
            ]
            ends = np.cumsum(list(map(task.cells, pool)))
            tables = dict(zip(pool, np.split(model.marginals(pool), ends[:-1]), strict=True))
            open_queries = [query for query in queries if query[0] in tables]
            estimates = np.array(
                [answer(tables[columns], masks) for columns, masks in open_queries], float
            )
            columns, masks = open_queries[
                curator.select_query(open_queries, estimates, cost * self.select_share)
            ]
            # The query is one cell of a table of in against out, and the other cells come free.
            merges = tuple((mask != mask[0]).astype(np.uint16) for mask in masks)
            loop.learn(curator.measure([columns], cost * (1 - self.select_share), merges=[merges]))


def _resolve(query: Conditions, task: Task) -> Query:
    parts = sorted(
        zip(task.indices(query, "a query"), query.values(), strict=True), key=lambda part: part[0]
    )
    masks = [
        Selection.of(task.codecs[column], condition).chances > 0.5 for column, condition in parts
    ]
    return tuple(column for column, _ in parts), masks


def _merges(task: Task, queries: list[Query]) -> list[Codes]:
    """In the columns of a table too large to count, codes that no query tells apart become one."""
    merges = [np.arange(size, dtype=np.uint16) for size in task.sizes]
    for column in {c for own, _ in queries if task.cells(own) > MOST_CELLS for c in own}:
        masks = [masks[own.index(column)] for own, masks in queries if column in own]
        merges[column] = told_apart(
            [np.arange(task.sizes[column]) < task.bin_counts[column], *masks]
        )
    return merges


def _default_rounds(curator: Curator, task: Task, cost: float, is_listed: bool) -> int:
    """Enough to reach every column, and more as rows outgrow the noise."""
    signal_to_noise = task.total.rows / curator.noise_scale(cost, len(task.sizes)).sigma
    # A listed domain starts from nothing, and has no size limit to use up.
    per_column = (0.3 if is_listed else 0.2) * signal_to_noise**0.25
    return int(np.clip(len(task.sizes) * per_column, len(task.sizes) / 2 + 1, 120))
