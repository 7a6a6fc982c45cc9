"""Proposes regions that may hold no real row, from those that the fitted model seldom fills."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Booleans, Floats, Integers
from hushtable.features.candidates import SHARE_UNIT, Above, Block, CodePairs, Edge, Region
from hushtable.features.codec import Codec
from hushtable.features.derived.columns import Columns
from hushtable.features.selection import Selection
from hushtable.search.settings import SETTINGS

_MOST_CODES = 300  # of a column whose states are tried
_MOST_STATES = 12
_LABEL_LIKE = 12  # whole numbers with no more values are often codes, with no order
_STATE_SHARE = 0.12  # of the rows, for a number to be a state
_SIZE_TIERS = 3
_EDGE_PLACES = 256
_ORDER_ROWS = 4_000


@dataclass(frozen=True, eq=False)
class ProposedRegion:
    region: Region
    expected: float  # the share of the rows that it would hold if its columns were independent
    z: tuple[float, float]  # the least that this must come to, and the most that may be counted
    edge: Edge | None = None  # where it may go on, in the first column


def blocks(
    columns: Columns, pairs: Sequence[tuple[str, str]], least: float
) -> Iterator[ProposedRegion]:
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
        for pair, own in (((first, second), table), ((second, first), table.T)):
            yield from _blocks(columns, pair, own, least)
            yield from _fixed_pairs(columns, pair, own, least)


def _single_values(codec: Codec) -> Booleans:
    """Which codes stand for just one value."""
    is_single = np.arange(codec.size) < codec.other_class
    if codec.bins:
        is_single[: codec.bin_count] = codec.bins.hold_one_value()
    return is_single


def _fixed_pairs(
    columns: Columns, pair: tuple[str, str], table: Floats, least: float
) -> Iterator[ProposedRegion]:
    """All else than each value's usual partner, as a town's region. Small towns could not be tested
    one by one, so they are counted together."""
    (rows, strength), z = SETTINGS.fixed_pair, SETTINGS.region_z[0]
    shares, others, partners = table.sum(axis=1), table.sum(axis=0), table.argmax(axis=1)
    is_tested = _single_values(columns.codecs[pair[0]]) & (shares > rows * least)
    is_fixed = is_tested & _single_values(columns.codecs[pair[1]])[partners]
    is_fixed &= table.max(axis=1) > shares * (1 - strength * (1 - others[partners]))
    expected = shares[is_fixed] @ (1 - others[partners[is_fixed]])
    is_function = shares[is_fixed].sum() > (1 - strength) * shares[is_tested].sum()
    if is_function and len(set(partners[is_fixed])) > 1 and expected > least * z[0]:
        # A small value's partner may be wrong in the model, and must not sink the large ones.
        tiers = np.log2(shares / (rows * least), where=is_fixed, out=np.full(len(shares), -1.0))
        tiers = np.floor(tiers).clip(None, _SIZE_TIERS - 1)
        for tier in np.unique(tiers[is_fixed]):
            cells = (tiers == tier)[:, None] & np.not_equal.outer(partners, np.arange(len(others)))
            yield ProposedRegion(CodePairs(pair, cells), float(expected), z)


def states(codec: Codec, shares: Floats) -> tuple[Booleans, Booleans]:
    """Masks of codes: each state alone and all else; and whether it says that a cell is skipped."""
    is_state, is_skip = np.arange(codec.size) >= codec.bin_count, np.zeros(codec.size, bool)
    if codec.bins:
        lows, _ = codec.bins.extents()
        is_skip = is_state | np.isin(
            np.arange(codec.size), np.flatnonzero(lows == 0)[: codec.size > _LABEL_LIKE]
        )
        is_state[: codec.bin_count] = codec.bins.hold_one_value() & (
            (shares[: codec.bin_count] > _STATE_SHARE) | (codec.size <= _LABEL_LIKE)
        )
    is_skip[-1] |= codec.missing
    is_state[codec.other_class : codec.other_class + codec.other] = False
    codes = [own for own in np.argsort(-shares) if is_state[own]][:_MOST_STATES]
    masks = np.equal.outer(codes, np.arange(codec.size))
    return np.r_[~masks, masks], np.tile(is_skip[codes], 2)


def _blocks(
    columns: Columns, pair: tuple[str, str], table: Floats, least: float
) -> Iterator[ProposedRegion]:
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
            yield ProposedRegion(Block(pair, (own, selection)), shares[code] * rates[state], z)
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
                yield ProposedRegion(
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


def orders(columns: Columns, names: Sequence[str], least: float) -> Iterator[ProposedRegion]:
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
                    yield ProposedRegion(Above((first, second)), expected, SETTINGS.order_z)
