"""Chooses formulas, sets of flags and groupings one at a time, until none is worth its bar."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from hushtable._core import MAX_POINTS
from hushtable.features.candidates import Arithmetic, Candidate, Grouping
from hushtable.features.derived import SetFlag
from hushtable.schema import Computed, Near, OneOf, PerLabel, Rule
from hushtable.search.bars import bar_of, may_be_part, sources_of
from hushtable.search.candidates import formulas, refinements, text_of
from hushtable.search.context import Search
from hushtable.search.label_candidates import flag_sets, groupings, wider_groupings
from hushtable.search.settings import SETTINGS

C = TypeVar("C", bound=Candidate)


class _Closeness(NamedTuple):
    hits: float  # as a share of the rows in which the formula and the column have values
    near: float  # points for each miss
    unsourced: float  # the share of the column's values for which the formula has none


@dataclass(eq=False)
class FormulaSearch:
    search: Search
    # The columns that each derived one is worked out from, directly or not.
    sources: dict[str, set[str]]
    cyclic: Mapping[str, float]  # as in `bar_of`
    found: list[Rule] = field(default_factory=list)
    failures: int = 0

    def run(self) -> list[Rule]:
        search = self.search
        numeric = [own for own in search.profiles.values() if own.has_numbers]
        listed = (own for own in formulas(numeric) if own.column in search.free)
        exact: list[Candidate] = [*flag_sets(search)]
        most = max(SETTINGS.formulas_per_column * len(numeric), SETTINGS.least_formulas)
        exact += islice(listed, min(most, int(SETTINGS.work / search.sample_rows)))
        exact_bars, loose_bars = (
            {own: bar_of(own, search, self.cyclic) for own in pool}
            for pool in (exact, groupings(search))
        )
        # A formula says more about a column than a range does, so groupings wait for the formulas.
        # One pool serves until a grouping wins, so that a table with neither pays for one pick.
        if self._take_all(exact_bars | loose_bars, stops_at_grouping=True):
            self._take_all(exact_bars)
            self._take_all(loose_bars)
        return self.found

    def _take_all(self, bars: dict[Candidate, float], stops_at_grouping: bool = False) -> bool:
        """Returns whether it stopped at a grouping."""
        while (
            self.failures < SETTINGS.max_failures
            and len(self.found) < SETTINGS.max_formulas
            and self.search.spent < SETTINGS.max_share * self.search.budget
        ):
            bars = {own: bar for own, bar in bars.items() if self._is_open(own)}
            if (candidate := self._pick(bars)) is None:
                break
            if stops_at_grouping and isinstance(candidate, Grouping):
                return True
            del bars[candidate]
            if rule := self._examined(candidate):
                self.found.append(rule)
                add_sources(self.sources, rule.determined, rule.columns)
            self.failures += rule is None
        return False

    def _pick(self, bars: Mapping[C, float], may_abstain: bool = True) -> C | None:
        """None also where noise would drown any candidate."""
        search, (aim, hopeless), pool = self.search, SETTINGS.pick_points, list(bars)
        # The best of many scores that are all noise is about this much, over ε.
        noise = MAX_POINTS * (math.log(len(pool) + 1) + 2) / search.sample_rows
        cost = min(search.share(SETTINGS.pick_shares), search.cost_of_epsilon(noise / aim))
        noise /= search.epsilon(cost)
        if not pool or noise > hopeless:
            return None
        raised = np.array(list(bars.values())) + (noise if may_abstain else -MAX_POINTS)
        place = search.sample.select_candidate(
            pool, raised * search.sample_rows, search.spend(cost)
        )
        return pool[place] if place >= 0 else None

    def _is_open(self, candidate: Candidate) -> bool:
        """Whether it would derive no column twice, and none from itself."""
        if isinstance(candidate, SetFlag):
            return self.sources.keys().isdisjoint(candidate.flags)
        above = (self.sources.get(own, ()) for own in sources_of(candidate) if self.sources)
        return candidate.column not in self.sources and not any(
            candidate.column in own for own in above
        )

    def _count_cost(self, tables: int) -> float:
        search = self.search
        enough = search.cost_of(SETTINGS.count_error * search.sample_rows, tables)
        return search.spend(min(search.share(SETTINGS.count_shares), enough))

    def _examined(self, candidate: Candidate) -> Rule | None:
        if isinstance(candidate, SetFlag):
            (_, one, several), noise = self.search.sample.flag_counts(
                candidate, self._count_cost(1)
            )
            most = (1 - SETTINGS.exact_share) * one + noise.threshold(SETTINGS.empty_z)
            return OneOf(candidate.flags) if several < most else None
        if isinstance(candidate, Grouping):
            return PerLabel(candidate.column, self._widest(candidate).groups.by)
        closeness = self._closeness(candidate)
        for _ in range(SETTINGS.max_refinements):
            if (
                closeness.hits >= SETTINGS.exact_share
                or (own := self._refined(candidate)) == candidate
            ):
                break
            candidate, closeness = own, self._closeness(own)
        return self._rule(candidate, closeness)

    def _widest(self, grouping: Grouping) -> Grouping:
        wider = islice(
            filter(self._is_open, wider_groupings(self.search, grouping)), SETTINGS.max_partners
        )
        bars = {own: bar_of(own, self.search, {}) + SETTINGS.constant_penalty for own in wider}
        if not bars:
            return grouping
        bars[grouping] = bar_of(grouping, self.search, {})
        return self._pick(bars, may_abstain=False) or grouping

    def _closeness(self, formula: Arithmetic) -> _Closeness:
        counts, sigma = self.search.sample.closeness(formula, self._count_cost(2))
        hits, misses, unsourced, near = counts.clip(0)
        rows = max(hits + misses, SETTINGS.clear_z * sigma)
        # With few misses, their points are mostly noise.
        each = near / max(misses, SETTINGS.clear_z * MAX_POINTS * sigma)
        return _Closeness(hits / rows, each, unsourced / (rows + unsourced))

    def _refined(self, formula: Arithmetic) -> Arithmetic:
        used, profiles = {formula.column, *sources_of(formula)}, self.search.profiles
        others = [own for own in profiles.values() if own.has_numbers and own.name not in used]
        term = SETTINGS.added_term_penalties[profiles[formula.column].scale.is_temporal]
        bars = {
            own: SETTINGS.term_penalty * (own != formula)
            + term * len(set(sources_of(own)) - used)
            + SETTINGS.digit_penalty * _digits(own.constant)
            for own in (formula, *refinements(formula, profiles[formula.column], others))
            if self._is_open(own)
        }
        return (self._pick(bars, may_abstain=False) if len(bars) > 1 else None) or formula

    def _rule(self, formula: Arithmetic, closeness: _Closeness) -> Rule | None:
        (hits, near, unsourced), target = closeness, self.search.profiles[formula.column]
        is_part = may_be_part(formula, self.search)
        least = SETTINGS.ratio_bar if is_part else SETTINGS.near_points[target.scale.is_date]
        is_near = (
            near >= least and hits < SETTINGS.exact_share and unsourced < SETTINGS.most_unsourced
        )
        if is_near and not (
            target.has_few_values or getattr(target.feature.column, "unique", None)
        ):
            is_ratio = formula.is_product and near < SETTINGS.rounding_points
            return Near(formula.column, text_of(formula), bool(is_ratio))
        # A share under one leaves room for exceptions, whose rate the fit then learns.
        share = min(float(hits), SETTINGS.exact_share)
        return (
            Computed(formula.column, text_of(formula), share)
            if hits >= SETTINGS.least_hits
            else None
        )


def _digits(number: float) -> int:
    return len(f"{number:.11e}".partition("e")[0].strip("-0."))


def add_sources(sources: dict[str, set[str]], written: Sequence[str], read: Sequence[str]) -> None:
    direct = set(read).difference(written)
    above = direct.union(*(sources.get(name, ()) for name in direct))
    for own in sources.values():
        own |= above if own.intersection(written) else set()
    sources.update((name, set(above)) for name in written)
