"""Finds each group's centre and spread, as medians."""

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.features.candidates import Grouping
from hushtable.features.derived import LabelPlace, LabelValue
from hushtable.features.derived.per_label import MAX_GROUPS, Groups, levels_of
from hushtable.schema import PerLabel
from hushtable.search.context import Profile, Search
from hushtable.search.settings import SETTINGS

_SPREAD_STEPS = 2.0 ** -np.arange(0, 30, 0.5)[::-1]  # as shares of the column's range


def least_group_rows(search: Search) -> float:
    """For a group to get a median, at the highest cost."""
    return _log_odds() / search.epsilon(search.budget * SETTINGS.median_shares[1])


def _log_odds() -> float:
    """What a group's rows times ε must come to."""
    return float(2 * np.log(SETTINGS.empty_odds * SETTINGS.max_places / 4))


def _small_group(search: Search, rule: PerLabel) -> float:
    """The size of the groups that are worth paying for, taking their columns as independent."""
    sizes = np.array([search.rows])
    for profile in map(search.profiles.__getitem__, rule.by):
        codec = profile.feature.codec
        shares = profile.counts[: codec.other_class] / profile.counts.sum()
        parts = -(-len(levels_of(codec)) // len(shares))
        sizes = np.sort(np.outer(sizes, np.repeat(shares / parts, parts)).ravel())
    return float(sizes[np.searchsorted(sizes.cumsum(), SETTINGS.left_out_rows * sizes.sum())])


def per_label(search: Search, rule: PerLabel, rules: int) -> LabelPlace | LabelValue | None:
    """None if no group has enough rows. This many such `rules` share the budget."""
    target = search.profiles[rule.column]
    levels = tuple(levels_of(search.profiles[name].feature.codec) for name in rule.by)
    if not (target.has_numbers and 0 < np.prod([len(own) for own in levels]) <= MAX_GROUPS):
        return None
    grouping, rows = Grouping(rule.column, Groups(rule.by, levels)), search.whole_rows(rule.columns)
    enough = search.cost_of_epsilon(
        SETTINGS.median_margin * _log_odds() / _small_group(search, rule)
    )
    cost = float(np.clip(enough / search.budget, *SETTINGS.median_shares)) * search.budget
    cost = min(cost, search.allowance / 3 / rules)

    edges, is_whole = _places(target, grouping.groups.size), bool(target.scale.step)
    cells = rows.select_medians(
        grouping, None, edges[1:-1], SETTINGS.empty_odds, search.spend(cost)
    )
    if (cells < 0).all():
        return None
    middles = (edges[:-1] + target.scale.before(edges[1:])) / 2
    centres = np.where(cells < 0, np.nan, (np.floor(middles) if is_whole else middles)[cells])

    steps = (edges[-1] - edges[0]) * _SPREAD_STEPS
    steps = np.unique(np.ceil(steps)) if is_whole else steps
    cells = rows.select_medians(
        grouping, centres, steps, SETTINGS.empty_odds, search.spend(cost / 2)
    )
    if not (is_known := (cells >= 0) & ~np.isnan(centres)).any():
        return None
    listed = tuple(None if np.isnan(own) else own for own in centres.tolist())
    if (cells[is_known] == 0).mean() >= SETTINGS.fixed_share:
        return LabelValue(rule.column, grouping.groups, listed)
    # A cell's number is that of the step above it. A spread cannot be zero.
    spreads = steps[
        np.where(is_known, cells - 1, np.median(cells[is_known]) - 1).clip(0).astype(int)
    ]
    return LabelPlace(rule.column, grouping.groups, listed, tuple(spreads.tolist()))


def _places(target: Profile, groups: int) -> Floats:
    """Edges: every tick if there is room, and otherwise the pieces, each cut by its rows."""
    edges, room = target.density.edges, min(SETTINGS.grid_cells // groups, SETTINGS.max_places)
    if target.scale.step and edges[-1] - edges[0] <= room:
        return np.arange(edges[0], edges[-1] + 1)
    inner = target.density.quantiles(room // 4)
    return np.union1d(edges, np.floor(inner) if target.scale.step else inner)
