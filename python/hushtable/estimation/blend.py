"""A weighted set of networks over the same columns, which is what every method produces."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Booleans, Codes, Floats, Integers, Marginal
from hushtable.errors import LimitError, OptionError
from hushtable.estimation.splitting import Split, Tables, Terms, renumbered, split_columns

_NO_PATTERN = np.zeros((0, 1), np.uint16)
_PATTERN_CELLS = 1 << 23
_MOST_CELLS = 1 << 26
# Balancing costs about rows × tables × codes. Past this, rows are so many that it gains little.
_BALANCE_WORK = 2e9
_BALANCED_ROWS = 500_000
_DRAWN_ROWS = 1 << 18
_TABLE_RANGE = (12, 80)
_MOST_SHARES = 16
_CELLS_PER_TABLE = 1_000
_LEAST_SHARE = 1e-15
# With logits, probabilities come from this many drawn rows. A condition that too few of them meet
# is weighed from proposals that all meet it.
_COUNTED_ROWS, _COUNTED_CELLS, _ENOUGH_ROWS = 1 << 18, 1 << 25, 2_000
_PROPOSALS, _LEAST_PROPOSALS = 1 << 16, 16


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

    def _rebuilt(self, edit: Callable[[list[int], Tables, Terms], Tables]) -> "Blend":
        """`edit` returns a network's new tables, and changes its sizes and terms to match."""
        networks = []
        for network in self.networks:
            tables = edit(sizes := network.sizes, network.tables(), terms := network.terms())
            networks.append(_core.Network(sizes, tables, terms))
        return replace(self, networks=tuple(networks))

    def split(self, splits: Mapping[int, Split]) -> "Blend":
        """Give some columns new codes."""
        return self._rebuilt(partial(split_columns, splits)) if splits else self

    def smoothed(self) -> "Blend":
        """With no row impossible."""
        return self._rebuilt(lambda _, tables, __: [(f, own + _LEAST_SHARE) for f, own in tables])

    def detached(self, columns: Collection[int]) -> "Blend":
        """With these columns drawn each on its own."""
        alone = {column: ([column], self.marginal([column])) for column in columns}

        def edit(_: list[int], tables: Tables, terms: Terms) -> Tables:
            terms[:] = [term for term in terms if term[0] not in alone]
            return [alone.get(own[0][-1], own) for own in tables]

        return self._rebuilt(edit)

    def with_flags(self, flags: Sequence[tuple[Marginal, Booleans]]) -> "Blend":
        """With a column of 0 or 1 for each flag, looked up in a table over earlier columns."""
        added = [
            ([*parents, column], np.stack([~table, table], axis=-1).astype(float).ravel())
            for column, (parents, table) in enumerate(flags, self.width)
        ]

        def moved(column: int) -> int:
            return column + len(flags) * (column >= self.width)

        def edit(sizes: list[int], tables: Tables, terms: Terms) -> Tables:
            sizes[self.width : self.width] = [2] * len(flags)
            terms[:] = renumbered(terms, moved)
            return [(list(map(moved, family)), own) for family, own in tables] + added

        return replace(self._rebuilt(edit), width=self.width + len(flags))

    def rearranged(self, columns: Sequence[int | None]) -> "Blend":
        """With these columns, and the others hidden. None is a new column of one code."""

        def edit(sizes: list[int], tables: Tables, terms: Terms) -> Tables:
            order = [*columns, *sorted(set(range(len(sizes))).difference(columns))]
            moved = {old: new for new, old in enumerate(order)}.__getitem__
            sizes[:] = [1 if old is None else sizes[old] for old in order]
            terms[:] = renumbered(terms, moved)
            added = [([new], np.ones(1)) for new, old in enumerate(order) if old is None]
            return [(list(map(moved, family)), own) for family, own in tables] + added

        return replace(self._rebuilt(edit), width=len(columns), families=())

    def with_last(self, column: int, parents: Mapping[int, Codes], table: Floats) -> "Blend":
        """With a column replaced by one that is drawn last, from a table over the merged codes of
        its `parents`. Whatever depended on the old column still does, since it stays on hidden."""

        def edit(sizes: list[int], tables: Tables, terms: Terms) -> Tables:
            def moved(own: int, hidden: int = len(sizes)) -> int:
                return hidden if own == column else own

            terms[:], family = renumbered(terms, moved), []
            tables = [(list(map(moved, own)), chances) for own, chances in tables]
            sizes.append(sizes[column])
            for parent, merge in parents.items():
                family.append(len(sizes))
                sizes.append(int(merge.max()) + 1)
                tables.append(([parent, family[-1]], np.eye(sizes[-1])[merge].ravel()))
            sizes[column] = table.shape[-1]
            return [*tables, ([*family, column], table.ravel())]

        families = (
            tuple(c for c in own if c != column) for own in self.families if own[-1] != column
        )
        return replace(self._rebuilt(edit), families=(*families, (*parents, column)))

    @property
    def is_exact(self) -> bool:
        """Whether its marginals can be summed out. Logits rule that out, so rows are drawn."""
        return all(network.is_exact for network in self.networks)

    @cached_property
    def _rows(self) -> Codes:
        rows = min(_COUNTED_ROWS, _COUNTED_CELLS // len(self.networks[0].sizes))
        return self.sample(rows, np.random.default_rng(0), {}, {}, is_balanced=True)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_rows"}

    def marginal(self, columns: Sequence[int]) -> Floats:
        if self.is_exact:
            return self._marginal_of_tables(columns)
        shares = _core.count(self._rows, self.sizes, [columns]).astype(float)
        if not shares.reshape(self.sizes[columns[0]], -1).any(axis=1).all():
            # One more row's worth, so that a code too rare to be drawn still shows its partners.
            with suppress(LimitError):
                shares += self._marginal_of_tables(columns)
        return np.asarray(shares / shares.sum())

    def _marginal_of_tables(self, columns: Sequence[int]) -> Floats:
        shares = [network.marginal(columns) for network in self.networks]
        return np.asarray(np.einsum("i,ij", self.weights, shares))

    def chance(self, chances: Mapping[int, Floats]) -> float:
        """The probability that a row meets a condition on each of some columns."""
        if not self.is_exact:
            met = np.ones(self._rows.shape[1])
            for column, own in chances.items():
                met *= own[self._rows[column]]
            if np.count_nonzero(met) >= _ENOUGH_ROWS:
                return float(met.mean())
        found = self._conditioned([], _NO_PATTERN, chances, _MOST_CELLS)
        return float(_corrected(*found).sum())

    def can_condition(self, columns: Collection[int], max_cells: int) -> bool:
        """Whether conditions on all these columns would fit in tables of this size."""
        try:
            self._conditioned(
                [], _NO_PATTERN, {c: np.ones(self.sizes[c]) for c in columns}, max_cells
            )
        except LimitError:
            return False
        return True

    def chances_given(self, fixed: Mapping[int, Codes], chances: Mapping[int, Floats]) -> Floats:
        """As `chance`, for each row, given its codes in other columns."""
        patterns, numbers = _patterns(np.array(list(fixed.values()), np.uint16))
        meeting, any_row = (
            np.concatenate([_corrected(*own[1:]).sum(axis=1) for own in batches])
            for batches in (self._in_batches([*fixed], patterns, own) for own in (chances, {}))
        )
        return np.asarray(meeting / np.maximum(any_row, 1e-300))[numbers]

    def _conditioned(
        self, columns: list[int], patterns: Codes, chances: Mapping[int, Floats], max_cells: int
    ) -> tuple[list[_core.Network], Floats]:
        """The networks given the evidence, and by their tables alone, the probability of each
        pattern together with each network."""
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

        def fresh(network: _core.Network, count: int) -> Codes:
            """A few rows at a time, since hidden columns can take far more room than the rest."""
            codes, step = (
                np.empty((self.width, count), np.uint16),
                max(rows * bool(tables), _DRAWN_ROWS),
            )
            for start in range(0, count, step):
                part = codes[:, start : start + step]
                part[:] = fill(network, np.zeros((len(network.sizes), part.shape[1]), np.uint16))
            return codes

        if not rows or not self.width:
            return np.zeros((self.width, rows), np.uint16)
        if not fixed:
            networks, shares = list(self.networks), np.array(self.weights)
            if chances:
                networks, joint = self._conditioned([], _NO_PATTERN, chances, _MOST_CELLS)
                (shares,) = _network_odds(networks, joint)
            # Rounded at random, so that even one row comes from each network at its rate.
            ends = np.floor(np.cumsum(shares[:-1] / shares.sum()) * rows + rng.random())
            counts = np.diff([0, *ends.clip(0, rows), rows]).astype(int)
            parts = list(map(fresh, networks, counts))
            return parts[0] if len(parts) == 1 and not tables else _shuffled(parts, rng)

        columns, sampled = list(fixed), np.empty((self.width, rows), np.uint16)
        given = np.array(list(fixed.values()), np.uint16).reshape(len(fixed), rows)
        patterns, numbers = _patterns(given)
        order = rng.permutation(rows)
        for start, networks, joint in self._in_batches(columns, patterns, chances):
            joint = _network_odds(networks, joint)
            own = order[(start <= numbers[order]) & (numbers[order] < start + len(joint))]
            local = (numbers[own] - start).astype(np.uint16)
            chosen = _core.draw_given(local, np.ascontiguousarray(joint), int(rng.integers(2**62)))
            for index, network in enumerate(networks):
                taken = own[chosen == index]
                codes = np.zeros((len(network.sizes), len(taken)), np.uint16)
                codes[columns], codes[-1] = given[:, taken], local[chosen == index]
                sampled[:, taken] = fill(network, codes)
        return sampled


def _corrected(networks: Sequence[_core.Network], joint: Floats) -> Floats:
    """What `_conditioned` found, with the logits taken into account."""
    proposals = max(_PROPOSALS // len(joint), _LEAST_PROPOSALS)
    return joint * np.array([own.evidence_factors(proposals, 0) for own in networks]).T


def _network_odds(networks: Sequence[_core.Network], joint: Floats) -> Floats:
    """For each pattern, the odds of the networks."""
    if not joint.any(axis=1).all():
        raise OptionError("no row of this model can meet the given values together")
    return _corrected(networks, joint) if len(networks) > 1 else joint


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
