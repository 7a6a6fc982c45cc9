"""A graphical model with logits added to each column's table, so that it has no size limit."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations, compress

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Codes, Estimates, Floats, Marginal
from hushtable.estimation.blend import Blend
from hushtable.estimation.graphical import Graphical
from hushtable.estimation.measurement import Measurement
from hushtable.estimation.moments import UNIT, Moments
from hushtable.estimation.pooled_moments import PooledMoments
from hushtable.estimation.potentials import Potentials, one_each, shared_potentials
from hushtable.estimation.resolutions import Resolutions
from hushtable.estimation.settings import SETTINGS
from hushtable.estimation.splitting import Split
from hushtable.estimation.structural_zeros import sharpened


class Softmax:
    """The fitted `tree` has each column at the resolution in `coarse`, which `splits` undo.

    Measurements and marginals are over resolutions. The `given` columns are drawn first, so that
    the others can be drawn from them directly.
    """

    def __init__(
        self,
        tree: Graphical,
        resolutions: Resolutions,
        coarse: Sequence[int],
        splits: Sequence[Split],
        given: Collection[int],
        moments: Moments | None,
    ) -> None:
        self._tree, self._resolutions, self._coarse, self._splits = (
            tree,
            resolutions,
            coarse,
            splits,
        )
        network = tree.network()
        ordered = sorted(network.tables(), key=lambda own: own[0][-1] not in given)
        self._places = {family[-1]: place for place, (family, _) in enumerate(ordered)}
        self._parents: dict[int, list[int]] = {}
        tables = []
        for (*parents, child), table in ordered:
            earlier = [own for own in parents if self._places[own] < self._places[child]]
            self._parents[child] = earlier
            own = table if earlier == parents else network.marginal([*earlier, child])
            tables.append(([*(coarse[c] for c in earlier), child], self._split(child, own)))
            tables += [
                ([child, resolution], resolutions.table(resolution))
                for resolution in resolutions.of[child][1:]
            ]
        balanced = [resolutions.with_at_most(c, SETTINGS.balanced_bins) for c in self._places]
        self._model = _core.Softmax(_core.Network(resolutions.sizes, tables), balanced)
        self._pooled = moments and PooledMoments(moments, resolutions)
        self._regressors = int(np.clip(SETTINGS.regressor_work / len(coarse), *SETTINGS.regressors))
        self._particles: Codes | None = None
        self._terms: set[Marginal] = set()

    def _split(self, column: int, table: Floats) -> Floats:
        """A table whose last axis is a column in the tree, with that column's own codes."""
        split, size = self._splits[column], self._tree.sizes[column]
        return np.ravel(table.reshape(-1, size)[:, split.owners] * split.shares)

    def _in_order(self, resolutions: Sequence[int]) -> list[int]:
        return sorted(
            resolutions, key=lambda resolution: self._places[self._resolutions.owners[resolution]]
        )

    def keep(self, measured: Sequence[Measurement], one_way: Sequence[Measurement]) -> None:
        """Hold the model to the tree's estimates of what it `measured`, as firmly as they were
        measured. The tree saw all those tables at once, so it is closer than the noisy counts."""
        tree, precisions = self._tree, dict[Marginal, float]()
        whole = [own for own in measured if own.merges is None and own.precision.all()]
        missed = [set(own.columns) for own in whole if self._is_missed(own)]
        is_missed = [any(pair.issubset(own.columns) for pair in missed) for own in whole]
        for own in (own for own, again in zip(whole, is_missed, strict=True) if not again):
            self._pool(replace(own, columns=tuple(self._coarse[c] for c in own.columns)))
            columns = tuple(self._in_order(own.columns))
            for part in {*(columns[: end + 1] for end in range(len(columns))), *zip(columns)}:
                summed = len(own.counts) / math.prod(tree.sizes[c] for c in part)
                precisions[part] = precisions.get(part, 0) + np.median(own.precision) / summed
        for own in compress(whole, is_missed):
            self.add(replace(own, columns=tuple(self._coarse[c] for c in own.columns)))
        ends = np.cumsum([math.prod(tree.sizes[c] for c in part) for part in precisions])
        estimates = np.split(tree.marginals(list(precisions)).astype(float), ends[:-1])
        for (part, precision), counts in zip(precisions.items(), estimates, strict=True):
            resolutions = tuple(self._coarse[column] for column in part)
            if len(part) == 1:
                counts = self._untilted(part[0], counts, whole)
            own = Measurement(resolutions, counts, np.full(len(counts), precision))
            if len(part) == 1 and resolutions != part:
                own = replace(one_way[part[0]], counts=self._split(part[0], counts))
            scale = SETTINGS.kept_scale if len(part) > 1 else SETTINGS.one_way_scale
            self._add_term(own, one_each(len(own.counts), scale))

    def _is_missed(self, measurement: Measurement) -> bool:
        """Whether the tree has nearly nothing in a clear cell of a pair, as with a rare label that
        fills a thin tail. Such a cell gives the tree no slope to follow, but a softmax jumps."""
        if len(measurement.columns) != 2:
            return False
        z, ratio = SETTINGS.missed_cell
        counts, estimates = measurement.counts, self._tree.marginals([measurement.columns])
        is_clear = (counts - estimates) * np.sqrt(measurement.precision) > z
        return bool((is_clear & (counts > ratio * estimates)).any())

    def _untilted(self, column: int, counts: Floats, measured: Sequence[Measurement]) -> Floats:
        """The tree's `counts` of a column, moved toward what the tables say of its bins by as much
        of the gap as noise does not explain. A tree can fit its links at the cost of a tail."""
        bins, sizes = self._resolutions.bin_counts[self._coarse[column]], self._tree.sizes
        if bins < 2:
            return counts
        weighted, precision = np.zeros((2, bins))
        for own in (own for own in measured if column in own.columns):
            others = tuple(axis for axis, c in enumerate(own.columns) if c != column)
            margin, variance = (
                table.reshape([sizes[c] for c in own.columns]).sum(others)[:bins]
                for table in (own.counts, own.variance)
            )
            weighted, precision = weighted + margin / variance, precision + 1 / variance
        gaps = weighted / precision - counts[:bins]
        gaps -= gaps.mean()
        share = 1 - bins / max(float(gaps**2 @ precision), bins)
        return np.asarray(np.r_[(counts[:bins] + share * gaps).clip(0), counts[bins:]])

    def add(self, measurement: Measurement) -> None:
        """Its last column in the order of drawing gets a term. Its margins inform the others."""
        resolutions = self._resolutions
        columns = self._in_order(measurement.columns)
        measurement = sharpened(measurement, resolutions.sizes, self._tree.total.rows)
        self._pool(measurement)
        counts, variance = (
            own.reshape([resolutions.sizes[c] for c in measurement.columns]).transpose(
                list(map(measurement.columns.index, columns))
            )
            for own in (measurement.counts, measurement.variance)
        )
        axes = range(len(columns))
        for summed in (own for count in axes for own in combinations(axes, count)):
            part = tuple(column for axis, column in enumerate(columns) if axis not in summed)
            own = Measurement(part, counts.sum(summed).ravel(), 1 / variance.sum(summed).ravel())
            is_start = len(part) > 1 and list(part) == columns[: len(part)]
            if summed and part in self._terms:
                self._add_term(own, [])
            elif not summed or (is_start and counts.size <= SETTINGS.max_summed * len(own.counts)):
                self._add_term(own, shared_potentials(resolutions, part))

    def parents(self, marginal: Marginal) -> set[int]:
        """The columns that a marginal's last column depends on."""
        return set(self._parents[self._resolutions.owners[self._in_order(marginal)[-1]]])

    def can_hold(self, marginal: Marginal) -> bool:
        *context, last = self._in_order(marginal)
        codes = self._resolutions.sizes[self._resolutions.owners[last]]
        cells = codes * math.prod(map(self._resolutions.sizes.__getitem__, context))
        return codes <= SETTINGS.max_codes and cells <= SETTINGS.term_cells

    def _add_term(self, measurement: Measurement, potentials: Potentials) -> None:
        if self.can_hold(measurement.columns):
            *context, last = (
                self._resolutions.owners[resolution] for resolution in measurement.columns
            )
            resolution = self._resolutions.merges[measurement.columns[-1]].tolist()
            self._model.add(measurement, (last, resolution), potentials)
            self._terms.add(measurement.columns)
            self._parents[last] += context

    def _pool(self, measurement: Measurement) -> None:
        if self._pooled:
            self._pooled.add(measurement, self._tree.total.rows)

    def particle_count(self, is_final: bool = False) -> int:
        wanted = self._tree.total.rows * SETTINGS.particles_per_row[is_final]
        work = sum(self._tree.sizes) + 4 * sum(min(c, self._regressors) for c in self._places)
        most = min(SETTINGS.max_particles[is_final], SETTINGS.particle_work[is_final] / work)
        return int(max(min(wanted, most), SETTINGS.min_particles[is_final]))

    def fit(self, is_final: bool = False) -> None:
        if is_final and self._particles is None:
            self.fit()
        rows, count = self._tree.total.rows, self.particle_count(is_final)
        if self._pooled:
            moments = self._pooled.moments
            order = np.argsort([self._places[c] for c, _ in moments.scores], kind="stable")
            scores = [(c, np.divide(own, UNIT).tolist()) for c, own in moments.scores]
            means = self._pooled.means(rows, self._particles)[np.ix_(order, order)].ravel()
            sigma, scale = moments.sigma / rows / UNIT**2, SETTINGS.linear_scale
            self._model.set_moments(
                [scores[place] for place in order], means, sigma, scale, self._regressors
            )
        self._model.settle_bins(self._resolutions.bin_counts, SETTINGS.bin_turns[is_final])
        seed = int(self._tree.rng.integers(2**62))
        codes = self._model.fit(rows, count, SETTINGS.sweeps[is_final], seed)
        self._particles = codes.reshape(-1, count)

    def marginals(self, marginals: Sequence[Marginal]) -> Estimates:
        assert self._particles is not None
        counts = _core.count(self._particles, self._resolutions.sizes, marginals)
        weight = self._tree.total.rows / self._particles.shape[1]
        return np.asarray(np.multiply(counts, weight, dtype=np.float32))

    def blend(self) -> Blend:
        families = tuple((*dict.fromkeys(own), child) for child, own in self._parents.items())
        return Blend((1.0,), (self._model.network(),), len(families), families)
