"""Exact scores of the structure that whole rows may have. Each says what one more row can do."""

from collections.abc import Mapping, Sequence

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Floats, Integers
from hushtable.features.candidates import (
    LEVELS,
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
from hushtable.features.derived.columns import Columns, unit_of
from hushtable.features.derived.per_label import Groups
from hushtable.features.formula import parse

MAX_POINTS = _core.MAX_POINTS
REGION_UNIT = 1 << 10

_Target = tuple[Floats, Floats, Floats, float, float]


class CandidateScores:
    """A row raises each score by 0 to `MAX_POINTS`, and lowers none."""

    def __init__(self, columns: Columns, densities: Mapping[str, Density]) -> None:
        self._columns, self._densities = columns, densities
        self._known: dict[Candidate, int] = {}
        self._cells: dict[str, Integers] = {}
        self._groups: dict[Groups, Integers] = {}

    def of(self, candidates: Sequence[Candidate]) -> Integers:
        new = [own for own in dict.fromkeys(candidates) if own not in self._known]
        formulas = [own for own in new if isinstance(own, Arithmetic)]
        with np.errstate(all="ignore"):
            targets = {name: self._target(name) for name in {own.column for own in formulas}}
            self._known.update(zip(formulas, self._points(formulas, targets), strict=True))
            for own in new:
                if isinstance(own, Grouping):
                    self._known[own] = self._bunching(own)
                elif isinstance(own, SetFlag):
                    self._known[own] = MAX_POINTS * self.flag_counts(own)[1]
        return np.array([self._known[own] for own in candidates], np.int64)

    def _target(self, name: str) -> _Target:
        """A hit earns less the commoner the value is, and a zero among many values nothing."""
        columns, scale = self._columns, self._columns.scale(name)
        values, tick = columns.numbers(name), (scale.step or 1) / unit_of(scale)
        shares = self._densities[name].at(columns.ticks(name))
        rewards = MAX_POINTS * (1 - np.nan_to_num(shares) * bool(scale.step))
        if not self._densities[name].has_few_values(scale):
            rewards[values == 0] = 0
        return values, shares / tick, rewards, tick * bool(scale.step), float(scale.kind == "time")

    def _points(self, formulas: Sequence[Arithmetic], targets: Mapping[str, _Target]) -> list[int]:
        """Argued in src/formulas.rs."""
        places = {name: place for place, name in enumerate(targets)}
        operands: dict[str, int] = {}
        parts = [
            (
                places[own.column],
                [(operands.setdefault(text, len(operands)), times) for text, times in own.terms],
                own.constant,
                own.is_product,
                own.is_floored,
            )
            for own in formulas
        ]
        values = [parse(text).evaluate(self._columns.numbers) for text in operands]
        scores: list[int] = _core.formula_scores(values, list(targets.values()), parts).tolist()
        return scores

    def _bunching(self, grouping: Grouping) -> int:
        """At each level, the rows in each group's fullest cell. A row adds to one cell a level.
        For telling the groups apart, the rows in each cell's fullest group."""
        (name, groups, tells_apart), finest = grouping, LEVELS[0]
        if name not in self._cells:
            self._cells[name] = self._densities[name].cells(self._columns.ticks(name), finest)
        if groups not in self._groups:
            self._groups[groups] = groups.of(self._columns) + 1
        cells = self._groups[groups] * (finest + 1) + self._cells[name]
        table = np.bincount(cells, minlength=(groups.size + 1) * (finest + 1))
        table, total = table.reshape(-1, finest + 1)[1:, :-1], 0
        if tells_apart:
            return MAX_POINTS * int(table.max(axis=0).sum())
        for level in LEVELS:
            table = table.reshape(len(table), level, -1).sum(axis=2)
            total += int(table.max(axis=1).sum())
        return total * (MAX_POINTS // len(LEVELS))

    def closeness(self, formula: Arithmetic) -> Integers:
        """Times `MAX_POINTS`, the rows that it hits, those that it misses, and those that have a
        value while it has none; then the points for near misses. A row adds `MAX_POINTS` to one
        of the first three, and at most as much to the last."""
        with np.errstate(all="ignore"):
            values, densities, _, step, period = self._target(formula.column)
            always, never = np.full(len(values), MAX_POINTS, float), np.full(len(values), np.nan)
            hits, near = (
                self._points(
                    [formula], {formula.column: (values, nearness, rewards, step, period)}
                )[0]
                for nearness, rewards in ((never, always), (densities, never))
            )
            lacks = [np.isnan(parse(t).evaluate(self._columns.numbers)) for t, _ in formula.terms]
        rows = np.bincount(np.any(lacks, axis=0)[~np.isnan(values)], minlength=2) * MAX_POINTS
        return np.array([hits, rows[0] - hits, rows[1], near])

    def flag_counts(self, flags: SetFlag) -> list[int]:
        """The rows with none of them set, with one, and with several."""
        counts = np.bincount(flags.are(self._columns, 1).sum(axis=0).clip(0, 2), minlength=3)
        return list(map(int, counts))


def phase_distances(tests: Sequence[PhaseTest], columns: Columns) -> Integers:
    """For each test, the most rows that would have to move for the phases to have their public
    shares within each code of a partner, less the partner's allowance.

    A row adds one to a count, and shares that sum to at most one to the expected counts. So half
    the sum of the differences moves by at most one, and so does the largest such half.
    """
    distances = []
    for test in tests:
        phases, size, own = test.phase.phases(columns) + 1, len(test.shares) + 1, []
        for partner, allowance in zip(test.partners, test.allowances, strict=True):
            merge = np.zeros(1, int) if partner is None else partner[1].astype(int)
            codes = 0 if partner is None else merge[columns.drawn[partner[0]].codes]
            table = np.bincount(codes * size + phases, minlength=size * (merge.max() + 1))
            table = table.reshape(-1, size)[:, 1:]
            differences = table * SHARE_UNIT - np.outer(table.sum(axis=1), test.shares)
            own.append(np.abs(differences).sum() // (2 * SHARE_UNIT) - allowance)
        distances.append(max(own))
    return np.array(distances, np.int64)


def region_counts(regions: Sequence[Region], power: int, columns: Columns) -> Integers:
    """The rows in each region, in `REGION_UNIT`s. A row that is in m regions adds a unit over the
    m-th root of `power` to each, rounded down, so all that it adds has a norm of at most a unit."""
    members = [np.flatnonzero(region.contains(columns)) for region in regions]
    overlaps = np.bincount(np.concatenate(members), minlength=len(columns))
    squares = REGION_UNIT**power // np.arange(len(regions) + 1).clip(1)
    weights = np.floor(squares ** (1 / power)).astype(np.int64)
    return np.array([weights[overlaps[rows]].sum() for rows in members])


def edge_scores(edge: Edge, columns: Columns) -> Integers:
    """For each place, in `SHARE_UNIT`s. A row adds one amount to the places that have it on their
    empty side and nothing to the others, so the changes span at most one unit."""
    ticks, is_met = columns.ticks(edge.column), edge.selection.holds(columns.drawn[edge.other])
    places = _core.search_sorted(edge.ticks, ticks[~np.isnan(ticks)])
    table = np.bincount(2 * places + is_met[~np.isnan(ticks)], minlength=2 * len(edge.ticks) + 2)
    amounts = table.reshape(-1, 2) @ [min(max(edge.reward, 0), SHARE_UNIT), -SHARE_UNIT]
    below = amounts.cumsum()[:-1]
    return np.asarray(below if edge.is_empty_below else amounts.sum() - below)


def group_cells(
    grouping: Grouping, centres: Floats | None, edges: Floats, columns: Columns
) -> Integers:
    """For each group, its rows between `edges`: by their ticks, or their distance from a centre.
    A row is in one cell of one group."""
    ticks, groups = columns.ticks(grouping.column), grouping.groups.of(columns)
    amounts = ticks if centres is None else np.abs(ticks - centres[groups])
    is_used, size = (groups >= 0) & ~np.isnan(amounts), len(edges) + 1
    cells = groups[is_used] * size + _core.search_sorted(edges, amounts[is_used])
    return np.bincount(cells, minlength=grouping.groups.size * size).reshape(-1, size)
