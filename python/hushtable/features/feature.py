"""A model's variable: a public, total function from a person's rows to a code, and back."""

import msgspec
import numpy as np
from msgspec.structs import replace

from hushtable.columns.types import GRAIN_SECONDS, Categorical, Column, Datetime, Numeric, Real
from hushtable.features.codec import Codec
from hushtable.features.quantities import Inherited, SavedQuantity
from hushtable.features.scale import DECIMAL_STEPS


class Feature(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`quantity` reads a value from the rows, and `codec` turns it into a code. On the way back
    the codec draws a value for a code, and the quantity turns it into an output column."""

    name: str
    quantity: SavedQuantity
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
    low, high = scale.shown(np.array([edges[0], last]))
    if isinstance(column, Datetime):
        grains = {step: grain for grain, step in GRAIN_SECONDS.items()}
        column = replace(column, grain=grains[scale.step])
    elif isinstance(column, Real) and scale.step:
        column = replace(column, decimals=DECIMAL_STEPS.index(scale.step))
    low = low if column.low is None else column.low
    high = high if column.high is None else column.high
    return replace(column, low=low, high=high, markers=tuple(map(str, codec.labels)) or None)
