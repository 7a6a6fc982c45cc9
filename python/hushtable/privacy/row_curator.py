"""The curator's questions about whole rows, by which a fit finds formulas and other structure."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from hushtable.base.arrays import Floats, Integers
from hushtable.estimation.measurement import NoiseScale
from hushtable.features.candidates import (
    SHARE_UNIT,
    Arithmetic,
    Candidate,
    Density,
    Edge,
    Grouping,
    PhaseTest,
    Region,
)
from hushtable.features.derived import SetFlag
from hushtable.privacy import structure_scores as exact
from hushtable.privacy.filter import PrivacyFilter
from hushtable.privacy.group_totals import rank_scores
from hushtable.privacy.row_scan import RowScan
from hushtable.privacy.structure_scores import MAX_POINTS, REGION_UNIT


class RowCurator:
    """It sees one row of each person at most, and whether a row is in its sample depends on that
    row alone. So each sensitivity is one row's, as argued in `structure_scores`.

    The exponential mechanism ignores a shift of all the scores. So where a row moves them all one
    way, by 0 to b, the sensitivity is b/2.
    """

    def __init__(
        self, privacy_filter: PrivacyFilter, scan: RowScan, densities: Mapping[str, Density]
    ) -> None:
        if scan.view.rows_per_person > 1:
            raise RuntimeError("these sensitivities hold only with one row for each person")
        self._filter, self._scan, self._densities = privacy_filter, scan, densities

    @cached_property
    def _scores(self) -> exact.CandidateScores:
        return exact.CandidateScores(self._scan.rows, self._densities)

    def select_candidate(self, candidates: Sequence[Candidate], bars: Floats, cost: float) -> int:
        """The one that earns the most points above its public bar, or -1 for none."""
        scores = np.r_[0, self._scores.of(candidates) - np.round(bars).astype(np.int64)]
        return self._filter.choose([scores], MAX_POINTS / 2, cost, "finding formulas")[0] - 1

    def closeness(self, formula: Arithmetic, cost: float) -> tuple[Floats, float]:
        """Its hits, its misses, the rows that it gives no value, its points for near misses; and
        the noise on a count of rows."""
        answer = self._scores.closeness(formula)
        noisy, noise = self._filter.release(
            [answer[:3], answer[3:]], MAX_POINTS, cost, "finding formulas"
        )
        return np.r_[noisy[0] / MAX_POINTS, noisy[1]], noise.sigma / MAX_POINTS

    def flag_counts(self, flags: SetFlag, cost: float) -> tuple[Floats, NoiseScale]:
        """The rows with none of them set, with one, and with several."""
        counts = np.array(self._scores.flag_counts(flags))
        (noisy,), noise = self._filter.release([counts], 1, cost, "finding formulas")
        return noisy, noise

    def phase_distances(self, tests: Sequence[PhaseTest], cost: float) -> tuple[Floats, NoiseScale]:
        """How many rows each phase is away from having no pattern and no link."""
        if any(own.shares.min() < 0 or own.shares.sum() > SHARE_UNIT for own in tests):
            raise ValueError("the shares add up to more than one")
        with np.errstate(all="ignore"):
            distances = exact.phase_distances(tests, self._scan.rows)
        noisy, noise = self._filter.release(list(distances[:, None]), 1, cost, "finding cycles")
        return np.concatenate(noisy), noise

    def region_counts(self, regions: Sequence[Region], cost: float) -> tuple[Floats, NoiseScale]:
        """The rows in each region, where a row that is in several counts less in each. So any
        number of empty regions costs as much as one count."""
        is_pure = self._filter.is_pure
        counts = self._scan.total(partial(exact.region_counts, regions, 1 if is_pure else 2))
        noisy = self._filter.perturb(
            counts, REGION_UNIT, cost, "finding empty regions", unit=REGION_UNIT
        )
        return noisy / REGION_UNIT, self._filter.noise_scale(cost, 1, 1)

    def select_edge(self, edge: Edge, cost: float) -> float:
        scores = self._scan.total(partial(exact.edge_scores, edge))
        (place,) = self._filter.choose([scores], SHARE_UNIT / 2, cost, "finding empty regions")
        return float(edge.ticks[place])

    def select_medians(
        self, grouping: Grouping, centres: Floats | None, edges: Floats, odds: float, cost: float
    ) -> Integers:
        """For each group, the cell between `edges` that holds its median, or -1 if it has too few
        rows. A group with no rows gives -1 at these `odds`.

        A row moves only its own group's scores, by at most one: see `rank_scores`.
        """
        table = self._scan.total(partial(exact.group_cells, grouping, centres, edges))
        epsilon = cost if self._filter.is_pure else math.sqrt(8 * cost)
        head_start = round(2 * math.log(odds * table.shape[1]) / epsilon)
        scores = (
            np.r_[head_start - own.sum(), rank_scores(own, Fraction(1, 2), 0)] for own in table
        )
        return np.array([own - 1 for own in self._filter.choose(scores, 1, cost, "label ranges")])
