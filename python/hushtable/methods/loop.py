"""The steps of the select, measure, refit loop that every adaptive method runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hushtable.base.arrays import Estimates, Marginal
from hushtable.base.progress import announce
from hushtable.base.threads import in_threads
from hushtable.estimation.graphical import Graphical
from hushtable.estimation.measurement import Measurement, Merges
from hushtable.estimation.softmax import Softmax
from hushtable.estimation.weights import Weights
from hushtable.methods.task import Task
from hushtable.privacy import Curator


@dataclass
class Loop:
    """Each step takes the cost of its whole round, of which `select_share` goes to selecting."""

    curator: Curator
    task: Task
    model: Graphical | Weights | Softmax
    select_share: float
    rounds_done: int = 0

    def sigma(self, cost: float) -> float:
        """The noise on a round's one measurement."""
        return self.curator.noise_scale(cost * (1 - self.select_share)).sigma

    def worst_approximated(
        self, candidates: Sequence[Marginal], cost: float, picks: int = 1, **scoring: Any
    ) -> tuple[list[Marginal], Estimates]:
        """The candidates on which the exponential mechanism finds the model furthest off, and the
        model's counts for the first of them. `scoring` is as in `Curator.select`."""
        estimates, picks = self.model.marginals(candidates), min(picks, len(candidates))
        cost *= self.select_share
        places = self.curator.select(candidates, estimates, cost, picks=picks, **scoring)
        chosen = [candidates[place] for place in places]
        start = sum(map(self.task.cells, candidates[: places[0]]))
        return chosen, estimates[start : start + self.task.cells(chosen[0])]

    def measure_and_refit(
        self, marginals: list[Marginal], cost: float, merges: list[Merges] | None = None
    ) -> None:
        self.rounds_done += 1
        announce(f"Fitting, round {self.rounds_done}")
        measured = self.curator.measure(marginals, cost * (1 - self.select_share), merges=merges)
        for measurement in self.task.record(measured):
            self.take_in(measurement)
        self.model.fit()

    def take_in(self, measurement: Measurement) -> None:
        self.model.add(measurement)

    def finish(self) -> None:
        announce("Finishing the fit")
        # The one long call runs in a thread, where Ctrl-C need not wait for it.
        next(in_threads(self.model.fit, [True]))
