"""Proposes regions that may hold no real row, from those that the fitted model seldom fills."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Booleans, Floats, Integers
from hushtable.features.candidates import SHARE_UNIT, Above, Block, Edge, Region
from hushtable.features.codec import Codec
from hushtable.features.derived.columns import Columns
from hushtable.features.selection import Selection
from hushtable.search.settings import SETTINGS

_MOST_CODES = 300  # of a column whose states are tried
_MOST_STATES = 12
_LABEL_LIKE = 12  # whole numbers with no more values are often codes, with no order
_STATE_SHARE = 0.12  # of the rows, for a number to be a state
_EDGE_PLACES = 256
_ORDER_ROWS = 4_000


@dataclass(frozen=True, eq=False)
class Proposal:
    region: Region
    expected: float  # the share of the rows that it would hold if its columns were independent
    z: tuple[float, float]  # the least that this must come to, and the most that may be counted
    edge: Edge | None = None  # where it may go on, in the first column


def blocks(columns: Columns, pairs: Sequence[tuple[str, str]], least: float) -> Iterator[Proposal]:
    """Skip patterns and fixed pairs: some codes of one column with, or without, a state of another.
    `least` is the share of the rows that is one deviation of the noise."""
    if not pairs:
        return
    names = list({name: None for pair in pairs for name in pair})
    codes = np.array([columns.drawn[name].codes for name in names])
    sizes, marginals = (
        [columns.codecs[name].size for name in names],
        [list(map(names.index, own)) for own in pairs],
    )
    counts, start = _core.count(codes, sizes, marginals) / len(columns), 0
    for (first, second), (a, b) in zip(pairs, marginals, strict=True):
        table = counts[start : (start := start + sizes[a] * sizes[b])].reshape(sizes[a], -1)
        yield from _blocks(columns, (first, second), table, least)
        yield from _blocks(columns, (second, first), table.T, least)


def states(codec: Codec, shares: Floats) -> tuple[Booleans, Booleans]:
    """Masks of codes: each state alone and all else; and whether it says that a cell is skipped."""
    is_state, is_skip = np.arange(codec.size) >= codec.bin_count, np.zeros(codec.size, bool)
    if codec.bins:
        lows, ends = codec.bins.extents()
        is_skip = is_state | np.isin(
            np.arange(codec.size), np.flatnonzero(lows == 0)[: codec.size > _LABEL_LIKE]
        )
        is_state[: codec.bin_count] = (ends <= codec.bins.scale.after(lows)) & (
            (shares[: codec.bin_count] > _STATE_SHARE) | (codec.size <= _LABEL_LIKE)
        )
    is_skip[-1] |= codec.missing
    is_state[codec.other_class : codec.other_class + codec.other] = False
    codes = [own for own in np.argsort(-shares) if is_state[own]][:_MOST_STATES]
    masks = np.equal.outer(codes, np.arange(codec.size))
    return np.r_[~masks, masks], np.tile(is_skip[codes], 2)


def _blocks(
    columns: Columns, pair: tuple[str, str], table: Floats, least: float
) -> Iterator[Proposal]:
    codec, other = (columns.codecs[name] for name in pair)
    if other.size > _MOST_CODES:
        return
    masks, are_skips = states(other, table.sum(axis=0))
    shares, inside = table.sum(axis=1), table @ masks.T
    rates = inside.sum(axis=0)
    is_low = inside < SETTINGS.low_rate * np.outer(shares, rates)
    ordered = codec.bin_count * bool(
        codec.bins and not (codec.bins.are_points and codec.bin_count <= _LABEL_LIKE)
    )
    is_fixed = np.zeros(codec.size, bool)
    for state in np.flatnonzero((shares @ is_low) * rates > least * SETTINGS.region_z[1][0]):
        z, selection = (
            SETTINGS.region_z[int(are_skips[state])],
            Selection.of_codes(other, masks[state]),
        )
        is_enough = is_low[:, state] & (shares * rates[state] > least * z[0]) & ~is_fixed
        for code in np.flatnonzero(is_enough[ordered:]) + ordered:
            is_fixed[code] = state < len(masks) // 2
            own = Selection.of_codes(codec, np.arange(codec.size) == code)
            yield Proposal(Block(pair, (own, selection)), shares[code] * rates[state], z)
        for is_below in (True, False) if ordered > 2 else ():
            found = _end(shares[:ordered], inside[:ordered, state], is_below)
            if found and shares[found[0]].sum() * rates[state] > least * z[0]:
                core, zone, rate = found
                own = Selection.of_codes(codec, np.isin(np.arange(codec.size), core))
                edge = Edge(
                    pair[0],
                    _places(codec, zone),
                    is_below,
                    pair[1],
                    selection,
                    int(rate / 2 * SHARE_UNIT),
                )
                yield Proposal(
                    Block(pair, (own, selection)), shares[core].sum() * rates[state], z, edge
                )


def _end(shares: Floats, inside: Floats, is_below: bool) -> tuple[Integers, Integers, float] | None:
    """Bins at one end that the state avoids, the bins where that may stop, and its rate there.
    A rate that fades out gives none: the rows past its end are rare, and not impossible."""
    order = np.arange(len(shares))[:: 1 if is_below else -1]
    shares, inside = shares[order], inside[order]
    gains = np.cumsum(SETTINGS.low_rate * inside.sum() / max(shares.sum(), 1e-12) * shares - inside)
    if gains[last := int(gains.argmax())] <= 0 or last + 1 == len(shares):
        return None
    beyond = inside[last + 1 :].sum() / max(shares[last + 1 :].sum(), 1e-12)
    rate = (inside / shares.clip(1e-12))[last + 1 : last + 3].max()
    if rate < SETTINGS.sharp_rate * beyond:
        return None
    return order[: max(last, 1)], order[max(last, 1) : last + 3], float(rate)


def _places(codec: Codec, zone: Integers) -> Floats:
    assert codec.bins is not None
    start, end = codec.bins.borders[[zone.min(), zone.max() + 1]]
    places = np.linspace(start, end, _EDGE_PLACES)
    return np.unique(np.round(places) if codec.bins.scale.step else places)


def orders(columns: Columns, names: Sequence[str], least: float) -> Iterator[Proposal]:
    """Pairs in which one column is seldom above the other, though their ranges overlap."""
    some = columns.take(slice(_ORDER_ROWS))
    values: Mapping[str, Floats] = {name: some.numbers(name) for name in names}
    shuffled = {name: np.roll(own, 1) for name, own in values.items()}
    for a, b in islice(combinations(names, 2), 10 * SETTINGS.region_pairs):
        one, other = columns.scale(a), columns.scale(b)
        if (one.is_date, one.kind == "time", one.zone) != (
            other.is_date,
            other.kind == "time",
            other.zone,
        ):
            continue
        for first, second in ((a, b), (b, a)):
            broken = np.count_nonzero(values[first] > values[second]) / len(some)
            if SETTINGS.least_order_rows < broken < SETTINGS.max_redrawn:
                expected = np.count_nonzero(values[first] > shuffled[second]) / len(some)
                if broken < 2 * SETTINGS.low_rate * expected and expected > max(
                    least * SETTINGS.order_z[0], SETTINGS.least_overlap
                ):
                    yield Proposal(Above((first, second)), expected, SETTINGS.order_z)
