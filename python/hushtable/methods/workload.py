"""Which marginals a user cares about, and which of them are worth considering in a round."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from hushtable.base.arrays import Floats, Marginal
from hushtable.errors import OptionError
from hushtable.methods.settings import SETTINGS
from hushtable.methods.task import Method, Task

Workload = Sequence[Sequence[Any]] | Mapping[Sequence[Any], float] | None

WIDTH = 3
_MOST_WIDTH = 8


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
    task: Task, columns: list[int], width: int, most: int = 2 * SETTINGS.max_candidates
) -> list[Marginal]:
    """All marginals of this width, or about `most` at random."""
    if math.comb(len(columns), width) <= most:
        return list(combinations(columns, width))
    drawn = (tuple(sorted(set(row))) for row in task.rng.choice(columns, (most, width)).tolist())
    return [marginal for marginal in dict.fromkeys(drawn) if len(marginal) == width]


def downward_closure(marginal: Sequence[int]) -> Iterable[Marginal]:
    """Every subset of these columns but the empty one."""
    return (own for width in range(len(marginal)) for own in combinations(marginal, width + 1))


def declared_closure(task: Task, workload: Workload) -> dict[Marginal, float]:
    """Each subset of a workload's marginals, with the weight of those that have it."""
    closure: dict[Marginal, float] = {}
    for names, weight in weighted(workload).items():
        for subset in downward_closure(sorted(task.indices(names, "the workload"))):
            closure[subset] = closure.get(subset, 0) + weight
    return closure


class Candidates:
    """The downward closure of the workload's marginals; by default, of all three-column marginals.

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
        if declared := declared_closure(task, workload):
            self._importance[:] = [declared.get((column,), 0) for column in task.columns]
            self._add(declared)
        else:
            self._add(some_marginals(task, self._varied, 2))
            self._is_partial = math.comb(len(self._varied), WIDTH) > SETTINGS.max_candidates
            triples = SETTINGS.max_candidates // (5 if self._is_partial else 1)
            self._add(some_marginals(task, self._varied, WIDTH, triples))
        if task.target is not None:
            self._add(tuple(sorted({column, task.target})) for column in self._varied)

    def _add(self, marginals: Iterable[Marginal]) -> None:
        for marginal in marginals:
            cells = self._task.cells(marginal)
            is_all_given = self._task.given.issuperset(marginal)
            if len(marginal) == 1 or (cells <= self._max_cells and not is_all_given):
                self._cells[marginal] = cells

    def extend(self, measured: Sequence[Marginal]) -> None:
        """Add the candidates that are one column wider than what was just measured."""
        for marginal in measured:
            if self._wider_cells and len(marginal) < _MOST_WIDTH:
                max_size = self._wider_cells / self._task.cells(marginal)
                columns = (c for c in self._varied if self._task.sizes[c] <= max_size)
                self._add(tuple(sorted({*marginal, column})) for column in columns)
        pairs = {pair for marginal in measured for pair in combinations(marginal, 2)}
        for pair in pairs - self._extended if self._is_partial else ():
            self._extended.add(pair)
            self._add(tuple(sorted({*pair, column})) for column in self._varied)

    def up_front(self) -> list[Marginal]:
        """What is worth counting in one pass before the first round."""
        return list(self._cells) if sum(self._cells.values()) <= SETTINGS.candidate_cells else []

    def for_round(self, most_cells: float, max_cells: float = math.inf) -> list[Marginal]:
        """Candidates of at most `max_cells` each, and about `most_cells` together."""
        marginals = list(self._cells)
        cells = np.fromiter(self._cells.values(), float, len(marginals))
        widths = np.fromiter(map(len, marginals), int, len(marginals))
        places = np.flatnonzero((cells <= max_cells) | (widths == 1))
        work = cells + SETTINGS.candidate_work
        if work[places].sum() > most_cells:
            # Every column comes first, and pairs tend to come before triples.
            delay = np.array([0, 0, 1, SETTINGS.pair_odds])[widths[places].clip(0, WIDTH)]
            order = places[np.argsort(self._task.rng.random(len(places)) * delay, kind="stable")]
            places = np.sort(order[: np.searchsorted(np.cumsum(work[order]), most_cells) + 1])
        return [marginals[place] for place in places.tolist()]

    def weights(self, marginals: Sequence[Marginal]) -> Floats:
        """AIM's weights: how much of the workload each candidate overlaps."""
        importance, target = self._importance.tolist(), self._task.target
        overlaps: Floats = np.array([sum(importance[c] for c in own) for own in marginals])
        factors = [SETTINGS.target_weight if target in marginal else 1 for marginal in marginals]
        return np.maximum(overlaps * factors, 1e-9)
