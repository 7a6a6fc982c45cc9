"""The way in: the accountant is charged here, and only then are private values read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from hushtable.accounting import Accountant, Cost, discrete_gaussian_threshold
from hushtable.base.arrays import Integers
from hushtable.base.progress import announce
from hushtable.features.labels import label_codes
from hushtable.io.reading import Table, Verdict
from hushtable.privacy.bounding import read_people
from hushtable.privacy.curator import Curator
from hushtable.privacy.executors import DaskExecutor, Executor, LocalExecutor
from hushtable.privacy.filter import PrivacyFilter
from hushtable.privacy.vectors import Vector
from hushtable.privacy.views import PrivateTable

# Of the budget, for the first line that may be a title. Each later one gets a third as much.
_TITLE_SHARE = 0.015
_MOST_TITLE_LOOKS = 4
_SUSPECT_Z = 4.5
_HEADER_Z = 2.5


class Gate:
    def __init__(
        self,
        cost: Cost,
        label: str,
        accountant: Accountant | None,
        client: Any,
        insecure_seed: int | None,
    ) -> None:
        self._filter = PrivacyFilter(cost, insecure_seed, accountant, label)
        self._executor: Executor = LocalExecutor() if client is None else DaskExecutor(client)

    def judge(self, lead: Callable[[], int]) -> Verdict:
        """Whether a line is a title, from a count that one person moves by at most one.

        Skipping a true header would publish a record, so δ pays for the chance of that.
        """
        privacy_filter, looks = self._filter, len(self._filter.steps)
        if looks == _MOST_TITLE_LOOKS:
            return Verdict.UNSURE
        privacy_filter.charge_first_step()
        cost, delta = (
            privacy_filter.budget * _TITLE_SHARE / 3**looks,
            privacy_filter.remaining_delta / 3,
        )
        ((noisy,),), noise_scale = privacy_filter.release(
            [np.array([lead()])], 1, cost, "titles", delta
        )
        if delta and noisy >= discrete_gaussian_threshold(noise_scale.sigma, delta):
            return Verdict.TITLE
        if noisy > noise_scale.threshold(_SUSPECT_Z):
            return Verdict.SUSPECT
        return Verdict.HEADER if -noisy > noise_scale.threshold(_HEADER_Z) else Verdict.UNSURE

    @contextmanager
    def open(self, tables: Sequence[PrivateTable], may_refuse: bool) -> Iterator[Curator]:
        """A curator of the tables. With `may_refuse`, only the first step is charged so far."""
        privacy_filter, executor = self._filter, self._executor
        if may_refuse:
            privacy_filter.charge_first_step()
        else:
            privacy_filter.charge_in_full()
        with closing(executor):
            announce("Reading")
            yield Curator(privacy_filter, executor, read_people(executor, tables))

    # The bare mechanisms. Each spends the whole budget on values that the caller brings.

    def _pay(self) -> float:
        self._filter.charge_in_full()
        return self._filter.remaining

    def perturb(self, vector: Vector) -> Any:
        """The vector with Laplace noise if the cost is pure, and otherwise with Gaussian noise."""
        cost = self._pay()
        noisy = self._filter.perturb(vector.read(), vector.sensitivity, cost, "values")
        return vector.restore(noisy)

    def choose(self, scores: Vector) -> int:
        cost = self._pay()
        return self._filter.choose([scores.read()], scores.sensitivity, cost, "scores")[0]

    def respond(self, answers: Table, labels: pa.Array) -> Integers:
        """Randomised response, on a row for each person. Other answers count as the last label."""
        cost, size = self._pay(), len(labels)
        return self._filter.respond(label_codes(answers, labels) % size, size, cost)
