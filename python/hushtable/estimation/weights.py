"""Multiplicative weights: one weight for every cell of the domain, from a uniform start."""

from collections.abc import Sequence

from hushtable import _core
from hushtable.base.arrays import Estimates, Marginal
from hushtable.estimation.measurement import Total
from hushtable.estimation.settings import SETTINGS


class Weights:
    """Each fit passes over the measurements `replays` times. With `average`, the result is the
    mean of the iterates."""

    def __init__(self, sizes: Sequence[int], total: Total, replays: int, average: bool) -> None:
        self._model, self._total, self._replays = _core.Weights(sizes, average), total, replays
        self.add, self.network = self._model.add, self._model.network

    def within_size_limit(self, candidates: Sequence[Marginal]) -> list[Marginal]:
        return list(candidates)

    def fit(self, is_final: bool = False) -> None:
        replays = self._replays * (SETTINGS.final_replays if is_final else 1)
        self._model.fit(self._total.rows, replays)

    def marginals(self, marginals: Sequence[Marginal]) -> Estimates:
        return self._model.marginals(marginals, self._total.rows)
