"""The way to a curator: the accountant is charged here, and only then are rows read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import numpy as np

from hushtable.accounting import Accountant, Cost, discrete_gaussian_threshold
from hushtable.curator.blocks import read_records
from hushtable.curator.curator import Curator
from hushtable.curator.families import gather
from hushtable.curator.pools import DaskPool, LocalPool, Pool
from hushtable.curator.purse import Purse
from hushtable.curator.views import Branch
from hushtable.progress import announce
from hushtable.reading import Table, Verdict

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
        self._purse = Purse(cost, insecure_seed, accountant, label)
        self._pool: Pool = LocalPool() if client is None else DaskPool(client)

    def judge(self, lead: Callable[[], int]) -> Verdict:
        """Whether a line is a title, from a count that one person moves by at most one.

        Skipping a true header would publish a record, so δ pays for the chance of that.
        """
        purse, looks = self._purse, len(self._purse.steps)
        if looks == _MOST_TITLE_LOOKS:
            return Verdict.UNSURE
        purse.charge_first_step()
        cost, delta = purse.budget * _TITLE_SHARE / 3**looks, purse.remaining_delta / 3
        ((noisy,),), spread = purse.release([np.array([lead()])], 1, cost, "titles", delta)
        if delta and noisy >= discrete_gaussian_threshold(spread.sigma, delta):
            return Verdict.TITLE
        if noisy > spread.bar(_SUSPECT_Z):
            return Verdict.SUSPECT
        return Verdict.HEADER if -noisy > spread.bar(_HEADER_Z) else Verdict.UNSURE

    @contextmanager
    def open(self, source: Table | Sequence[Branch], may_refuse: bool) -> Iterator[Curator]:
        """If the rows `may_refuse` the fit, only the first step is charged. Of branches, ask the
        curator for a view."""
        purse, pool = self._purse, self._pool
        if may_refuse:
            purse.charge_first_step()
        else:
            purse.charge_in_full()
        with closing(pool):
            announce("Reading")
            if isinstance(source, Table):
                lots = pool.keep(partial(read_records, source.names), source.partitions)
            else:
                lots = gather(pool, source)
            yield Curator(purse, pool, lots)
