"""Public lists of labels: declared by the caller, or released by the curator."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hushtable.errors import OptionError
from hushtable.features.bucketizers import Listed
from hushtable.features.cells import Cells
from hushtable.features.labels import as_labels, label_value
from hushtable.io.reading.columns import text_column
from hushtable.mechanisms.arguments import as_column

_ORDER = {bool: 0, int: 1, float: 1, str: 2, type(None): 3}


@dataclass(frozen=True)
class Labels:
    """`listed` is how the curator matches them, and `values` is how results show them."""

    listed: Listed
    values: list[Any]

    @classmethod
    def declare(cls, labels: object, name: str) -> "Labels":
        values = list(as_column(labels, name))
        cells = [float(str(own)) if isinstance(own, np.floating) else own for own in values]
        spellings = as_labels(Cells(text_column(cells))).text
        if not values or len(spellings.unique()) < len(values):
            raise OptionError(f"{name} must list at least one label, and none twice")
        return cls(Listed(spellings), values)

    @classmethod
    def released(cls, spellings: Iterable[str]) -> "Labels":
        """In order of value: booleans, numbers, text, and then missing."""
        values = {spelling: label_value(spelling) for spelling in spellings}
        order = sorted(values, key=lambda own: (_ORDER[type(values[own])], values[own]))
        return cls(Listed(pa.array(order, pa.string())), [values[own] for own in order])

    def index(self, name: Any = None) -> "pd.Index[Any]":
        # Inferring a dtype for mixed labels would turn 1 and None into 1.0 and NaN.
        dtype = None if len(set(map(type, self.values))) == 1 else object
        return pd.Index(self.values, dtype=dtype, name=name, tupleize_cols=False)
