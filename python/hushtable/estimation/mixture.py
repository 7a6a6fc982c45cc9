"""A mixture of products. It has no size limit, and suits many weak or dense dependences."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Estimates, Marginal
from hushtable.estimation.measurement import Measurement, Total
from hushtable.estimation.settings import SETTINGS

_COLUMN_BITS = 21  # components × one column's codes stay within this power of two


class Mixture:
    """`known` starts with a measurement of each of the `width` columns. `sigma` is the noise on
    those to come."""

    def __init__(
        self, width: int, known: list[Measurement], total: Total, sigma: float, seed: int
    ) -> None:
        self._total, self._sigma = total, max(sigma, total.rows / SETTINGS.max_signal)
        columns = [measurement.positive_counts.tolist() for measurement in known[:width]]
        most = 1 << _COLUMN_BITS - (max(map(len, columns)) - 1).bit_length()
        self._model = _core.Mixture(columns, min(SETTINGS.components, most), seed)
        self.network = self._model.network
        for measurement in known:
            self.add(measurement)

    def add(self, measurement: Measurement) -> None:
        precision = np.minimum(measurement.precision, self._sigma**-2)
        self._model.add(replace(measurement, precision=precision))

    def fit(self, is_final: bool = False) -> None:
        steps, rates = SETTINGS.mixture_steps[is_final], SETTINGS.learning_rates[is_final]
        pull = SETTINGS.pull * np.sqrt(self._total.rows / self._sigma)
        self._model.fit(self._total.rows, steps, rates, pull)

    def marginals(self, marginals: Sequence[Marginal], weight: float = 1) -> Estimates:
        return self._model.marginals(marginals, self._total.rows * weight)
