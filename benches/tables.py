"""The coded benchmark tables, and the error that methods are compared by."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import hushtable as ht
from hushtable import _core

CODED = ("adult", "acs", "taxi", "credit", "diabetes", "binary")


def coded(folder: Path, name: str) -> tuple[pd.DataFrame, ht.Schema]:
    """A coded table, with its sizes declared."""
    description = json.loads((folder / "coded" / f"{name}.json").read_text())
    columns = {
        column: ht.Integer(0, size - 1)
        if column in description["ordered"]
        else ht.Categorical(range(size))
        for column, size in description["sizes"].items()
    }
    return pd.read_csv(folder / "coded" / f"{name}.csv.gz"), ht.Schema(columns)


def marginal_error(real: pd.DataFrame, synthetic: pd.DataFrame, width: int = 3) -> float:
    """Total variation distance, averaged over every set of `width` columns.

    A value that is not one of the real codes counts as one more code, which no real row has.
    """
    sizes = (real.max() + 2).tolist()
    numbers = synthetic[real.columns].apply(pd.to_numeric, errors="coerce").astype(float)
    both = [real, numbers.where(numbers <= real.max()).fillna(real.max() + 1)]
    codes = [np.ascontiguousarray(table.to_numpy(np.uint16).T) for table in both]
    marginals = list(combinations(range(len(sizes)), width))
    distance = 0.0
    for start in range(0, len(marginals), 500):
        first, second = (
            _core.count(c, sizes, marginals[start : start + 500]) / c.shape[1] for c in codes
        )
        distance += np.abs(first - second).sum() / 2
    return distance / len(marginals)
