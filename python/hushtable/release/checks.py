"""What must hold of a release that comes from a file, so that using it cannot go wrong."""

import math

import numpy as np

from hushtable.features.derived import Derived
from hushtable.features.feature import Feature
from hushtable.features.quantities import MAX_CHILDREN, ChildCount, Inherited
from hushtable.release.layout import Layout
from hushtable.release.release import Release
from hushtable.release.table_model import TableModel
from hushtable.schema import Identifier


def ensure(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def check_release(release: Release) -> None:
    tables, layouts = release.tables, release.layouts
    ensure(tables and layouts, "it has no tables")
    ensure(all(0 < step.cost < math.inf for step in release.receipt.steps), "a step has no cost")
    for index, table in enumerate(tables):
        _check_table(table)
        ensure((table.parent is None) == (index == 0), "the tables are not a tree")
        if table.parent is not None:
            ensure(0 <= table.parent < index, "the tables are out of order")
            _check_link(index, table, tables[table.parent])
    for layout in layouts:
        _check_layout(release, layout)
    is_single = len(layouts) == 1 and layouts[0].table == len(tables) - 1 < 2
    ensure(layouts[0].name or is_single, "a model of one table has several")


def _check_layout(release: Release, layout: Layout) -> None:
    ensure(0 <= layout.table < len(release.tables), "a table has no model")
    ensure(0 < len(set(map(str, layout.labels))) == len(layout.columns), "column names repeat")
    lineage = release.lineage(layout.table)
    ensure(
        all(own.table in lineage for own in layout.columns), "a column is from an unrelated table"
    )
    sources = [(own.table, own.source) for own in layout.columns if isinstance(own.source, int)]
    for table, place in sources:
        ensure(0 <= place < len(release.tables[table].features), "a column has no model")
    ensure(len(set(sources)) == len(sources), "two columns share one model")
    release.schema(layout)


def _check_table(table: TableModel) -> None:
    blend, sizes = table.blend, [codec.size for codec in table.codecs]
    ensure(1 <= table.rows < 1e13, "the row count is impossible")
    ensure(
        min(blend.weights, default=-1) >= 0 and math.isclose(sum(blend.weights), 1),
        "the weights do not sum to one",
    )
    ensure(
        all(network.sizes[: len(sizes)] == sizes for network in blend.networks),
        "a table does not fit its columns",
    )
    ensure(
        all(f and 0 <= min(f) <= max(f) < len(sizes) for f in blend.families),
        "the structure is impossible",
    )
    for measurement in table.measurements:
        precision, merges = measurement.precision, measurement.merges or ()
        ensure(((precision == 0) | (precision > 1e-300)).all(), "a variance is impossible")
        ensure(all(np.bincount(merge).all() for merge in merges), "a merged code is empty")
    ensure(len(set(table.names)) == len(table.names), "column names repeat")
    ensure(len(table.places) == len(sizes), "two features read the same")
    for feature in table.features:
        _check_feature(feature)
    for rule in (*table.rules, *table.found):
        rule.check_features(table.features)
    plain = {own.name: own.codec for own in table.features if not isinstance(own.quantity, Derived)}
    for place, step in table.derivation.steps.items():
        ensure(step.writes and plain.keys() >= set(step.columns), "a formula names no column")
        ensure(step.fits(table.codecs[place], plain), "a derived feature does not fit its columns")


def _check_feature(feature: Feature) -> None:
    codec = feature.codec
    ensure(len(set(codec.labels)) == len(codec.labels), "a label is listed twice")
    ensure(not isinstance(feature.column, Identifier), "a key is modelled")
    kind = type(feature.column).__name__.lower()
    ensure(not codec.bins or codec.bins.scale.kind == kind, "a column's bins are not of its type")


def _check_link(index: int, table: TableModel, parent: TableModel) -> None:
    codecs = {feature.quantity: feature.codec for feature in parent.features}
    count = codecs.get(ChildCount(index))
    bins = count and count.size == count.bin_count and count.bins
    is_whole = bins and (bins.scale.kind, bins.scale.step) == ("integer", 1)
    ensure(
        bins and is_whole and 0 <= bins.edges[0] < bins.edges[-1] <= MAX_CHILDREN + 1,
        "a number of rows is impossible",
    )
    for feature in table.features:
        if isinstance(feature.quantity, Inherited):
            ensure(
                codecs.get(feature.quantity.quantity) == feature.codec,
                "an inherited column differs",
            )
