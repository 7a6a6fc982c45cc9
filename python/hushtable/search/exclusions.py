"""The search after a fit: counts the proposed regions, and makes a rule of each that is empty."""

from collections.abc import Sequence
from itertools import chain, combinations
from typing import Any

import numpy as np

from hushtable.base.progress import announce
from hushtable.columns.conditions import Range
from hushtable.features.candidates import SHARE_UNIT, Above, Block, CodePairs, Region
from hushtable.features.derived import LabelValue
from hushtable.features.derived.columns import Columns
from hushtable.features.selection import Selection
from hushtable.privacy import RowCurator
from hushtable.release.table_model import TableModel
from hushtable.schema import Forbidden, Ordered, Rule
from hushtable.search.completion import affordable_rows, replaced_columns
from hushtable.search.context import Search
from hushtable.search.regions import ProposedRegion, blocks, orders, states
from hushtable.search.settings import SETTINGS

_FIRST_LOOK = 0.25  # of the cost of counting
_EDGE_EVIDENCE = 5  # the log-odds, for the true edge against the next place, that are aimed at


def reserve(search: Search) -> float:
    """What to keep back from the method. Nothing, if no region could stand out of the noise."""
    enough = search.cost_of(max(search.rows * 2e-4, 0.5))
    cost, profiles = min(search.share(SETTINGS.region_shares), enough), search.profiles.values()
    if not any(
        len(states(own.feature.codec, own.counts / own.counts.sum())[0]) for own in profiles
    ):
        cost *= SETTINGS.order_share
    least = SETTINGS.order_z[0] * search.curator.noise_scale(cost).sigma
    is_hopeful = search.rows / 2 > least and len(profiles) > 1
    return search.spend(cost * (1 + SETTINGS.edge_share) * is_hopeful)


def find_exclusions(search: Search, model: TableModel, cost: float) -> list[Rule]:
    announce("Looking for impossible combinations")
    drawn = model.draw(
        affordable_rows(SETTINGS.region_rows[0], model), search.rng, {}, {}, is_balanced=False
    )
    columns = model.derivation.columns(dict(enumerate(drawn)))
    counting = cost / (1 + SETTINGS.edge_share)
    least = search.curator.noise_scale(counting).sigma / search.rows
    numeric = [
        name for name, own in search.profiles.items() if own.has_numbers and len(own.counts) > 2
    ]
    proposals = [*blocks(columns, _pairs(search, model), least), *orders(columns, numeric, least)]
    proposals = _without_repeats(proposals, columns)
    if not proposals:
        return []

    # The first look clears away the regions that hold rows, which would hide each other.
    most = min(search.rows, SETTINGS.region_rows[1])
    rows = search.whole_rows(_names(proposals), most if most < search.rows else None)
    counts, noise = rows.region_counts([own.region for own in proposals], counting * _FIRST_LOOK)
    proposals = [
        p for p, n in zip(proposals, counts, strict=True) if n < noise.threshold(SETTINGS.screen_z)
    ]
    if not (proposals := _needed(proposals, columns, model)):
        return []
    strips = _strips(search, rows, proposals, cost - counting)
    regions = [*(own.region for own in proposals), *strips.values()]
    counts, noise = search.whole_rows(_names(proposals)).region_counts(
        regions, counting * (1 - _FIRST_LOOK)
    )
    counted, empty = dict(zip(regions, counts, strict=True)), []
    for own in proposals:
        if counted[own.region] < noise.threshold(own.z[1]):
            empty.append(own.region)
            if own in strips and counted[strips[own]] < noise.threshold(own.z[1]):
                empty.append(strips[own])
    return _rules([part for own in empty for part in _parts(own, columns)])


def _names(proposals: Sequence[ProposedRegion]) -> list[str]:
    return list({name: None for own in proposals for name in own.region.columns})


def _pairs(search: Search, model: TableModel) -> list[tuple[str, str]]:
    """The model has strong links only where it measured them, or derives a column."""
    pairs = {
        (model.names[a], model.names[b]): None
        for measured in model.measurements
        for a, b in combinations(sorted(measured.columns), 2)
    }
    for name in sorted(replaced_columns(model.features)):
        pairs.update(
            {(name, other): None for other in search.profiles if (other, name) not in pairs}
        )
    tied = [
        set(step.columns)
        for step in model.derivation.steps.values()
        if isinstance(step, LabelValue)
    ]
    return [
        (a, b)
        for a, b in pairs
        if a != b
        and not any(own >= {a, b} for own in tied)
        and {a, b} <= search.profiles.keys()
        and len(search.profiles[a].counts) * len(search.profiles[b].counts) < 1 << 18
    ][: SETTINGS.region_pairs]


def _without_repeats(proposals: list[ProposedRegion], columns: Columns) -> list[ProposedRegion]:
    """The largest first, without those that lie within an earlier one on the same columns."""
    kept: dict[frozenset[str], list[ProposedRegion]] = {}
    for own in sorted(proposals, key=lambda own: (own.z[0], -own.expected)):
        alike = kept.setdefault(frozenset(own.region.columns), [])
        if not _is_within(own.region, [other.region for other in alike]):
            alike.append(own)
    largest = sorted(chain(*kept.values()), key=lambda own: -own.expected)
    return largest[: SETTINGS.max_regions]


