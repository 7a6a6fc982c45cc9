"""A weighted set of networks over the same columns, which is what every method produces."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Booleans, Codes, Floats, Integers, Marginal
from hushtable.errors import LimitError, OptionError

_NO_PATTERN = np.zeros((0, 1), np.uint16)
_PATTERN_CELLS = 1 << 23
_MOST_CELLS = 1 << 26
# Balancing costs about rows × tables × codes. Past this, rows are so many that it gains little.
_BALANCE_WORK = 2e9
_BALANCED_ROWS = 500_000
_TABLE_RANGE = (12, 80)
_MOST_SHARES = 16
_CELLS_PER_TABLE = 1_000
_SMALL_SPLIT = 1 << 18
_LEAST_SHARE = 1e-15

_Tables = list[tuple[list[int], Floats]]


class Split(NamedTuple):
    """For each of a column's new codes, the old code that it is a part of, and its weight there."""

    owners: Codes
    weights: Floats


@dataclass(frozen=True, eq=False)
class Blend:
    weights: tuple[float, ...]
    networks: tuple[_core.Network, ...]
    width: int  # a network's later columns are hidden
    families: tuple[Marginal, ...] = ()  # each column after its parents, for showing the structure

    @classmethod
    def of(cls, network: _core.Network) -> "Blend":
        families = tuple(tuple(family) for family, _ in network.tables())
        return cls((1.0,), (network,), len(network.sizes), families)

    @property
    def sizes(self) -> list[int]:
        return self.networks[0].sizes[: self.width]

    def _rebuilt(self, edit: Callable[[list[int], _Tables], _Tables]) -> "Blend":
        """`edit` returns a network's new tables, and changes its sizes to match."""
        networks = []
        for network in self.networks:
            tables = edit(sizes := network.sizes, network.tables())
            networks.append(_core.Network(sizes, tables))
        return replace(self, networks=tuple(networks))

    def split(self, splits: Mapping[int, Split]) -> "Blend":
        """Give some columns new codes."""

        def edit(sizes: list[int], tables: _Tables) -> _Tables:
            for column, split in splits.items():
                tables = _split(sizes, tables, column, split)
            return tables

        return self._rebuilt(edit) if splits else self

    def smoothed(self) -> "Blend":
        """With no row impossible."""
        return self._rebuilt(lambda _, tables: [(f, table + _LEAST_SHARE) for f, table in tables])

    def detached(self, columns: Collection[int]) -> "Blend":
        """With these columns drawn each on its own."""
        alone = {column: ([column], self.marginal([column])) for column in columns}
        return self._rebuilt(lambda _, tables: [alone.get(own[0][-1], own) for own in tables])

    def with_flags(self, flags: Sequence[tuple[Marginal, Booleans]]) -> "Blend":
        """With a column of 0 or 1 for each flag, looked up in a table over earlier columns."""
        added = [
            ([*parents, column], np.stack([~table, table], axis=-1).astype(float).ravel())
            for column, (parents, table) in enumerate(flags, self.width)
        ]

        def edit(sizes: list[int], tables: _Tables) -> _Tables:
            sizes[self.width : self.width] = [2] * len(flags)
            moved = [([c + len(flags) * (c >= self.width) for c in f], own) for f, own in tables]
            return moved + added

        return replace(self._rebuilt(edit), width=self.width + len(flags))

    def marginal(self, columns: Sequence[int]) -> Floats:
        shares: Floats = np.einsum(
            "i,ij", self.weights, [network.marginal(columns) for network in self.networks]
        )
        return shares

    def chance(self, chances: Mapping[int, Floats]) -> float:
        """The probability that a row meets a condition on each of some columns."""
        return float(self._conditioned([], _NO_PATTERN, chances, _MOST_CELLS)[1].sum())

    def chances_given(self, fixed: Mapping[int, Codes], chances: Mapping[int, Floats]) -> Floats:
        """As `chance`, for each row, given its codes in other columns."""
        patterns, numbers = _patterns(np.array(list(fixed.values()), np.uint16))
        meeting, any_row = (
            np.concatenate([j.sum(axis=1) for *_, j in self._in_batches([*fixed], patterns, own)])
            for own in (chances, {})
        )
        return np.asarray(meeting / np.maximum(any_row, 1e-300))[numbers]

    def _conditioned(
        self, columns: list[int], patterns: Codes, chances: Mapping[int, Floats], max_cells: int
    ) -> tuple[list[_core.Network], Floats]:
        weights = [(column, own.tolist()) for column, own in chances.items()]
        found = [
            network.condition(columns, patterns, weights, max_cells) for network in self.networks
        ]
        joint = np.array([probabilities for _, probabilities in found]).T * self.weights
        return [network for network, _ in found], joint

    def _in_batches(
        self, columns: list[int], patterns: Codes, chances: Mapping[int, Floats]
    ) -> Iterator[tuple[int, list[_core.Network], Floats]]:
        """The conditioned networks, for as many patterns at a time as fit in memory."""
        start, step = 0, 1 << 14
        while start < patterns.shape[1]:
            some = np.ascontiguousarray(patterns[:, start : start + step])
            try:
                found = self._conditioned(
                    columns, some, chances, _PATTERN_CELLS if step > 1 else _MOST_CELLS
                )
            except LimitError:
                if step == 1:
                    raise
                step //= 2
            else:
                yield start, *found
                start += step

    def sample(
        self,
        rows: int,
        rng: np.random.Generator,
        fixed: Mapping[int, Codes],
        chances: Mapping[int, Floats],
        is_balanced: bool,
    ) -> Codes:
        """Codes for `rows` rows, given each row's `fixed` codes and conditions on other columns."""
        # A richer model is closer to the data, so more of its error would come from sampling.
        wanted = np.clip(sum(n.cells for n in self.networks) / _CELLS_PER_TABLE, *_TABLE_RANGE)
        tables = int(min(_BALANCE_WORK / max(rows * sum(self.sizes), 1), wanted))
        tables *= is_balanced and rows <= _BALANCED_ROWS

        def fill(network: _core.Network, codes: Codes) -> Codes:
            seed = int(rng.integers(2**62))
            # A small share of the rows has too few in each cell to balance.
            if tables and codes.shape[1] * _MOST_SHARES > rows:
                network.balance(codes, range(self.width), tables, seed)
            else:
                network.draw(codes, seed)
            return codes[: self.width]

        if not rows or not self.width:
            return np.zeros((self.width, rows), np.uint16)
        if not fixed:
            networks, shares = list(self.networks), np.array(self.weights)
            if chances:
                networks, (shares,) = self._conditioned([], _NO_PATTERN, chances, _MOST_CELLS)
                _check_possible(shares.sum())
            # Rounded at random, so that even one row comes from each network at its rate.
            ends = np.floor(np.cumsum(shares[:-1] / shares.sum()) * rows + rng.random())
            counts = np.diff([0, *ends.clip(0, rows), rows]).astype(int)
            parts = [
                fill(network, np.zeros((len(network.sizes), count), np.uint16))
                for network, count in zip(networks, counts, strict=True)
            ]
            return parts[0] if len(parts) == 1 and not tables else _shuffled(parts, rng)

        columns, sampled = list(fixed), np.empty((self.width, rows), np.uint16)
        given = np.array(list(fixed.values()), np.uint16).reshape(len(fixed), rows)
        patterns, numbers = _patterns(given)
        order = rng.permutation(rows)
        for start, networks, joint in self._in_batches(columns, patterns, chances):
            _check_possible(joint.sum(axis=1))
            own = order[(start <= numbers[order]) & (numbers[order] < start + len(joint))]
            local = (numbers[own] - start).astype(np.uint16)
            chosen = _core.draw_given(local, np.ascontiguousarray(joint), int(rng.integers(2**62)))
            for index, network in enumerate(networks):
                taken = own[chosen == index]
                codes = np.zeros((len(network.sizes), len(taken)), np.uint16)
                codes[columns], codes[-1] = given[:, taken], local[chosen == index]
                sampled[:, taken] = fill(network, codes)
        return sampled


