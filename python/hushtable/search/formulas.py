"""Chooses formulas, sets of flags and groupings one at a time, until none is worth its bar."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, groupby, islice
from typing import NamedTuple

import numpy as np

from hushtable._core import MAX_POINTS
from hushtable.base.arrays import Floats
from hushtable.features.candidates import FEW_GROUPS, LEVELS, Arithmetic, Candidate, Grouping
from hushtable.features.derived import SetFlag
from hushtable.features.derived.columns import unit_of
from hushtable.features.derived.flags import flag_codes
from hushtable.features.derived.per_label import MAX_GROUPS, Groups, levels_of
from hushtable.features.formula import parse
from hushtable.schema import Computed, Near, OneOf, PerLabel, Rule
from hushtable.search.candidates import formulas, refinements, text_of
from hushtable.search.context import Profile, Search
from hushtable.search.per_label import least_group_rows
from hushtable.search.settings import SETTINGS


class _Closeness(NamedTuple):
    hits: float  # as a share of the rows in which the formula and the column have values
    near: float  # points for each miss
    unsourced: float  # the share of the column's values for which the formula has none


@dataclass(eq=False)
class FormulaSearch:
    search: Search
    # The columns that each derived one is worked out from, directly or not.
    sources: dict[str, set[str]]
    # How much of each column's pattern is in its cycles, which it would lose by being derived.
    cyclic: Mapping[str, float]
    _columns: dict[Candidate, frozenset[str]] = field(default_factory=dict)

    def run(self) -> list[Rule]:
        """Groupings come last, since a formula says more about a column than a range does."""
        search = self.search
        numeric = [own for own in search.profiles.values() if own.has_numbers]
        listed = (own for own in formulas(numeric) if own.column in search.free)
        pool: list[Candidate] = [*self._flag_sets(), *self._groupings(numeric)]
        pool += dict.fromkeys(islice(listed, int(SETTINGS.work / search.sample_rows)))
        bars, found, failures = np.array(list(map(self._bar, pool))), list[Rule](), 0
        is_waiting = np.zeros(len(pool), bool)
        is_grouping = np.array([isinstance(own, Grouping) for own in pool], bool)
        is_open, has_waited = np.ones(len(pool), bool), False
        while failures < SETTINGS.max_failures and len(found) < SETTINGS.max_formulas:
            places = np.flatnonzero(is_open & ~is_waiting)
            is_affordable = search.spent < SETTINGS.max_share * search.budget
            place = self._pick([pool[p] for p in places], bars[places]) if is_affordable else -1
            if place < 0 and not is_waiting.any():
                break
            if place < 0 or (is_grouping[places[place]] and not has_waited):
                is_waiting, has_waited = is_grouping & (place >= 0), True
                continue
            is_open[places[place]] = False
            if rule := self._examined(pool[places[place]]):
                found.append(rule)
                add_sources(self.sources, rule.determined, rule.columns)
                is_open[is_open] = [self._is_open(own) for own in compress(pool, is_open)]
            failures += rule is None
        return found

    def _pick(self, pool: Sequence[Candidate], bars: Floats, may_abstain: bool = True) -> int:
        """-1 for none, and also where noise would drown any candidate."""
        search, (aim, hopeless) = self.search, SETTINGS.pick_points
        # The best of many scores that are all noise is about this much, over ε.
        noise = MAX_POINTS * (math.log(len(pool) + 1) + 2)
        enough = search.cost_of_epsilon(noise / search.sample_rows / aim)
        cost = min(search.share(SETTINGS.pick_shares), enough)
        noise /= search.epsilon(cost)
        if not pool or noise > hopeless * search.sample_rows:
            return -1
        shift = noise if may_abstain else -MAX_POINTS * search.sample_rows
        return search.sample.select_candidate(
            pool, bars * search.sample_rows + shift, search.spend(cost)
        )

    def _sources_of(self, candidate: Arithmetic | Grouping) -> frozenset[str]:
        if isinstance(candidate, Grouping):
            return frozenset(candidate.groups.by)
        if candidate not in self._columns:
            names = (name for text, _ in candidate.terms for name in parse(text).columns)
            self._columns[candidate] = frozenset(names)
        return self._columns[candidate]

    def _is_open(self, candidate: Candidate) -> bool:
        """Whether it would derive no column twice, and none from itself."""
        if isinstance(candidate, SetFlag):
            return self.sources.keys().isdisjoint(candidate.flags)
        return candidate.column not in self.sources and not any(
            candidate.column in self.sources.get(own, ()) for own in self._sources_of(candidate)
        )

    def _bar(self, candidate: Candidate) -> float:
        """The points for each row of the table that make it worth having."""
        if isinstance(candidate, SetFlag):
            return SETTINGS.flags_bar * MAX_POINTS
        target = self.search.profiles[candidate.column]
        if isinstance(candidate, Grouping):
            return self._grouping_bar(candidate, target)
        sources = [self.search.profiles[name] for name in self._sources_of(candidate)]
        penalty = SETTINGS.term_penalty * (len(sources) - 1)
        penalty += SETTINGS.term_penalty * 2 * (candidate.constant not in (0, candidate.is_product))
        if target.has_few_values:
            commonest = float(
                target.density.shares @ (target.density.shares / np.diff(target.density.edges))
            )
            return SETTINGS.few_values_bar * MAX_POINTS * (1 - commonest) * target.present + penalty
        bar = SETTINGS.date_bars[len(sources) > 1] if target.scale.is_date else SETTINGS.bar
        bar = SETTINGS.ratio_bar if self._may_be_part(candidate) else bar
        if len(sources) == 1:
            # Either could be derived from the other. Prefer the later, the less cyclic, and the one
            # that is more often missing.
            names, (source,) = list(self.search.profiles), sources
            penalty += SETTINGS.term_penalty * (names.index(source.name) > names.index(target.name))
            cyclic = self.cyclic.get(target.name, 0) - self.cyclic.get(source.name, 0)
            penalty += SETTINGS.term_penalty * 4 * (cyclic > 0.03)
        return (bar + penalty) * target.present

    def _may_be_part(self, formula: Arithmetic) -> bool:
        """A ratio to one column, which is always positive and clearly the larger. Two amounts of
        one size, such as two months' balances, are better left to the method."""
        name, *others = self._sources_of(formula)
        is_positive = self.search.profiles[name].middle[0] > 0
        return bool(
            formula.is_product
            and not others
            and is_positive
            and formula.constant < SETTINGS.largest_part
        )

    def _grouping_bar(self, grouping: Grouping, target: Profile) -> float:
        if grouping.groups.size <= FEW_GROUPS:
            counts = self.search.profiles[grouping.groups.by[0]].counts
            overlap = SETTINGS.few_groups_overlap * (1 - counts.max() / counts.sum())
            return float(MAX_POINTS * (1 - overlap) * target.present)
        cells = target.density.cells(np.floor(target.density.quantiles(1_024)), LEVELS[0])
        fullest = [np.bincount(cells * own // LEVELS[0]).max() / len(cells) for own in LEVELS]
        # A group's fullest cell also holds a few more rows than its share, by chance.
        each = self.search.sample_rows * target.present / grouping.groups.size
        chance = sum(min(own + 2.5 * (own / each) ** 0.5 + 1 / each, 1) for own in fullest)
        return float(chance * MAX_POINTS / len(LEVELS) + SETTINGS.grouping_bar) * target.present

    def _keys(self) -> Iterator[Groups]:
        """The columns most of whose rows are in groups that are large enough to learn about."""
        least = least_group_rows(self.search)
        for name, profile in self.search.profiles.items():
            codec = profile.feature.codec
            levels = levels_of(codec, SETTINGS.max_group_labels if not codec.bins else 64)
            if len(levels) < 2 or (codec.bins and unit_of(profile.scale) > 1):
                continue
            counts = profile.counts[: codec.other_class] / profile.counts.sum() * self.search.rows
            each = counts * min(1, len(counts) / len(levels))
            if counts[each > least].sum() > self.search.rows / 2:
                yield Groups((name,), (levels,))

    def _groupings(self, numeric: Sequence[Profile]) -> list[Grouping]:
        """Of columns with more values than a cross-table can hold."""
        # A range of the day could wrap around midnight.
        many = (
            own for own in numeric if own.bits > SETTINGS.grouping_bits and own.scale.kind != "time"
        )
        targets = [own.name for own in many if own.name in self.search.free]
        names = {name: place for place, name in enumerate(self.search.profiles)}
        pairs = [
            Grouping(name, own) for own in self._keys() for name in targets if name not in own.by
        ]
        pairs.sort(key=lambda own: abs(names[own.column] - names[own.groups.by[0]]))
        return pairs[: SETTINGS.max_groupings]

    def _flag_sets(self) -> list[SetFlag]:
        """Flags side by side, or named alike, whose shares add up to about one at most."""
        shares = {}
        for name, profile in self.search.profiles.items():
            if name in self.search.free and (codes := flag_codes(profile.feature.codec)):
                shares[name] = profile.counts[codes[1]] / profile.counts.sum()
        names, found = list(shares), []
        for start in range(len(names)):
            sums = np.cumsum([shares[name] for name in names[start:]])
            ends = np.flatnonzero(np.abs(sums - 1) < 0.08) + start + 1
            found += [tuple(names[start:end]) for end in ends[:4].tolist()]
        for _, alike in groupby(sorted(names, key=_stem), _stem):
            if sum(map(shares.__getitem__, own := tuple(alike))) < 1.08:
                found.append(own)
        return [SetFlag(own) for own in dict.fromkeys(found) if len(own) > 1]

    def _count_cost(self, tables: int) -> float:
        search = self.search
        enough = search.cost_of(SETTINGS.count_error * search.sample_rows, tables)
        return search.spend(min(search.share(SETTINGS.count_shares), enough))

    def _examined(self, candidate: Candidate) -> Rule | None:
        if isinstance(candidate, SetFlag):
            (_, one, several), noise = self.search.sample.flag_counts(
                candidate, self._count_cost(1)
            )
            is_exclusive = several < 0.02 * one + noise.threshold(SETTINGS.empty_z)
            return OneOf(candidate.flags) if is_exclusive else None
        if isinstance(candidate, Grouping):
            return PerLabel(candidate.column, self._widest(candidate).groups.by)
        target = self.search.profiles[candidate.column]
        closeness = self._closeness(candidate)
        for _ in range(SETTINGS.max_refinements):
            if closeness.hits >= SETTINGS.exact_share or (own := self._refined(candidate)) is None:
                break
            candidate, closeness = own, self._closeness(own)
        return _rule(candidate, target, closeness, self._may_be_part(candidate))

    def _widest(self, grouping: Grouping) -> Grouping:
        """With a second column of labels, if that bunches the values much more."""
        first, pool = grouping.groups, [grouping]
        if first.size <= FEW_GROUPS:
            return grouping
        seconds = (
            Groups((name,), (levels,))
            for name, own in self.search.profiles.items()
            if name not in (grouping.column, *first.by)
            and (levels := levels_of(own.feature.codec, 64))
        )
        for second in seconds:
            if (
                first.size
                < first.size * second.size
                <= min(MAX_GROUPS, self.search.sample_rows / 20)
            ):
                both = Groups(first.by + second.by, first.levels + second.levels)
                pool += [own for own in [Grouping(grouping.column, both)] if self._is_open(own)]
        pool = pool[: SETTINGS.max_partners]
        bars = np.array([self._bar(own) + 0.2 * (own is not grouping) for own in pool])
        return pool[max(self._pick(pool, bars, may_abstain=False), 0)] if pool[1:] else grouping

    def _closeness(self, formula: Arithmetic) -> _Closeness:
        counts, sigma = self.search.sample.closeness(formula, self._count_cost(2))
        hits, misses, unsourced, near = counts.clip(0)
        rows = max(hits + misses, SETTINGS.clear_z * sigma)
        # With few misses, their points are mostly noise.
        each = near / max(misses, 4 * MAX_POINTS * sigma)
        return _Closeness(hits / rows, each, unsourced / (rows + unsourced))

    def _refined(self, formula: Arithmetic) -> Arithmetic | None:
        used, profiles = {formula.column, *self._sources_of(formula)}, self.search.profiles
        others = [own for own in profiles.values() if own.has_numbers and own.name not in used]
        wider = refinements(formula, profiles[formula.column], others)
        pool = [
            formula,
            *(own for own in dict.fromkeys(wider) if own != formula and self._is_open(own)),
        ]
        if len(pool) == 1:
            return None
        term = SETTINGS.added_term_penalties[profiles[formula.column].scale.is_temporal]
        bars = np.array(
            [
                SETTINGS.term_penalty * (own is not formula)
                + term * len(self._sources_of(own) - used)
                + SETTINGS.digit_penalty * len(f"{own.constant:.11e}".split("e")[0].strip("-0."))
                for own in pool
            ]
        )
        place = self._pick(pool, bars, may_abstain=False)
        return pool[place] if place > 0 else None


def _rule(
    formula: Arithmetic, target: Profile, closeness: _Closeness, may_be_part: bool
) -> Rule | None:
    hits, near, unsourced = closeness
    least = SETTINGS.ratio_bar if may_be_part else SETTINGS.near_points[target.scale.is_date]
    is_near = near >= least and hits < SETTINGS.exact_share
    is_unique = getattr(target.feature.column, "unique", None)
    if is_near and unsourced < SETTINGS.most_unsourced and not (target.has_few_values or is_unique):
        # A product that is off by a rounding only has a gap, and otherwise a ratio.
        is_ratio = formula.is_product and near < 4
        return Near(formula.column, text_of(formula), bool(is_ratio))
    if hits >= SETTINGS.least_hits:
        return Computed(formula.column, text_of(formula), min(round(hits, 2), 0.99))
    return None


def _stem(name: str) -> str:
    """What comes before the first separator, as in "colour_red"."""
    return next(
        (name.split(sign)[0] for sign in "_=.: " if sign in name), name.rstrip("0123456789")
    )


def add_sources(sources: dict[str, set[str]], written: Sequence[str], read: Sequence[str]) -> None:
    direct = set(read).difference(written)
    above = direct.union(*(sources.get(name, ()) for name in direct))
    for own in sources.values():
        own |= above if own.intersection(written) else set()
    sources.update((name, set(above)) for name in written)