def _is_within(region: Region, others: Sequence[Region]) -> bool:
    if isinstance(region, Above):
        return False
    left = region.cells.copy()
    for other in (own for own in others if not isinstance(own, Above)):
        left &= ~(other.cells if other.columns == region.columns else other.cells.T)
    return not left.any()


def _strips(
    search: Search, rows: RowCurator, proposals: Sequence[ProposedRegion], cost: float
) -> dict[ProposedRegion, Block]:
    """Beside a region that ends in a column of numbers, the part up to its exact edge."""
    strips: dict[ProposedRegion, Block] = {}
    known: dict[tuple[str, str], float] = {}
    edged = [(own, own.edge) for own in proposals if own.edge is not None]
    for own, edge in edged:
        assert isinstance(own.region, Block)
        # The two sides of a skip pattern meet at one edge.
        if not edge.ticks[0] <= (place := known.get(own.region.columns, np.nan)) <= edge.ticks[-1]:
            shares = np.interp(
                edge.ticks[[0, -1]], *search.profiles[edge.column].density.cumulative
            )
            gain = np.ptp(shares) / len(edge.ticks) * edge.reward / SHARE_UNIT
            gain *= min(search.rows, SETTINGS.region_rows[1])
            price = min(
                search.cost_of_epsilon(_EDGE_EVIDENCE / max(gain, 1e-9)),
                search.budget * SETTINGS.pick_shares[0],
            )
            if price > 3 * cost:
                continue
            cost -= (price := min(price, cost))
            place = known[own.region.columns] = rows.select_edge(edge, price)
        span = (edge.ticks[0], place) if edge.is_empty_below else (place, edge.ticks[-1])
        if span[0] < span[1]:
            strip = Selection(own.region.selections[0].codec, [span], [])
            strips[own] = Block(own.region.columns, (strip, edge.selection))
    return strips


def _needed(
    proposals: Sequence[ProposedRegion], columns: Columns, model: TableModel
) -> list[ProposedRegion]:
    """Without those that the rest imply, as far as the model's rows show. And only as many as
    leave most of those rows standing: past that, they would reshape the model."""
    is_redrawn, kept = np.zeros(len(columns), bool), list[ProposedRegion]()
    linked: dict[str, set[str]] = {}

    def link(names: Sequence[str]) -> None:
        together = set(names).union(*(linked.get(name, ()) for name in names))
        linked.update(dict.fromkeys(together, together))

    for step in model.derivation.steps.values():
        link(step.columns)
    for own in proposals:
        more, (a, b) = is_redrawn | own.region.contains(columns), own.region.columns
        is_direct = any(other.region.columns in ((a, b), (b, a)) for other in kept)
        is_new = np.count_nonzero(more) > np.count_nonzero(is_redrawn) + SETTINGS.stray_rows
        is_needed = is_new or is_direct or b not in linked.get(a, ())
        if is_needed and more.mean() <= SETTINGS.max_redrawn:
            is_redrawn = more
            link((a, b))
            kept.append(own)
    return kept


def _parts(region: Region, columns: Columns) -> list[Region]:
    """Pairs of codes as blocks, which a rule can state."""
    if not isinstance(region, CodePairs):
        return [region]
    first, second = (columns.codecs[name] for name in region.columns)
    masks, owners = np.unique(region.cells, axis=0, return_inverse=True)
    return [
        Block(
            region.columns,
            (Selection.of_codes(first, owners.ravel() == place), Selection.of_codes(second, mask)),
        )
        for place, mask in enumerate(masks)
        if mask.any()
    ]


def _rules(regions: Sequence[Region]) -> list[Rule]:
    """One for all the blocks that have the same condition on their second column."""
    rules: list[Rule] = [Ordered(*own.columns) for own in regions if isinstance(own, Above)]
    firsts: dict[tuple[tuple[str, str], Selection], list[Selection]] = {}
    for block in (own for own in regions if isinstance(own, Block)):
        firsts.setdefault((block.columns, block.selections[1]), []).append(block.selections[0])
    for ((first, second), selection), parts in firsts.items():
        spans, words = (
            [x for own in parts for x in getattr(own, kind)] for kind in ("spans", "words")
        )
        joined = Selection(parts[0].codec, spans, words)
        rules.append(Forbidden({first: _condition(joined), second: _condition(selection)}))
    return rules


def _condition(selection: Selection) -> list[Any]:
    """As a user would write it. A range that reaches the column's end is left open."""
    codec, options = selection.codec, []
    if bins := codec.bins:
        ends, counts = np.unique(selection.spans, return_counts=True)
        for start, end in ends[counts == 1].reshape(-1, 2):
            low, high = bins.scale.shown(np.array([start, bins.scale.before(end)]))
            is_first, is_last = start <= bins.edges[0], end >= bins.edges[-1]
            # A range needs one end.
            span = Range(None if is_first and not is_last else low, None if is_last else high)
            options.append(low if low == high else span)
    names = codec.names()[codec.bin_count :]
    return [*options, *(names[word] for word in sorted(selection.words))]
