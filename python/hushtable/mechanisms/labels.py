"""Public lists of labels: declared by the caller, or found by thresholding noisy counts."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from hushtable.accounting import discrete_laplace_threshold
from hushtable.base.arrays import Integers
from hushtable.errors import OptionError
from hushtable.mechanisms.cells import Column, Label, as_column, label_of, positions_in, read_labels
from hushtable.privacy.noise import Noise


@dataclass(frozen=True)
class Labels:
    """Labels that may be published. `index` is how results show them."""

    known: list[Label]
    index: "pd.Index[Any]"

    @classmethod
    def declare(cls, labels: object, name: str) -> "Labels":
        cells = list(as_column(labels, name))
        known = [label_of(cell) for cell in cells]
        if not known or len(set(known)) < len(known):
            raise OptionError(f"{name} must list at least one label, and none twice")
        return cls(known, _index(cells))

    def codes(self, column: Column) -> Integers:
        """Each cell's position among these labels, or -1."""
        codes, present = read_labels(column)
        return positions_in(self.known, present)[codes]


@dataclass(frozen=True)
class Found:
    """The labels whose noisy counts reached the threshold."""

    labels: Labels
    counts: Integers
    threshold: int


def find_labels(column: Column, noise: Noise, epsilon: Fraction, delta: float) -> Found:
    codes, present = read_labels(column)
    counts = noise.laplace(np.bincount(codes).astype(np.int64), 1, epsilon)
    threshold = discrete_laplace_threshold(float(1 / epsilon), delta)
    passed = np.flatnonzero(counts >= threshold)
    known = [present[position] for position in passed]
    return Found(Labels(known, _index([value for _, value in known])), counts[passed], threshold)


def _index(cells: list[Any]) -> "pd.Index[Any]":
    # Inferring a dtype for mixed labels would turn 1 and None into 1.0 and NaN.
    is_mixed = len({type(cell) for cell in cells}) != 1
    return pd.Index(cells, dtype=object if is_mixed else None, tupleize_cols=False)
