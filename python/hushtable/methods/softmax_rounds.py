"""The default method's later rounds, which add tables at any resolution to a softmax."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product

import numpy as np

from hushtable.base.arrays import Floats, Marginal
from hushtable.estimation.resolutions import Resolutions
from hushtable.estimation.softmax import Softmax
from hushtable.methods.loop import Loop
from hushtable.methods.settings import SETTINGS
from hushtable.methods.task import Task
from hushtable.methods.workload import Workload, declared_closure, some_marginals
from hushtable.privacy import Curator

_MOST_WIDTH = 4


class SoftmaxCandidates:
    """Marginals over resolutions. They start as pairs, and spread from whatever is measured: to
    another resolution of one column, to one more column, and to another column in place of one.

    `task` has a column for each resolution. `strengths` say which columns are known to be related.
    """

    def __init__(
        self,
        task: Task,
        resolutions: Resolutions,
        model: Softmax,
        strengths: Floats,
        max_cells: float,
    ) -> None:
        self._task, self._resolutions, self._model = task, resolutions, model
        self._strengths, self._max_cells = strengths, max_cells
        self._varied = [column for column in range(len(resolutions.of)) if task.sizes[column] > 1]
        self._allowed: dict[Marginal, float] | None = None
        self._offered: set[Marginal] = set()
        self._found: dict[Marginal, tuple[int, float, float]] = {}  # cells, delay and weight

    def start(self, workload: Workload, measured: Iterable[Marginal]) -> None:
        """`measured` are marginals of columns."""
        starts = self._allowed = declared_closure(self._task, workload) or None
        if starts is None:
            related = ((c, other) for c in self._varied for other in self._related([c]))
            starts = dict.fromkeys([*related, *some_marginals(self._task, self._varied, 2)], 1)
        for columns in (*zip(range(len(self._resolutions.of))), *starts):
            ladders = [self._resolutions.of[column] for column in columns]
            levels = range(max(map(len, ladders)))
            alike = ([own[: level + 1][-1] for own in ladders] for level in levels)
            self._add(product(*ladders) if len(columns) < 3 else alike)
        pairs = [[self._resolutions.of[c] for c in own] for own in measured if len(own) == 2]
        self.extend([tuple(own[-n:][0] for own in pair) for pair in pairs for n in (1, 2)])

    def _related(self, columns: Sequence[int]) -> list[int]:
        """The other columns that are most strongly related to these, give or take some chance."""
        others = np.setdiff1d(self._varied, columns)
        strengths = self._strengths[list(columns)].mean(axis=0)[others]
        strengths += self._task.rng.random(len(others)) * SETTINGS.chance_strength
        return [int(own) for own in others[np.argsort(-strengths)[: SETTINGS.related_columns]]]

    def _add(self, marginals: Iterable[Iterable[int]]) -> None:
        task, new = self._task, dict.fromkeys(tuple(sorted(own)) for own in marginals)
        for marginal in (own for own in new if own not in self._found):
            columns = tuple(sorted(map(self._resolutions.owners.__getitem__, marginal)))
            weight = 1 if self._allowed is None else self._allowed.get(columns, 0)
            cells = task.cells(marginal)
            is_useful = weight and cells <= self._max_cells and not task.given.issuperset(marginal)
            if is_useful and self._model.can_hold(marginal):
                weight *= SETTINGS.target_weight if task.target in columns else 1
                self._found[marginal] = cells, self._delay(columns), weight

    def _delay(self, columns: Marginal) -> float:
        strength = self._strengths[columns] if len(columns) == 2 else 0
        delay = SETTINGS.width_delays[min(len(columns), _MOST_WIDTH) - 1]
        return float(delay / (1 + strength * SETTINGS.strength_odds))

    def extend(self, measured: Sequence[Marginal]) -> None:
        resolutions = self._resolutions
        for marginal in dict.fromkeys(measured):
            columns = [resolutions.owners[resolution] for resolution in marginal]
            self._strengths[np.ix_(columns, columns)] += SETTINGS.measured_strength
            others = [
                resolution
                for column in self._related(columns)
                for resolution in resolutions.of[column]
            ]
            if len(marginal) < _MOST_WIDTH:
                self._add((*marginal, other) for other in others)
            if self._allowed is not None:
                self._allow_parents(marginal, self._allowed)
            for dropped, column in zip(marginal, columns, strict=True):
                rest = [resolution for resolution in marginal if resolution != dropped]
                swaps = [*resolutions.of[column], *others * (len(rest) > 1)]
                self._add((*rest, other) for other in swaps)

    def _allow_parents(self, marginal: Marginal, allowed: dict[Marginal, float]) -> None:
        """A column can follow two others only if their own link is right, in a workload or not."""
        weight = self._found.get(marginal, (1,))[-1]
        for pair in combinations(sorted(self._model.parents(marginal)), 2):
            allowed.setdefault(pair, weight)
            self._add(product(*map(self._resolutions.of.__getitem__, pair)))

    def for_round(self) -> tuple[list[Marginal], Floats]:
        """A random part of the candidates, in which pairs tend to come first, and their weights."""
        marginals = list(self._found)
        cells, delays, weights = np.array(list(self._found.values())).reshape(-1, 3).T
        order = np.argsort(self._task.rng.random(len(marginals)) * delays)
        # Each new candidate takes a pass over the rows.
        is_new = np.array([marginals[place] not in self._offered for place in order.tolist()], bool)
        most = max(SETTINGS.counting_work / self._task.total.rows, SETTINGS.least_new)
        order = order[~is_new | (np.cumsum(is_new) <= most)]
        work = np.cumsum(cells[order] + SETTINGS.softmax_candidate_work)
        places = order[: np.searchsorted(work, SETTINGS.softmax_round_cells) + 1]
        offered = [marginals[place] for place in places.tolist()]
        self._offered.update(offered)
        return offered, weights[places]


def refine(
    curator: Curator,
    task: Task,
    model: Softmax,
    resolutions: Resolutions,
    workload: Workload,
    strengths: Floats,
    measured: Iterable[Marginal],
    tables: int,
) -> None:
    """Spends `task.cost` on this many tables."""
    loop = Loop(curator, task, model, SETTINGS.select_shares[curator.is_pure])
    sigma = loop.sigma(task.cost / tables)
    max_cells = min(SETTINGS.table_cells, SETTINGS.cells_per_signal * task.total.rows / sigma)
    closure = SoftmaxCandidates(task, resolutions, model, strengths, max_cells)
    closure.start(workload, measured)
    rounds = min(
        tables,
        int(
            np.clip(
                tables / len(resolutions.of) * SETTINGS.rounds_per_table, *SETTINGS.softmax_rounds
            )
        ),
    )
    # Both the real rows and the particles are samples, whose counts are off by about their root.
    spread = SETTINGS.spread_z * (1 + task.total.rows / model.particle_count()) ** 0.5
    model.fit()
    for done in range(rounds):
        picks = tables * (done + 1) // rounds - tables * done // rounds
        cost, (candidates, weights) = task.cost * picks / tables, closure.for_round()
        if not candidates:
            task.count_columns(curator, cost)
            continue
        chosen, _ = loop.worst_approximated(
            candidates,
            cost,
            picks,
            weights=weights,
            slack=SETTINGS.slack_z * sigma + SETTINGS.slack_rows,
            spread=spread,
        )
        loop.measure_and_refit(chosen, cost)
        closure.extend(chosen)
