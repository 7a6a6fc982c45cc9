"""A user's column names, conditions and partial rows, in a model's own terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from hushtable.base.options import position
from hushtable.columns.conditions import Conditions
from hushtable.errors import OptionError
from hushtable.features.cells import Cells
from hushtable.features.codec import Codec, Drawn, Extra
from hushtable.features.selection import Selection, check_condition
from hushtable.io.reading import open_exactly
from hushtable.release.release import OutputColumn, Release


@dataclass(frozen=True, eq=False)
class Modelled:
    """An output column that is not a key."""

    slot: OutputColumn
    index: int  # among its part's columns
    codec: Codec

    @classmethod
    def named(cls, release: Release, name: Any, user: str) -> "Modelled":
        columns = [
            cls(slot, slot.source, release.parts[slot.part].codecs[slot.source])
            for slot in release.layouts[0].slots
            if isinstance(slot.source, int)
        ]
        return columns[position(name, [str(column.slot.label) for column in columns], user)]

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
                f"given= has a value of {self.slot.label!r} that this model lacks: see model.schema"
            )
        codes = codec.encode(cells)
        # A marker may be spelled as a number.
        return Drawn(
            codes, ticks if ticks is None else np.where(codes < len(bins or ()), ticks, np.nan)
        )


def selections(release: Release, conditions: Conditions) -> list[dict[int, Selection]]:
    """For each part, the conditions on its columns."""
    by_part: list[dict[int, Selection]] = [{} for _ in release.parts]
    for name, condition in conditions.items():
        column = Modelled.named(release, name, "given")
        selection = by_part[column.slot.part][column.index] = column.select(condition)
        if not selection.chances.any():
            raise OptionError(f"no row of this model has {name} = {condition!r}: see model.schema")
    return by_part


def fixed_columns(release: Release, frame: Any) -> tuple[int, dict[int, Drawn]]:
    """How many rows are to be completed, and the columns that they already have."""
    if len(release.parts) > 1:
        raise OptionError("a model of people takes given= as a dict of conditions, not as a frame")
    table = open_exactly(frame)
    columns = [Modelled.named(release, name, "given") for name in table.names]
    pieces = list(table.batches())
    if not (rows := sum(map(len, pieces))):
        return 0, {}
    pairs = zip(columns, pa.concat_tables(pieces).columns, strict=True)
    return rows, {column.index: column.fix(Cells.of(values)) for column, values in pairs}
