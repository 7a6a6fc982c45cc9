"""Codes and measurements, labelled for people."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from hushtable.estimation.measurement import Measurement
from hushtable.release.table_model import TableModel


def index_of(levels: Sequence[Sequence[Any]], names: Sequence[Any]) -> "pd.Index[Any]":
    """Every combination of the levels, in the order of a flat table."""
    indexes: list[Any] = [
        pd.Index(level, name=name, tupleize_cols=False)
        for level, name in zip(levels, names, strict=True)
    ]
    if len(indexes) == 1:
        return cast("pd.Index[Any]", indexes[0])
    codes = np.indices([len(level) for level in levels]).reshape(len(levels), -1)
    return pd.MultiIndex(indexes, list(codes), names=list(names), verify_integrity=False)


def measurement_frame(table: TableModel, measurement: Measurement) -> pd.DataFrame:
    """A row for each noisy count. Codes that were counted together are joined by " | "."""
    levels = [table.codecs[column].names() for column in measurement.columns]
    for axis, merge in enumerate(measurement.merges or ()):
        groups = (
            [levels[axis][code] for code in np.flatnonzero(merge == group)]
            for group in range(merge.max() + 1)
        )
        levels[axis] = [
            group[0] if len(group) == 1 else " | ".join(map(str, group)) for group in groups
        ]
    index = index_of(levels, [table.names[column] for column in measurement.columns])
    return pd.DataFrame(
        {"count": measurement.counts, "sigma": np.sqrt(measurement.variance)}, index
    )
