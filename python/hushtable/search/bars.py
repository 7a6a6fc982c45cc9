"""The points that a candidate must earn, for each row of the table, to be worth having."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from hushtable._core import MAX_POINTS
from hushtable.features.candidates import LEVELS, Arithmetic, Candidate, Grouping
from hushtable.features.derived import SetFlag
from hushtable.features.formula import parse
from hushtable.search.context import Profile, Search
from hushtable.search.settings import SETTINGS


@lru_cache(1 << 15)
def sources_of(candidate: Arithmetic | Grouping) -> tuple[str, ...]:
    if isinstance(candidate, Grouping):
        return candidate.groups.by
    return tuple({name: None for text, _ in candidate.terms for name in parse(text).columns})


def bar_of(candidate: Candidate, search: Search, cyclic: Mapping[str, float]) -> float:
    """`cyclic` is how much of each column's pattern is in cycles, which it loses if derived."""
    if isinstance(candidate, SetFlag):
        return SETTINGS.flags_bar * MAX_POINTS
    target = search.profiles[candidate.column]
    if isinstance(candidate, Grouping):
        return _grouping_bar(candidate, target, search) * target.present
    source, *others = sources_of(candidate)
    penalty = SETTINGS.term_penalty * len(others)
    penalty += SETTINGS.constant_penalty * (candidate.constant not in (0, candidate.is_product))
    if target.has_few_values:
        shares, widths = target.density.shares, np.diff(target.density.edges)
        most = MAX_POINTS * (1 - float(shares @ (shares / widths)))
        return SETTINGS.few_values_bar * most * target.present + penalty
    bar = SETTINGS.date_bars[bool(others)] if target.scale.is_date else SETTINGS.bar
    if not others:
        # Either could be derived from the other. Prefer the later one, and the less cyclic.
        names, (least, amount) = list(search.profiles), SETTINGS.cycle_penalty
        penalty += SETTINGS.term_penalty * (names.index(source) > names.index(target.name))
        penalty += amount * (cyclic.get(target.name, 0) - cyclic.get(source, 0) > least)
    return (
        (SETTINGS.ratio_bar if may_be_part(candidate, search) else bar) + penalty
    ) * target.present


def may_be_part(formula: Arithmetic, search: Search) -> bool:
    """A ratio to one column, which is always positive and clearly the larger. Two amounts of one
    size, such as two months' balances, are better left to the method."""
    whole, *others = sources_of(formula)
    is_ratio = formula.is_product and not others and formula.constant < SETTINGS.largest_part
    return is_ratio and search.profiles[whole].middle[0] > 0


def _grouping_bar(grouping: Grouping, target: Profile, search: Search) -> float:
    if grouping.tells_apart:
        counts = search.profiles[grouping.groups.by[0]].counts
        overlap = SETTINGS.few_groups_overlap * (1 - counts.max() / counts.sum())
        return float(MAX_POINTS * (1 - overlap))
    cells = target.density.cells(np.floor(target.density.quantiles(4 * LEVELS[0])), LEVELS[0])
    fullest = [np.bincount(cells * own // LEVELS[0]).max() / len(cells) for own in LEVELS]
    # By chance, a group's fullest cell holds a few deviations more than its share, and a row.
    each = search.sample_rows * target.present / grouping.groups.size
    chance = sum(min(own + 2.5 * (own / each) ** 0.5 + 1 / each, 1) for own in fullest)
    return float(chance * MAX_POINTS / len(LEVELS) + SETTINGS.grouping_bar)
