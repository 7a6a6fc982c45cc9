"""Everything that a model knows about one modelled column."""

from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from hushtable.columns.types import GRAIN_SECONDS, Numeric
from hushtable.features.codec import Codec
from hushtable.features.scale import DECIMAL_STEPS
from hushtable.schema import Categorical, Column, Datetime, Real

# A "count" is the number of a row's children in another table. An "inherited" column is the
# parent row's, so it is given when sampling.
Role = Literal["own", "count", "inherited"]


class Feature(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    column: Column
    codec: Codec
    role: Role = "own"


def described(column: Column, codec: Codec) -> Column:
    """The column with what the codec says about it filled in, as it could be declared next time."""
    if isinstance(column, Categorical):
        return Categorical(codec.labels, codec.missing, codec.other)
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
