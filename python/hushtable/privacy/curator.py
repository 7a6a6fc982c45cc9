"""The curator. Clients name a query and a cost; sensitivities and noise are worked out here."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal

import numpy as np

from hushtable import _core
from hushtable.accounting.receipt import Step
from hushtable.base.arrays import Booleans, Codes, Estimates, Floats, Integers, Marginal
from hushtable.estimation.measurement import Measurement, Merges, NoiseScale, groups_of
from hushtable.estimation.moments import UNIT, Moments, Scores
from hushtable.features.bucketizers import Bucketizer, Intervals, Keys, Rounding
from hushtable.features.candidates import Density
from hushtable.features.codec import Codec
from hushtable.features.feature import Feature
from hushtable.features.quantities import Quantity
from hushtable.features.scale import Scale
from hushtable.io.reading.faults import Fault
from hushtable.privacy.bounding import count_faults
from hushtable.privacy.executors import Executor, Shard
from hushtable.privacy.filter import MAX_SCALE, PrivacyFilter
from hushtable.privacy.group_totals import GroupTotals, rank_scores
from hushtable.privacy.marginal_counts import MarginalCounts
from hushtable.privacy.row_curator import RowCurator
from hushtable.privacy.row_scan import RowScan
from hushtable.privacy.value_counts import ValueCounts
from hushtable.privacy.views import Sample, View

Dependence = Literal["R", "F", "I"]
CountingQuery = tuple[Marginal, Sequence[Booleans]]  # for each column, the codes that match

# Argued in src/scores.rs.
_DEPENDENCE_SENSITIVITY: dict[Dependence, int] = {"R": 2, "F": 2, "I": 30}
_WEIGHT_LEVELS = 256
_MAX_KEYS = 100_000
_ONE_PERSON_LABELS = 1e-4
# Of one row in a sum, so that 2**32 rows add up without overflow.
SUM_BITS = 30


_EVERYONE = View(0, ())


class Curator:
    """Answers questions about one view of the rows, and after `encoded` about its marginals.

    A view has at most `rows_per_person` rows of anyone, and a row is in one class of each
    histogram and one cell of each marginal. Every sensitivity here follows from those two facts.
    """

    def __init__(
        self,
        privacy_filter: PrivacyFilter,
        executor: Executor,
        people: list[Shard],
        view: View = _EVERYONE,
        counts: MarginalCounts | None = None,
    ) -> None:
        self._filter, self._executor, self._people = privacy_filter, executor, people
        self._view, self._encoded = view, counts
        self._dependences: dict[Dependence, dict[Marginal, int]] = {}
        self._views: dict[View, Curator] = {}

    # What is public.

    @property
    def rows_per_person(self) -> int:
        return self._view.rows_per_person

    @property
    def is_pure(self) -> bool:
        return self._filter.is_pure

    @property
    def budget(self) -> float:
        """The whole fit's: ε if `is_pure`, and otherwise ρ."""
        return self._filter.budget

    @property
    def remaining(self) -> float:
        """What is left of as much of the budget as has been charged."""
        return self._filter.remaining

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(self._filter.steps)

    def noise_scale(self, cost: float, tables: int = 1) -> NoiseScale:
        """The noise that `cost` buys when shared by this many tables."""
        return self._filter.noise_scale(cost, self.rows_per_person, tables)

    def charge_in_full(self) -> None:
        """End the first step, after which nothing refuses the input."""
        self._filter.charge_in_full()

    # Other curators on the same rows and the same budget.

    def view(self, view: View) -> "Curator":
        """Asking again for one view gives the same curator, with the counts that it has."""
        return self._views.setdefault(
            view, Curator(self._filter, self._executor, self._people, view)
        )

    def encoded(self, codecs: Mapping[Quantity, Codec]) -> "Curator":
        """These quantities as codes, numbered in the order given."""
        return self._counting(
            MarginalCounts.encode(self._executor, self._people, self._view, codecs)
        )

    def merged(self, merges: Iterable[tuple[int, Codes]]) -> "Curator":
        """With these columns, each with its codes mapped to fewer. A column may come twice."""
        return self._counting(self._counts.merged(merges))

    def whole_rows(
        self, features: Sequence[Feature], sample: Sample | None, densities: Mapping[str, Density]
    ) -> RowCurator:
        """For questions about several of these features' values at once."""
        scan = RowScan(self._executor, self._people, self._view, features, sample)
        return RowCurator(self._filter, scan, densities)

    def _counting(self, counts: MarginalCounts) -> "Curator":
        return Curator(self._filter, self._executor, [], self._view, counts)

    @property
    def _counts(self) -> MarginalCounts:
        if self._encoded is None:
            raise RuntimeError("marginals need an encoded view")
        return self._encoded

    @cached_property
    def _value_counts(self) -> ValueCounts:
        return ValueCounts(self._executor, self._people, self._view)

    # Questions about cells.

    def _release(
        self, tables: Sequence[Integers], cost: float, purpose: str
    ) -> tuple[list[Floats], NoiseScale]:
        return self._filter.release(tables, self.rows_per_person, cost, purpose)

    def size(self, cost: float) -> Measurement:
        (counts,), noise_scale = self._release(
            [np.array([self._value_counts.rows])], cost, "row count"
        )
        return Measurement.of((), counts, noise_scale.sigma)

    def faults(self, tables: int, cost: float) -> tuple[list[Floats], NoiseScale]:
        """For each of the tables that were opened, how many people have each `Fault`.

        One row stands for each person, so they add one to one count of each table.
        """
        counts = np.zeros((tables, len(Fault)), np.int64)
        for own in self._executor.run(count_faults, self._people):
            counts += own
        return self._filter.release(list(counts), 1, cost, "malformed and dropped rows")

    def histograms(
        self, bucketizers: Mapping[Quantity, Bucketizer], cost: float, purpose: str
    ) -> tuple[list[Floats], NoiseScale]:
        """For each quantity, how many rows fall in each of its bucketizer's classes."""
        _check_known(*bucketizers.values())
        return self._release(self._value_counts.histograms(bucketizers), cost, purpose)

    def distinct(
        self, columns: Mapping[Quantity, Scale | None], rows: float, cost: float
    ) -> tuple[list[float], float]:
        """How many different cells each column has, or ticks if it has a scale, and the noise on
        that. A row has one value, so it adds at most one. `rows` is noisy."""
        one_in = int(rows // _MAX_KEYS) + 1
        counts, noise_scale = self._release(
            self._value_counts.distinct(columns, one_in), cost, "identifiers"
        )
        return [float(count[0]) * one_in for count in counts], noise_scale.sigma * one_in

    def labels(
        self, queries: Mapping[Quantity, Keys], rows: float, cost: float, purpose: str
    ) -> tuple[list[dict[Any, float]], NoiseScale]:
        """Each column's frequent labels and numbers, with noisy counts. `rows` is noisy."""
        # Each look takes a third of the δ that is left, and no more than keeps the expected
        # number of one-person labels below its limit over all looks.
        looks = 1 + sum(step.mechanism == "threshold" for step in self._filter.steps)
        delta = min(
            self._filter.remaining_delta / 3, _ONE_PERSON_LABELS / 2**looks / (2 * rows + 1e3)
        )
        return self.frequent(queries, max(1, int(rows // _MAX_KEYS)), cost, delta, purpose)

    def frequent(
        self, queries: Mapping[Quantity, Keys], floor: int, cost: float, delta: float, purpose: str
    ) -> tuple[list[dict[Any, float]], NoiseScale]:
        """As `labels`, at a given δ, and among the keys that have at least `floor` rows."""
        if self.rows_per_person > 1 or delta <= 0:
            raise RuntimeError("the threshold holds only with δ > 0 and one row for each person")
        found = self._value_counts.frequent(queries, floor)
        released, noise_scale = self._filter.release_frequent(
            [counts for _, counts in found], floor, cost, delta, purpose
        )
        labels = []
        for ((text, numbers), _), (passed, counts) in zip(found, released, strict=True):
            parts = text.filter(passed[: len(text)]), numbers.filter(passed[len(text) :])
            keys = [key for part in parts for key in part.to_pylist()]
            labels.append(dict(zip(keys, counts.tolist(), strict=True)))
        return labels, noise_scale

    # Questions about each of the view's groups. A row is in one group, which its own cells decide.

    def _groups(self, quantity: Quantity) -> GroupTotals:
        return GroupTotals(self._executor, self._people, self._view, quantity)

    def group_counts(
        self, quantity: Quantity, bucketizer: Bucketizer, cost: float
    ) -> tuple[Floats, NoiseScale]:
        """A histogram for each group."""
        _check_known(bucketizer)
        exact = self._groups(quantity).counts(bucketizer)
        (counts,), noise_scale = self._release([exact], cost, "counts")
        return counts.reshape(-1, bucketizer.classes), noise_scale

    def group_sums(
        self, quantity: Quantity, rounding: Rounding, cost: float
    ) -> tuple[Floats, NoiseScale]:
        """For each centre, each group's sum of its rows' clamped steps from that centre.

        Clamping and rounding keep order, so a row's step lies between those of the bounds. Its
        total distance to the centres is convex in that step, and so is greatest at a bound.
        """
        _check_known(rounding)
        ends = rounding.grid.steps(rounding.bounds).tolist()
        reach = max(sum(abs(end - centre) for centre in rounding.centres) for end in ends)
        if not 0 < reach <= 2**SUM_BITS:
            raise ValueError("a row must reach one step, and too few to overflow a sum")
        exact = self._groups(quantity).sums(rounding)
        (sums,), noise_scale = self._filter.release(
            [exact], reach * self.rows_per_person, cost, "sums"
        )
        return sums.reshape(len(rounding.centres), -1), noise_scale

    def select_ranks(
        self, quantity: Quantity, bins: Intervals, share: Fraction, costs: Mapping[int, float]
    ) -> list[list[int]]:
        """For each shift in `costs`, each group's bin at that far from `share` of its rows.

        A row moves the scores of its own group alone, by as much as `rank_scores` argues.
        """
        _check_known(bins)
        sensitivity = max(share.numerator, share.denominator - share.numerator)
        groups, chosen = self._groups(quantity).sorted_classes(bins), []
        for shift, cost in costs.items():
            counts = (np.bincount(rows, minlength=bins.classes)[:-1] for rows in groups)
            scores = (rank_scores(own, share, shift) for own in counts)
            chosen.append(
                self._filter.choose(scores, sensitivity * self.rows_per_person, cost, "ranks")
            )
        return chosen

    # Questions about codes.

    def prepare(self, marginals: Sequence[Marginal]) -> None:
        """Count these now, in one pass, since they will be asked about. Releases nothing."""
        self._counts.tables(marginals)

    def measure(
        self,
        marginals: Sequence[Marginal],
        cost: float,
        purpose: str = "measuring marginals",
        merges: Sequence[Merges] | None = None,
    ) -> list[Measurement]:
        """Noisy counts of each marginal's cells, after its `merges` if there are any."""
        tables = self._counts.tables(marginals)
        if merges is not None:
            tables = list(map(_merged, tables, merges))
        noisy, noise_scale = self._release(tables, cost, purpose)
        parts = zip_longest(marginals, noisy, merges or ())
        return [
            Measurement.of(columns, counts, noise_scale.sigma, merge)
            for columns, counts, merge in parts
        ]

    def moments_sigma(self, bound: int, cost: float) -> float:
        """The noise that `cost` buys on the sums of `moments`; infinite if too wide to draw."""
        sigma = self._filter.sigma(self._products_sensitivity(bound), cost)
        return sigma if sigma < MAX_SCALE else math.inf

    def moments(self, scores: Scores, bound: int, cost: float) -> Moments:
        """The noisy sum over rows of the product of every two public scores. Each row's scores are
        first shortened to `bound`: in L1 if `is_pure`, and otherwise in L2."""
        exact = self._counts.products(scores, bound, self.is_pure)
        sensitivity = self._products_sensitivity(bound)
        sums = self._filter.perturb(
            exact, sensitivity, float(cost), "measuring moments", unit=UNIT**2
        )
        return Moments(scores, bound, self.is_pure, sums, self.moments_sigma(bound, cost))

    def _products_sensitivity(self, bound: int) -> int:
        """Argued in src/moments.rs: C²/2 in L1 and C²/√2 in L2, for each of a person's rows."""
        one_row = bound**2 // 2 if self.is_pure else math.isqrt(bound**4 // 2)
        return (one_row + 1) * self.rows_per_person

    def select(
        self,
        marginals: Sequence[Marginal],
        estimates: Estimates,
        cost: float,
        *,
        weights: Floats | None = None,
        slack: float = 0.0,
        spread: float = 0.0,
        penalties: Floats | None = None,
        picks: int = 1,
    ) -> list[int]:
        """Which marginals the public `estimates`, laid end to end, fit worst.

        The score is `weight × (Σ max(0, |count - estimate| - allowance) - penalty)`, where a
        cell's allowance is `slack + spread × √estimate`.
        """
        scores = _core.misfits(self._counts.tables(marginals), estimates, slack, spread)
        if penalties is not None:
            scores -= np.round(penalties.clip(0, 1e15)).astype(np.int64)
        levels = 1 if weights is None else _WEIGHT_LEVELS
        if weights is not None:
            scores *= np.ceil(weights / weights.max() * levels).astype(np.int64).clip(0, levels)
        left, chosen = np.arange(len(scores)), []
        stored = [{self._counts.stored[c] for c in own} for own in marginals] if picks > 1 else []
        for later in reversed(range(picks)):
            place = self._choose(scores[left], levels, cost / picks, "choosing marginals")
            chosen.append(int(left[place]))
            if later:
                # Marginals that share a pair with this one are mostly wrong for the same reason.
                columns = stored[chosen[-1]]
                apart = [len(columns & stored[i]) < min(2, len(columns)) for i in left.tolist()]
                left = left[apart] if any(apart) else left
        return chosen

    def select_family(self, families: Sequence[Marginal], score: Dependence, cost: float) -> int:
        """The family whose last column depends most on the others."""
        known = self._dependences.setdefault(score, {})
        new = [family for family in families if family not in known]
        sizes = [self._counts.sizes[family[-1]] for family in new]
        known.update(
            zip(
                new, _core.dependences(score, self._counts.tables(new), sizes).tolist(), strict=True
            )
        )
        scores = np.array([known[family] for family in families], np.int64)
        return self._choose(scores, _DEPENDENCE_SENSITIVITY[score], cost, "choosing parents")

    def select_query(self, queries: Sequence[CountingQuery], estimates: Floats, cost: float) -> int:
        """The counting query whose public estimate is furthest off."""
        tables = self._counts.tables([columns for columns, _ in queries])
        answers = np.array(list(map(answer, tables, (masks for _, masks in queries))), np.int64)
        scores = np.abs(answers - np.round(estimates).astype(np.int64))
        return self._choose(scores, 1, cost, "choosing queries")

    def _choose(self, scores: Integers, row_sensitivity: int, cost: float, purpose: str) -> int:
        sensitivity = row_sensitivity * self.rows_per_person
        return self._filter.choose([scores], sensitivity, cost, purpose)[0]


def _check_known(*readers: object) -> None:
    if not all(isinstance(reader, Bucketizer | Rounding) for reader in readers):
        raise TypeError("only a known bucketizer is sure to class each cell alone")


def answer(table: Any, masks: Sequence[Booleans]) -> Any:
    """The sum of a flat table over the cells that every mask allows."""
    for mask in masks:
        table = table.reshape(len(mask), -1)[mask].sum(axis=0)
    return table[0]


def _merged(counts: Integers, merges: Merges) -> Integers:
    groups = groups_of(merges)
    merged = np.zeros(int(groups.max()) + 1, np.int64)
    np.add.at(merged, groups, counts)
    return merged
