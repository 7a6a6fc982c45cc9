"""The report that can ship with the data, since it is a function of the release alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from hushtable.accounting.receipt import Receipt
from hushtable.base.arrays import Floats, Marginal
from hushtable.errors import LimitError
from hushtable.estimation.measurement import Measurement
from hushtable.features.codec import Codec
from hushtable.features.quantities import Inherited
from hushtable.release.release import Release
from hushtable.release.table_model import TableModel
from hushtable.reports.association import cramers_v
from hushtable.reports.charts import Arcs, Axis, Distribution, arcs, distribution
from hushtable.reports.page import render
from hushtable.reports.text import MISSING

# Shares of the rows past which the report warns. A cross-table has many cells, each with noise.
_MOST_COLUMN_NOISE = 0.05
_MOST_TABLE_NOISE = 0.2
_MOST_MISFIT = 0.05
_MOST_PAIRS = 2_000
_LINKS_PER_COLUMN = 2
_LEAST_STRENGTH = 0.01


@dataclass
class Fit:
    """A measured table against the model. Both figures are total variation distances."""

    names: list[str]
    cells: int
    noise: float  # expected between the noisy counts and the true ones
    gap: float | None  # found between the noisy counts and the model

    def doubts(self) -> Iterator[str]:
        if self.noise > (_MOST_COLUMN_NOISE if len(self.names) == 1 else _MOST_TABLE_NOISE):
            share = f"about {self.noise:.0%} of" if self.noise < 1 else "more than all"
            yield f"single cells are unreliable, as their noise adds up to {share} the rows"
        if self.gap is not None and self.gap > 1.5 * self.noise + _MOST_MISFIT:
            yield f"the model is {self.gap:.0%} away from its counts, more than noise explains"


@dataclass
class ColumnSummary:
    name: str
    chart: Distribution
    is_measured: bool
    partners: list[str]
    doubts: list[str]


@dataclass
class Section:
    """One table of the release."""

    title: str
    columns: list[ColumnSummary]
    tables: list[Fit]
    structure: Arcs
    measured_pairs: int
    rules: list[str]  # declared
    found: list[str]

    @property
    def doubts(self) -> list[tuple[list[str], list[str]]]:
        found = [([column.name], column.doubts) for column in self.columns]
        found += [(table.names, list(table.doubts())) for table in self.tables]
        return [(names, doubts) for names, doubts in found if doubts]


def report_page(release: Release) -> str:
    receipt = release.receipt
    return render(
        "report.html",
        release=release,
        receipt=receipt,
        odds=math.exp(min(receipt.epsilon, 700)),
        budgets=[(site, list(_spending(site))) for site in receipt.sites or [receipt]],
        sections=[_section(release, i) for i, model in enumerate(release.tables) if model.features],
    )


def _spending(receipt: Receipt) -> Iterator[tuple[str, float, list[float]]]:
    """Each purpose, its share and the noise on its counts. A selection releases no count."""
    for purpose, share in receipt.shares().items():
        steps = [step for step in receipt.steps if step.purpose == purpose]
        yield purpose, share, sorted(s.noise for s in steps if s.mechanism != "exponential")


def _section(release: Release, index: int) -> Section:
    model, measured = release.tables[index], _best_measurements(release.tables[index])
    pairs = sorted({pair for columns in measured for pair in combinations(columns, 2)})
    tables = [_fit(model, m) for columns, m in measured.items() if len(columns) > 1]
    own = [
        column
        for column, feature in enumerate(model.features)
        if not isinstance(feature.quantity, Inherited)
    ]
    # A pooled model keeps no measurements, so any pair may be linked.
    candidates = pairs if measured else combinations(range(len(model.features)), 2)
    titles = {layout.table: layout.name or "Their rows" for layout in release.layouts}
    return Section(
        titles.get(index, "People") if len(release.tables) > 1 else "",
        [_column(model, column, measured.get((column,)), pairs) for column in own],
        sorted(tables, key=lambda table: -max(table.noise, table.gap or 0)),
        arcs(model.names, _strongest(model, list(islice(candidates, _MOST_PAIRS)))),
        len(pairs),
        [rule.words for rule in model.rules],
        [rule.words for rule in model.found],
    )


def _best_measurements(model: TableModel) -> dict[Marginal, Measurement]:
    """For each set of columns, the finest table measured, averaged over its repeats."""
    alike: dict[tuple[object, ...], Measurement] = {}
    for new in model.measurements:
        merges = new.merges or [np.arange(model.codecs[column].size) for column in new.columns]
        key = (new.columns, *(tuple(merge.tolist()) for merge in merges))
        alike[key] = alike[key].averaged(new) if key in alike else new
    by_size = sorted(alike.values(), key=lambda measurement: len(measurement.counts))
    return {tuple(sorted(m.columns)): m for m in by_size if m.precision.all()}


def _shares(model: TableModel, columns: Marginal) -> Floats | None:
    try:
        return model.blend.marginal(columns)
    except LimitError:
        return None


def _fit(model: TableModel, measurement: Measurement) -> Fit:
    counts, gap = measurement.counts, None
    if (shares := _shares(model, measurement.columns)) is not None:
        if (groups := measurement.groups) is not None:
            shares = np.bincount(groups, shares, len(counts)).astype(float)
        gap = float(np.abs(shares - counts / model.rows).sum() / 2)
    # Noise misses by √(2/π) deviations on average.
    noise = np.sqrt(measurement.variance * 2 / math.pi).sum() / 2 / model.rows
    return Fit([model.names[column] for column in measurement.columns], len(counts), noise, gap)


def _column(
    model: TableModel, column: int, measurement: Measurement | None, pairs: list[tuple[int, int]]
) -> ColumnSummary:
    codec, shares = model.codecs[column], model.blend.marginal([column])
    reference, margins = shares, np.zeros_like(shares)
    doubts: list[str] = []
    if is_measured := measurement is not None and len(measurement.counts) == codec.size:
        assert measurement is not None
        reference = measurement.counts / model.rows
        margins = 2 * np.sqrt(measurement.variance) / model.rows
        doubts += _fit(model, measurement).doubts()
    partners = [model.names[sum(pair) - column] for pair in pairs if column in pair]
    chart = distribution(_axis(codec), shares, reference, margins)
    return ColumnSummary(model.names[column], chart, is_measured, partners, doubts)


def _axis(codec: Codec) -> Axis:
    labels = [*map(str, codec.words()), *[MISSING] * codec.missing]
    if codec.bins is None:
        return Axis(labels, np.zeros(0), np.zeros(0))
    # Only pieces that hold weight count, since a bin's border may lie far from its values.
    scale, (edges, shares, bins) = codec.bins.scale, codec.bins.pieces()
    used = np.flatnonzero(shares)
    firsts = np.searchsorted(bins[used], np.arange(codec.bin_count))
    lows, ends = edges[used[firsts]], np.maximum.reduceat(edges[used + 1], firsts)
    highs = ends - 1 if scale.step else np.nextafter(ends, -np.inf)
    return Axis(labels, scale.values(lows), scale.values(highs), scale.kind)


def _strongest(model: TableModel, pairs: list[tuple[int, int]]) -> dict[Marginal, float]:
    strengths: dict[Marginal, float] = {}
    for pair in pairs:
        if (shares := _shares(model, pair)) is not None:
            strengths[pair] = cramers_v(shares.reshape(model.codecs[pair[0]].size, -1)) or 0.0
    clear = (pair for pair in strengths if strengths[pair] > _LEAST_STRENGTH)
    kept = sorted(clear, key=lambda pair: -strengths[pair])
    return {pair: strengths[pair] for pair in kept[: _LINKS_PER_COLUMN * len(model.features)]}
