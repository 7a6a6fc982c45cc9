"""What must hold of a release that comes from a file, so that using it cannot go wrong."""

import math

import numpy as np

from hushtable.features.feature import Feature
from hushtable.features.selection import Selection
from hushtable.release.release import Release
from hushtable.release.table_model import TableModel
from hushtable.schema import Forbidden, Identifier

MAX_CHILDREN = 1_000_000


def ensure(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def check_release(release: Release) -> None:
    ensure(release.parts and release.layouts, "it has no tables")
    ensure(all(0 < step.cost < math.inf for step in release.receipt.steps), "a step has no cost")
    for index, part in enumerate(release.parts):
        _check_part(part)
        ensure((part.parent is None) == (index == 0), "the tables are not a tree")
        if part.parent is not None:
            ensure(0 <= part.parent < index, "the tables are out of order")
            _check_link(part, release.parts[part.parent])
    for layout in release.layouts:
        ensure(0 <= layout.part < len(release.parts), "a table has no model")
        ensure(
            0 < len({str(slot.label) for slot in layout.slots}) == len(layout.slots),
            "column names repeat",
        )
        lineage = [layout.part]
        while (parent := release.parts[lineage[-1]].parent) is not None:
            lineage.append(parent)
        for slot in layout.slots:
            ensure(slot.part in lineage, "a column comes from an unrelated table")
            is_key = isinstance(slot.source, Identifier)
            ensure(
                is_key or slot.source in range(len(release.parts[slot.part].fields)),
                "a column has no model",
            )
        sources = [(s.part, s.source) for s in layout.slots if not isinstance(s.source, Identifier)]
        ensure(len(set(sources)) == len(sources), "two columns share one model")
        release.schema(layout)
    if not release.layouts[0].name:
        ensure(
            len(release.layouts) == 1 and release.layouts[0].part == len(release.parts) - 1 < 2,
            "a model of one table has several",
        )


def _check_part(part: TableModel) -> None:
    blend, sizes = part.blend, [codec.size for codec in part.codecs]
    ensure(1 <= part.rows < 1e13, "the row count is impossible")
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
    for measurement in part.measurements:
        precision, merges = measurement.precision, measurement.merges or ()
        ensure(((precision == 0) | (precision > 1e-300)).all(), "a variance is impossible")
        ensure(all(np.bincount(merge).all() for merge in merges), "a merged code is empty")
    ensure(len(set(part.names)) == len(part.names), "column names repeat")
    for field in part.fields:
        _check_field(field)
    for rule in part.rules:
        ensure(set(rule.columns) <= set(part.names), "a rule names an unknown column")
        for name, condition in rule.when.items() if isinstance(rule, Forbidden) else ():
            Selection.of(part.codecs[part.names.index(name)], condition)


def _check_field(field: Feature) -> None:
    codec = field.codec
    ensure(len(set(codec.labels)) == len(codec.labels), "a label is listed twice")
    ensure(not isinstance(field.column, Identifier), "a key is modelled")
    kind = type(field.column).__name__.lower()
    ensure(not codec.bins or codec.bins.scale.kind == kind, "a column's bins are not of its type")


def _check_link(part: TableModel, parent: TableModel) -> None:
    ensure(min(part.count, *part.inherited, 0) >= 0, "a link is impossible")
    count = parent.codecs[part.count]
    bins = count.bins
    is_whole = bins and bins.scale.kind == "integer" and count.size == count.bin_count
    ensure(
        bins and is_whole and 0 <= bins.edges[0] < bins.edges[-1] <= MAX_CHILDREN + 1,
        "a number of rows is impossible",
    )
    inherited = part.codecs[len(part.codecs) - len(part.inherited) :]
    ensure(
        inherited == [parent.codecs[column] for column in part.inherited],
        "an inherited column differs",
    )
