"""A user's column names, conditions and partial rows, in a model's own terms."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from hushtable.base.options import position
from hushtable.errors import OptionError
from hushtable.features.cells import Cells
from hushtable.features.codec import Codec, Drawn, Extra
from hushtable.features.selection import Selection, check_condition
from hushtable.io.reading import open_exactly
from hushtable.release.release import Release
from hushtable.release.sampling import Given


@dataclass(frozen=True, eq=False)
class NamedColumn:
    """An output column that is not a key."""

    label: str | int  # "table.column" among linked tables
    rows_of: int  # the table model that has a row for each row of its output table
    table: int  # the one that has its feature
    place: int
    codec: Codec

    @classmethod
    def find(cls, release: Release, names: Iterable[Any], user: str) -> list["NamedColumn"]:
        columns = [
            cls(
                f"{layout.name}.{own.label}" if layout.name else own.label,
                layout.table,
                own.table,
                own.source,
                release.tables[own.table].codecs[own.source],
            )
            for layout in release.layouts
            for own in layout.columns
            if isinstance(own.source, int)
        ]
        labels = [str(column.label) for column in columns]
        return [columns[position(name, labels, user)] for name in names]

    def select(self, condition: Any) -> Selection:
        check_condition(self.codec, condition)
        return Selection.of(self.codec, condition)

    def fix(self, cells: Cells) -> Drawn:
        """Given cells as if they had been drawn. A number past the ends counts as the end bin."""
        codec, bins = self.codec, self.codec.bins
        extras = codec.classify(cells) - codec.other_class
        unlisted = cells.text.filter(extras == Extra.UNLISTED).unique().to_pylist()
        ticks = bins.scale.read(cells) if bins else None
        if (
            not set(unlisted) <= set(codec.words()[len(codec.labels) :])
            or ((extras == Extra.BLANK).any() and not codec.missing)
            or (bins and ticks is not None and bins.scale.exceeds(ticks).any())
        ):
            raise OptionError(
                f"given= has a value of {self.label!r} that this model lacks: see model.schema"
            )
        codes = codec.encode(cells)
        # A marker may be spelled as a number.
        return Drawn(
            codes, ticks if ticks is None else np.where(codes < len(bins or ()), ticks, np.nan)
        )


def selections(release: Release, conditions: Any) -> Given:
    if not isinstance(conditions, Mapping | None):
        raise OptionError("with several rows a person, given= takes conditions, and not a frame")
    given: list[dict[int, Selection]] = [{} for _ in release.tables]
    conditions = conditions or {}
    columns = NamedColumn.find(release, conditions, "given")
    for column, (name, condition) in zip(columns, conditions.items(), strict=True):
        selection = given[column.table][column.place] = column.select(condition)
        if not selection.chances.any():
            raise OptionError(f"no row of this model has {name} = {condition!r}: see its schema")
    return given


def fixed_columns(release: Release, frame: Any) -> tuple[int, dict[int, Drawn]]:
    """How many rows are to be completed, and the columns that they already have."""
    table = open_exactly(frame)
    columns = NamedColumn.find(release, table.names, "given")
    pieces = list(table.batches())
    if not (rows := sum(map(len, pieces))):
        return 0, {}
    pairs = zip(columns, pa.concat_tables(pieces).columns, strict=True)
    return rows, {column.place: column.fix(Cells.of(values)) for column, values in pairs}