def _split(sizes: list[int], tables: _Tables, column: int, split: Split) -> _Tables:
    """The old column becomes a hidden parent of the new one, unless that table of old codes by new
    would be larger than what it takes to put the new codes in the old ones' place."""
    old, new = sizes[column], len(split.owners)
    totals = np.bincount(split.owners, split.weights, old)
    shares = split.weights / np.where(totals, totals, 1)[split.owners]
    growth = sum(len(table) for family, table in tables if column in family) * (new / old - 1)
    edited: _Tables = []
    if old * new <= max(growth, _SMALL_SPLIT):
        by_old, hidden = np.zeros((old, new)), len(sizes)
        by_old[split.owners, np.arange(new)] = shares
        for family, table in tables:
            edited.append(([hidden if own == column else own for own in family], table))
            if family[-1] == column:
                edited.append(([hidden, column], by_old.ravel()))
        sizes.append(old)
    else:
        for family, table in tables:
            if column in family:
                shaped = table.reshape([sizes[own] for own in family])
                shaped = shaped.take(split.owners, family.index(column))
                table = (shaped * shares if family[-1] == column else shaped).ravel()
            edited.append((family, table))
    sizes[column] = new
    return edited


def _check_possible(chances: Floats) -> None:
    if not chances.all():
        raise OptionError("no row of this model can meet the given values together")


def _patterns(given: Codes) -> tuple[Codes, Integers]:
    """The distinct rows, and which of them each row is."""
    numbers = np.zeros(given.shape[1], np.int64)
    for codes in given:
        if numbers.max() >= 1 << 46:
            numbers = np.unique(numbers, return_inverse=True)[1]
        numbers = numbers * (int(codes.max()) + 1) + codes
    _, firsts, numbers = np.unique(numbers, return_index=True, return_inverse=True)
    return given[:, firsts], numbers


def _shuffled(parts: list[Codes], rng: np.random.Generator) -> Codes:
    shuffled = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)), np.uint16)
    order = rng.permutation(shuffled.shape[1]).astype(np.uint32)
    for column, codes in enumerate(shuffled):
        _core.encode(order, np.concatenate([part[column] for part in parts]), codes)
    return shuffled
