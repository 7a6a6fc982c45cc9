"""The select, measure, refit loop that every adaptive method runs."""

from collections.abc import Sequence
from typing import Any

from hushtable.base.arrays import Estimates, Marginal
from hushtable.base.progress import announce
from hushtable.base.threads import in_threads
from hushtable.estimation.measurement import Measurement
from hushtable.methods.estimators import Estimator
from hushtable.methods.task import Task
from hushtable.privacy import Curator


class Loop:
    def __init__(
        self, curator: Curator, task: Task, estimator: Estimator, select_share: float
    ) -> None:
        self._curator, self._task, self._estimator = curator, task, estimator
        self._select_share = select_share
        self._rounds = 0

    def sigma(self, cost: float, picks: int = 1) -> float:
        """The noise on the measurements of a round that costs this much."""
        return self._curator.noise_scale(cost * (1 - self._select_share), picks).sigma

    def round(
        self, candidates: Sequence[Marginal], cost: float, picks: int = 1, **scoring: Any
    ) -> tuple[list[Marginal], Estimates]:
        """Measure the candidates that the model fits worst, and refit. Returns them, with the
        counts that the model expected of the first."""
        estimates = self._estimator.marginals(candidates)
        picks = min(picks, len(candidates))
        places = self._curator.select(
            candidates, estimates, cost * self._select_share, picks=picks, **scoring
        )
        chosen = [candidates[place] for place in places]
        self.learn(self._curator.measure(chosen, cost * (1 - self._select_share)))
        start = sum(map(self._task.cells, candidates[: places[0]]))
        return chosen, estimates[start : start + self._task.cells(chosen[0])]

    def learn(self, measurements: list[Measurement]) -> None:
        self._rounds += 1
        announce(f"Fitting, round {self._rounds}")
        for measurement in self._task.record(measurements):
            self._estimator.add(measurement)
        self._estimator.fit(False)

    def finish(self) -> None:
        announce("Finishing the fit")
        # The one long call runs in a thread, where Ctrl-C need not wait for it.
        next(in_threads(self._estimator.fit, [True]))
