"""Errors in marginals and counting queries, for the synthetic table and its two yardsticks."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Codes, Floats, Integers, Marginal
from hushtable.evaluation.coding import Coding
from hushtable.evaluation.scores import Score, Summary
from hushtable.reports.association import cramers_v

# For each width, the most marginals, and the most marginals × rows.
_LIMITS = {1: (math.inf, math.inf), 2: (50_000, 5e9), 3: (20_000, 2.5e9)}
_MOST_CELLS = 300_000_000
_CHUNK_CELLS = 1 << 21
QUERIES = 500


class Comparison:
    """Holds the real, synthetic, independent and resampled codes, in that order."""

    def __init__(
        self, real: Codes, synthetic: Codes, codings: Sequence[Coding], rng: np.random.Generator
    ) -> None:
        # As long as the synthetic table, so that chance plays the same part in all three.
        length, rows = real.shape[1], synthetic.shape[1]
        independent = np.array([column[rng.integers(length, size=rows)] for column in real])
        resample = real.take(rng.integers(length, size=(rows,)), axis=1)
        self.tables: list[Codes] = [real, synthetic, independent, resample]
        self.sizes = [coding.size for coding in codings]
        # A column with one value in both tables would only flatter the averages.
        self.varied = [
            column
            for column, (ours, theirs) in enumerate(zip(real, synthetic, strict=True))
            if (ours != ours[0]).any() or (theirs != ours[0]).any()
        ]
        self._codings, self._rng = codings, rng

    def counts(self, marginals: Sequence[Marginal]) -> list[Integers]:
        return [_core.count(table, self.sizes, marginals) for table in self.tables]

    def marginals(self, width: int) -> list[Marginal]:
        """Every marginal of this width, or as many random ones as the limits allow."""
        count, work = _LIMITS[width]
        most = min(count, work / max(table.shape[1] for table in self.tables))
        if math.comb(len(self.varied), width) <= 5 * most:
            found = list(combinations(self.varied, width))
        else:
            drawn = np.sort(self._rng.choice(self.varied, (2 * int(most), width)))
            distinct = drawn[np.diff(drawn).all(axis=1)]
            found = list(map(tuple, np.unique(distinct, axis=0).tolist()))
        order = self._rng.permutation(len(found))[: int(min(most, len(found)))]
        kept = order[np.cumsum(self._cells(found)[order]) <= _MOST_CELLS]
        # Neighbours in this order share columns, which lets the counter share work.
        return [found[index] for index in np.sort(kept)]

    def _cells(self, marginals: Sequence[Marginal]) -> Integers:
        return np.array([math.prod(self.sizes[c] for c in own) for own in marginals], np.int64)

    def _chunks(self, marginals: Sequence[Marginal]) -> Iterator[Sequence[Marginal]]:
        numbers = np.cumsum(self._cells(marginals)) // _CHUNK_CELLS
        starts = np.unique(numbers, return_index=True)[1].tolist()
        for start, end in zip(starts, [*starts[1:], None], strict=False):
            yield marginals[start:end]

    def errors(self, marginals: Sequence[Marginal]) -> tuple[Floats, list[list[float | None]]]:
        """Each marginal's three total variations and, for a pair, its real and synthetic V."""
        length, rows = (table.shape[1] for table in self.tables[:2])
        errors, associations = [np.zeros((0, 3))], []
        for chunk in self._chunks(marginals):
            counts, borders = self.counts(chunk), np.cumsum([0, *self._cells(chunk)])
            for columns, start, end in zip(chunk, borders, borders[1:], strict=False):
                if len(columns) == 2:
                    shape = [self.sizes[column] for column in columns]
                    associations.append(
                        [cramers_v(c[start:end].reshape(shape)) for c in counts[:2]]
                    )
            # In whole numbers and in place: equal shares give exactly zero, and quickly.
            real, *others = counts
            real *= rows
            for other in others:
                other *= length
                other -= real
                np.abs(other, out=other)
            sums = [np.add.reduceat(other, borders[:-1]) for other in others]
            errors.append(np.transpose(sums) / (2 * length * rows))
        return np.concatenate(errors), associations

    def query_errors(self) -> Floats:
        """Errors in the share of rows that meet random conditions on one to three columns."""
        shares = np.zeros((QUERIES if self.varied else 0, len(self.tables)))
        for query in shares:
            conditions = self.draw_query()
            for index, table in enumerate(self.tables):
                meets = np.ones(table.shape[1], bool)
                for column, low, high in conditions:
                    # Codes below `low` wrap around to large ones.
                    meets &= table[column] - low <= high - low
                query[index] = np.count_nonzero(meets) / len(meets)
        return np.abs(shares[:, 1:] - shares[:, :1])

    def draw_query(self) -> list[tuple[int, int, int]]:
        """Columns, each with a lowest and highest code. They surround a real row."""
        rng, real, conditions = self._rng, self.tables[0], []
        row, width = rng.integers(real.shape[1]), min(int(rng.integers(1, 4)), len(self.varied))
        for column in rng.choice(self.varied, width, replace=False).tolist():
            low = high = int(real[column, row])
            if low < (bins := self._codings[column].bins):
                reach = rng.integers(max(bins // 2, 1), size=2).tolist()
                low, high = max(low - reach[0], 0), min(high + reach[1], bins - 1)
            conditions.append((column, low, high))
        return conditions


def divergence(real: Integers, other: Integers) -> float:
    """KL(real ‖ other) in nats. A value that `other` lacks counts as half a row, not infinity."""
    seen = real > 0
    filled = np.where(seen & (other == 0), 0.5, other)
    shares = real[seen] / real.sum()
    return max(0.0, float(shares @ np.log(shares / (filled[seen] / filled.sum()))))


def summary(errors: Floats) -> Summary | None:
    if not len(errors):
        return None
    return Summary(len(errors), Score(*errors.mean(0).tolist()), Score(*errors.max(0).tolist()))
