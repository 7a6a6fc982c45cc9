"""A model's variable: a public, total function from a person's rows to a code, and back."""

from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from hushtable.columns.types import (
    GRAIN_SECONDS,
    Categorical,
    Column,
    Datetime,
    Numeric,
    Real,
    Time,
)
from hushtable.features.codec import Codec
from hushtable.features.derived import SavedDerived
from hushtable.features.quantities import Inherited, SavedQuantity
from hushtable.features.scale import DECIMAL_STEPS, Scale


class Feature(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`quantity` reads a value from the rows, and `codec` turns it into a code. On the way back
    the codec draws a value for a code, from which a derived quantity works out its columns."""

    name: str
    quantity: SavedQuantity | SavedDerived
    column: Column  # the quantity's type, as it could be declared
    codec: Codec

    def name_within(self, table: str) -> str:
        """As "table.column" among linked tables. An inherited feature has that form already."""
        is_plain = table and not isinstance(self.quantity, Inherited)
        return f"{table}.{self.name}" if is_plain else self.name


def described(column: Column, codec: Codec) -> Column:
    """The column with what the codec says about it filled in, as it could be declared next time."""
    if isinstance(column, Categorical):
        return Categorical(codec.labels, codec.missing, codec.other, codec.prefixes or None)
    column = replace(column, missing=codec.missing)
    if not isinstance(column, Numeric) or codec.bins is None:
        return column
    scale, edges = codec.bins.scale, codec.bins.edges
    last = min(scale.before(edges[-1]), scale.limits[1])
    low, high = replace(scale, format=None).shown(np.array([edges[0], last]))
    column = _with_step(column, scale)
    low = low if column.low is None else column.low
    high = high if column.high is None else column.high
    return replace(column, low=low, high=high, markers=tuple(map(str, codec.labels)) or None)


def _with_step(column: Numeric, scale: Scale) -> Numeric:
    """The inverse of `declared_scale` in discovery. A step of one unit goes without saying."""
    if not scale.step:
        return column
    unit, step, offset = scale.unit, scale.step, scale.offset
    is_plain = column.step is None and round(step / unit) == 1
    fields: dict[str, Any] = {}
    if isinstance(column, Datetime | Time):
        grains = {seconds: grain for grain, seconds in GRAIN_SECONDS.items()}
        fields = {"grain": grains[unit], "format": scale.format or column.format}
        step, offset = round(step / unit), round(offset / unit)
    elif isinstance(column, Real):
        fields = {"decimals": DECIMAL_STEPS.index(unit)}
    return replace(column, step=None if is_plain else step, offset=offset or None, **fields)
