"""Which marginals a user cares about, and which of them are worth considering in a round."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from hushtable.base.arrays import Floats, Marginal
from hushtable.errors import OptionError
from hushtable.methods.task import Method, Task

Workload = Sequence[Sequence[Any]] | Mapping[Sequence[Any], float] | None

WIDTH = 3
_MOST_WIDTH = 8
_POOL = 2_500
_POOL_CELLS = 16e6
_CANDIDATE_WORK = 500  # handling one costs about as much as this many cells
_TARGET_WEIGHT = 3.0


def weighted(workload: Workload) -> dict[tuple[Any, ...], float]:
    """A checked workload, as weights by tuple of column names."""
    if workload is None:
        return {}
    problem = OptionError(
        f"workload must list marginals of 1 to {_MOST_WIDTH} different columns, as in "
        "[('age', 'sex')], or map them to positive weights"
    )
    if isinstance(workload, str) or not isinstance(workload, Iterable) or not workload:
        raise problem
    weights = {}
    for names in workload:
        weight = workload[names] if isinstance(workload, Mapping) else 1.0
        key = tuple(names) if isinstance(names, list | tuple) else (names,)
        is_weight = isinstance(weight, int | float) and 0 < weight < math.inf
        if not (is_weight and 0 < len(set(key)) == len(key) <= _MOST_WIDTH):
            raise problem
        weights[key] = weight
    return weights


@dataclass(frozen=True)
class WorkloadMethod(Method):
    workload: Workload = None

    def __post_init__(self) -> None:
        weighted(self.workload)

    def mentions(self) -> Iterable[Any]:
        return (name for names in weighted(self.workload) for name in names)


def some_marginals(
    task: Task, columns: list[int], width: int, most: int = 2 * _POOL
) -> list[Marginal]:
    """All marginals of this width, or about `most` at random."""
    if math.comb(len(columns), width) <= most:
        return list(combinations(columns, width))
    drawn = (tuple(sorted(set(row))) for row in task.rng.choice(columns, (most, width)).tolist())
    return [marginal for marginal in dict.fromkeys(drawn) if len(marginal) == width]


class Candidates:
    """The subsets of the workload's marginals; by default, of all three-column marginals.

    Where those are too many, a round gets a random part, favouring the triples that extend what
    has been measured. A measured marginal with one more column is a candidate too, if it has at
    most `wider_cells`.
    """

    def __init__(
        self, task: Task, workload: Workload, max_cells: float, wider_cells: float = 0
    ) -> None:
        self._wider_cells = 0 if workload else wider_cells
        self._task, self._max_cells = task, max_cells
        self._varied = [column for column in task.columns if task.sizes[column] > 1] or [0]
        self._cells: dict[Marginal, int] = {}
        self._extended: set[Marginal] = set()
        self._importance = np.ones(len(task.sizes))
        self._add((column,) for column in self._varied)
        self._is_partial = False
        if declared := weighted(workload):
            self._importance[:] = 0
            for names, weight in declared.items():
                columns = sorted(task.indices(names, "the workload"))
                self._importance[columns] += weight
                self._add(
                    subset
                    for width in range(len(columns))
                    for subset in combinations(columns, width + 1)
                )
        else:
            self._add(some_marginals(task, self._varied, 2))
            self._is_partial = math.comb(len(self._varied), WIDTH) > _POOL
            self._add(
                some_marginals(task, self._varied, WIDTH, _POOL // 5 if self._is_partial else _POOL)
            )
        if task.target is not None:
            self._add(tuple(sorted({column, task.target})) for column in self._varied)

    def _add(self, marginals: Iterable[Marginal]) -> None:
        for marginal in marginals:
            cells = self._task.cells(marginal)
            if len(marginal) == 1 or (
                cells <= self._max_cells and not self._task.given.issuperset(marginal)
            ):
                self._cells[marginal] = cells

    def extend(self, measured: Sequence[Marginal]) -> None:
        for marginal in measured if self._wider_cells else ():
            room = self._wider_cells / self._task.cells(marginal) * (len(marginal) < _MOST_WIDTH)
            self._add(
                tuple(sorted({*marginal, c})) for c in self._varied if self._task.sizes[c] <= room
            )
        for pair in {
            pair for marginal in measured for pair in combinations(marginal, 2)
        } - self._extended:
            self._extended.add(pair)
            if self._is_partial:
                self._add(tuple(sorted({*pair, column})) for column in self._varied)

    def up_front(self) -> list[Marginal]:
        """What is worth counting in one pass before the first round."""
        return list(self._cells) if sum(self._cells.values()) <= _POOL_CELLS else []

    def for_round(self, most_cells: float, max_cells: float = math.inf) -> list[Marginal]:
        """Candidates of at most `max_cells` each, and about `most_cells` together."""
        pool = list(self._cells)
        cells = np.fromiter(self._cells.values(), float, len(pool))
        widths = np.fromiter(map(len, pool), int, len(pool))
        places = np.flatnonzero((cells <= max_cells) | (widths == 1))
        work = cells + _CANDIDATE_WORK
        if work[places].sum() > most_cells:
            # Every column comes first, and a pair is eight times as likely as a triple.
            haste = np.array([0, 0, 1, 8])[widths[places].clip(0, WIDTH)]
            order = places[np.argsort(self._task.rng.random(len(places)) * haste, kind="stable")]
            places = np.sort(order[: np.searchsorted(np.cumsum(work[order]), most_cells) + 1])
        return [pool[place] for place in places.tolist()]

    def weights(self, marginals: Sequence[Marginal]) -> Floats:
        """AIM's weights: how much of the workload each candidate overlaps."""
        importance, target = self._importance.tolist(), self._task.target
        weights = [
            sum(importance[c] for c in m) * (_TARGET_WEIGHT if target in m else 1)
            for m in marginals
        ]
        return np.maximum(weights, 1e-9)
